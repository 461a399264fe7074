// Step 4: everyone looks at a board, and each seat's error is measured.

import { ask } from "./api.js";
import { $, counted, html, put, result } from "./dom.js";
import { complain, edited, on, state } from "./state.js";

const GOOD_DEGREES = 8;
const box = $("#aim-result");
let measuringSince = null;

function correct(results) {
  for (const { id, correction } of results) {
    const seat = state.draft.seats.find((one) => one.id.trim().normalize() === id);
    if (seat) seat.correction = correction;
  }
  put(box, html("p", { class: "note good" }, `Corrected ${counted(results.length, "seat")}.`));
  edited();
}

function tile({ id, degrees, doubt }) {
  const tone = doubt ? "" : degrees <= GOOD_DEGREES ? "good" : "warn";
  return html("div", { class: tone }, id, html("b", {}, degrees == null ? "–" : `${degrees.toFixed(0)}°`));
}

function show(results) {
  const steady = results.filter((seat) => seat.correction);
  const mean = steady.reduce((sum, seat) => sum + seat.degrees, 0) / steady.length;
  const summary = html("div");
  const headline = steady.length ? `Mean error ${mean.toFixed(1)}°` : "Nothing was measured";
  const share = `${steady.length} of ${counted(results.length, "seat")} measured`;
  result(summary, mean <= GOOD_DEGREES ? "good" : "warn", headline, share);
  const doubts = [...new Set(results.map((seat) => seat.doubt))].filter(Boolean).map((doubt) => {
    const ids = results.filter((seat) => seat.doubt === doubt).map((seat) => seat.id);
    return html("li", {}, `${ids.join(", ")}: ${doubt}`);
  });
  const offer = `Correct ${counted(steady.length, "seat")}`;
  put(
    box,
    summary,
    html("div", { class: "tiles" }, results.map(tile)),
    html("ul", { class: "notes" }, doubts),
    html("button", { disabled: !steady.length, onclick: () => correct(steady) }, offer),
  );
}

$("#aim").onclick = () =>
  ask("aim", { target: $("#aim-target").value }).then(() => {
    measuringSince = performance.now();
    put(box, html("p", { class: "note" }, "Measuring. Hold still…"));
  }, complain);

$("#uncorrect").onclick = () => {
  for (const seat of state.draft.seats) seat.correction = [0, 0];
  put(box);
  edited();
};

on("live", () => {
  const { aim, askedAt } = state.live;
  if (!measuringSince || askedAt < measuringSince || (aim && !aim.results)) return;
  measuringSince = null;
  if (aim) show(aim.results);
  else put(box, html("p", { class: "note warn" }, "Interrupted. Measure again."));
});

on("draft review", () => {
  const { seats, targets } = state.draft;
  const chosen = $("#aim-target").value;
  put($("#aim-target"), targets.map(({ id }) => html("option", { selected: id === chosen, value: id }, id)));
  $("#aim").disabled = !state.isReviewed || Boolean(state.review.problem) || !targets.length;
  const corrected = seats.filter((seat) => seat.correction?.some(Boolean)).length;
  $("#uncorrect").hidden = !corrected;
  $("#uncorrect").textContent = `Remove ${counted(corrected, "correction")}`;
});
