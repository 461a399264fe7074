// Step 5: everything that is still wrong, and saving.

import { ask } from "./api.js";
import { $, counted, html, put, result } from "./dom.js";
import { complain, on, request, reviewOf, state, tell } from "./state.js";
import { cameraWarnings } from "./step-camera.js";

const MIN_READABLE = 0.5;

// [tone, text] for each thing to look at, with seats that share a cause on one line.
function flags() {
  const { seats, targets } = state.draft;
  const byCause = new Map();
  const add = (cause, id) => byCause.set(cause, [...(byCause.get(cause) ?? []), id]);
  for (const seat of seats) {
    for (const warning of reviewOf(seat).warnings ?? []) add(warning, seat.id);
  }
  for (const { id, readable } of state.live.seats) {
    if (readable != null && readable < MIN_READABLE) add("seldom read, so empty or hidden", id);
  }
  const unusable = seats.filter((seat) => reviewOf(seat).problem);
  const warnings = [
    ...cameraWarnings(),
    ...(targets.length ? [] : ["There are no boards, so heads will read as desk or away"]),
    ...[...byCause].map(([cause, ids]) => `${ids.join(", ")}: ${cause}`),
  ];
  return [
    ...unusable.map((seat) => ["bad", `${seat.id} ${reviewOf(seat).problem}`]),
    ...warnings.map((text) => ["warn", text]),
  ];
}

function show() {
  const { draft, review, site, isReviewed, isSaved } = state;
  const found = flags();
  const contents = `${counted(draft.seats.length, "seat")} and ${counted(draft.targets.length, "board")}`;
  const headline = found.length ? `${counted(found.length, "thing")} to look at` : "All clear";
  if (review.problem) result($("#summary"), "bad", "Not ready to save", review.problem);
  else result($("#summary"), found.length ? "warn" : "good", headline, `${contents}, for ${site.saves_to}`);
  put($("#flags"), found.map(([tone, text]) => html("li", { class: tone }, text)));
  $("#download").disabled = !isReviewed || Boolean(review.problem);
  $("#save").disabled = $("#download").disabled || isSaved;
  if (!isSaved) put($("#saved"));
}

$("#save").onclick = () => {
  $("#save").disabled = true;
  const sent = JSON.stringify(state.draft);
  ask("save", request()).then(({ revision }) => {
    state.isSaved = sent === JSON.stringify(state.draft);
    complain(null);
    put($("#saved"), `Saved to ${state.site.saves_to} as revision ${revision}.`);
    tell("review");
  }, complain);
};

$("#download").onclick = () =>
  ask("export", request()).then(({ yaml }) => {
    const href = URL.createObjectURL(new Blob([yaml], { type: "application/yaml" }));
    html("a", { href, download: "room.yaml" }).click();
  }, complain);

on("draft review live", show);
