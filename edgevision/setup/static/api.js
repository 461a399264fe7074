// Talks to the server, with the key that the link's one-time token bought.

export class Closed extends Error {}

export async function ask(action, body = {}, secret = sessionStorage.pageKey) {
  const response = await fetch(`/api/${action}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${secret}` },
    body: JSON.stringify(body),
  });
  const answer = await response.json();
  if (response.ok) return answer;
  throw new ([401, 410].includes(response.status) ? Closed : Error)(answer.error);
}

export async function enter() {
  const token = location.hash.slice(1);
  if (!token) return;
  history.replaceState(null, "", "/");
  try {
    sessionStorage.pageKey = (await ask("enter", {}, token)).key;
  } catch (error) {
    if (!sessionStorage.pageKey) throw error; // otherwise this tab may be the one that spent it
  }
}
