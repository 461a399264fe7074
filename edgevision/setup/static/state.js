// The draft, what the server says of it, and who wants to know when either changes.

import { ask } from "./api.js";
import { $, known } from "./dom.js";

export const state = {
  site: null,
  draft: null,
  review: { camera: null, seats: [] },
  isReviewed: false, // the review is of the draft as it stands
  live: { seats: [], slices: [], places: [] },
  step: "camera",
  selected: null, // a point or a seat of the draft
  boardStart: null, // the first of a new board's two clicks
  isSaved: false,
};

// "form": fields must be rebuilt. "draft", "review" and "live": that part of the state is new.
const listeners = { form: [], draft: [], review: [], live: [], step: [] };
export function on(events, listener) {
  for (const event of events.split(" ")) listeners[event].push(listener);
}
export function tell(events) {
  const due = new Set(events.split(" ").flatMap((event) => listeners[event]));
  for (const listener of due) listener();
}

const reviews = new WeakMap();
export const reviewOf = (item) => reviews.get(item) ?? {};
export const measuredPoints = () => state.draft.camera.points.filter((p) => known(p.position));

export function request() {
  return { ...state.draft, camera: { ...state.draft.camera, points: measuredPoints() } };
}

export function complain(error) {
  const isLost = error instanceof TypeError; // fetch's way of saying so
  $("#alert").textContent = isLost ? "No answer. Check the connection." : (error?.message ?? "");
}

const startOf = (site) => JSON.stringify([site.name, site.draft]);
const past = [];
let edits = 0;
let timer;

async function review() {
  const [edit, draft] = [edits, request()];
  const text = JSON.stringify(state.draft);
  if (past.at(-1) !== text) past.push(text);
  sessionStorage.draft = JSON.stringify({ from: startOf(state.site), draft: state.draft });
  try {
    const answer = await ask("review", draft);
    if (edit !== edits) return;
    state.review = answer;
    draft.seats.forEach((seat, index) => reviews.set(seat, answer.seats[index]));
    draft.camera.points.forEach((point, index) =>
      reviews.set(point, { miss: answer.camera?.misses_cm[index], isBlamed: answer.point === index }),
    );
    complain(null);
  } catch (error) {
    if (edit !== edits) return;
    state.review = { ...state.review, problem: error.message };
    complain(error);
  }
  state.isReviewed = true;
  $("#undo").disabled = past.length < 2;
  tell("review");
}

// Call after any change to the draft. Typing waits for a pause, and leaves the fields alone.
export function edited({ typing = false } = {}) {
  edits += 1;
  state.isSaved = state.isReviewed = false;
  clearTimeout(timer);
  timer = setTimeout(review, typing ? 350 : 0);
  tell(typing ? "draft" : "form draft");
}

export function undo() {
  if (past.length < 2) return;
  if (past.at(-1) === JSON.stringify(state.draft)) past.pop();
  state.draft = JSON.parse(past.at(-1));
  state.selected = null;
  edited();
}

export function select(item) {
  state.selected = item;
  tell("form draft");
}

export function remove(list, item) {
  list.splice(list.indexOf(item), 1);
  state.selected = null;
  edited();
}

export function unusedName(list, prefix, number = 1) {
  while (list.some((item) => item.id === prefix + number)) number += 1;
  return prefix + number;
}

export function begin(site) {
  state.site = site;
  // Work that was not saved outlasts a reload, as long as it started from the same room.
  const kept = JSON.parse(sessionStorage.draft ?? "{}");
  const isSameStart = kept.from === startOf(site);
  state.draft = isSameStart ? kept.draft : structuredClone(site.draft);
  edited();
}
