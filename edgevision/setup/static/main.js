// Opens the page, moves between its steps, and keeps the live view coming.

import { ask, Closed, enter } from "./api.js";
import "./chart.js";
import { $ } from "./dom.js";
import { showPicture } from "./picture.js";
import "./plan.js";
import { begin, edited, on, state, tell, undo } from "./state.js";
import "./step-check.js";
import "./step-save.js";

const LOOK_MS = 150;
const RETRY_MS = 1000;
const tabs = [...document.querySelectorAll("nav button")];
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let closesAt = Infinity;

function showView(view) {
  document.body.dataset.view = view;
  $("#swap").textContent = view === "plan" ? "Show picture" : "Show floor plan";
}

function goTo(tab) {
  state.step = document.body.dataset.step = tab.dataset.step;
  for (const one of tabs) one.ariaCurrent = one === tab ? "step" : null;
  for (const section of document.querySelectorAll("section")) {
    section.hidden = section.dataset.step !== state.step;
  }
  const next = tabs[tabs.indexOf(tab) + 1];
  Object.assign($("#next"), { hidden: !next, textContent: `Next: ${next?.textContent}` });
  $("#next").onclick = () => goTo(next);
  showView(state.step === "boards" ? "plan" : "picture");
  for (const scrolled of [window, $("main")]) scrolled.scrollTo(0, 0);
  tell("step");
}

function showProgress() {
  const { review, draft, isSaved } = state;
  const isCorrected = draft.seats.some((seat) => seat.correction?.some(Boolean));
  const done = [review.camera, draft.targets.length, draft.seats.length, isCorrected, isSaved];
  tabs.forEach((tab, index) => tab.classList.toggle("done", Boolean(done[index])));
}

async function look() {
  const askedAt = performance.now();
  const live = await ask("look");
  closesAt = Date.now() + 1000 * live.seconds_left;
  if (live.picture) await showPicture(live.picture);
  state.live = { ...live, askedAt };
  $("#picture-problem").textContent = live.problem;
  $("#countdown").textContent = `Closes in ${Math.ceil(live.seconds_left / 60)} min`;
  tell("live");
}

async function watch() {
  let wasLost = false;
  while (Date.now() < closesAt) {
    try {
      if (!document.hidden) await look();
      if (wasLost && !state.isSaved) edited({ typing: true }); // a review may have been lost too
      wasLost = false;
    } catch (error) {
      if (error instanceof Closed) return;
      $("#picture-problem").textContent = "No answer. Check the connection.";
      wasLost = true;
    }
    await pause(wasLost ? RETRY_MS : LOOK_MS);
  }
}

function drawCurtain(text) {
  $("canvas").width = 0;
  [$("#app").hidden, $("#curtain").hidden] = [true, false];
  $("#curtain-text").textContent = text;
}

async function open() {
  await enter();
  let site;
  while ((site = await ask("start")).problem) {
    drawCurtain(`Waiting for the camera (${site.problem})`);
    await pause(RETRY_MS / 2);
  }
  [$("#app").hidden, $("#curtain").hidden] = [false, true];
  $("#site").textContent = site.name;
  begin(site);
  goTo(tabs[0]);
  await watch();
}

for (const tab of tabs) tab.onclick = () => goTo(tab);
$("#swap").onclick = () => showView(document.body.dataset.view === "plan" ? "picture" : "plan");
$("#undo").onclick = undo;
$("#close").onclick = () => {
  const isUnsaved = !state.isSaved && JSON.stringify(state.draft) !== JSON.stringify(state.site.draft);
  if (isUnsaved && !confirm("Close without saving?")) return;
  ask("close").catch(() => {}).then(() => (closesAt = 0));
};
addEventListener("hashchange", () => location.reload()); // a new link, pasted into this tab
on("draft review", showProgress);

const AGAIN = "Run “edgevision setup” for a new link.";
open().then(
  () => drawCurtain(`The page has closed. ${AGAIN}`),
  (error) => drawCurtain(`The page cannot open: ${error.message}. ${AGAIN}`),
);
