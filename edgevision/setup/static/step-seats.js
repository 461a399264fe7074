// Step 3: seats, proposed or placed.

import { ask } from "./api.js";
import { $, counted, html, put } from "./dom.js";
import { nameField, numberField, removeButton, tickField } from "./fields.js";
import { seatTone } from "./marks.js";
import { complain, edited, on, request, reviewOf, select, state, unusedName } from "./state.js";

export function addSeat(place) {
  const { seats } = state.draft;
  const [, prefix, number] = (seats.at(-1)?.id ?? "A0").match(/^(.*?)(\d{0,6})$/s);
  state.selected = { id: unusedName(seats, prefix, Number(number) + 1), ...place };
  seats.push(state.selected);
  edited();
}

// A correction belongs to the place where it was measured.
export function moveSeat(seat, place) {
  Object.assign(seat, { pixel: null, position: null, correction: [0, 0] }, place);
}

function editor(seat) {
  const { seats, nose_height: placeholder } = state.draft;
  const [labels, place] = seat.pixel ? [["u, px", "v, px"], seat.pixel] : [["x, m", "y, m"], seat.position];
  return html(
    "div",
    { class: "card", role: "group", "aria-label": "Selected seat" },
    html("div", { class: "row" }, nameField(seat), removeButton("Remove seat", seats, seat)),
    html(
      "div",
      { class: "row" },
      labels.map((label, key) => numberField(label, place, key)),
      numberField("Nose height, m", seat, "nose_height", { placeholder }),
    ),
    tickField("Excluded: never analysed or shown", seat, "excluded"),
    html("p", { id: "seat-facts" }),
  );
}

function showSeats() {
  const { seats } = state.draft;
  seats.forEach((seat, index) => {
    const chip = $("#chips").children[index];
    [chip.className, chip.textContent] = [seatTone(seat), seat.id];
  });
  if (!seats.includes(state.selected)) return;
  const { face_px: size, problem, warnings = [] } = reviewOf(state.selected);
  const flags = problem ? [`It ${problem}.`] : warnings.map((text) => `It is ${text}.`);
  put($("#seat-facts"), [size && `A face here is ${Math.floor(size)} px.`, ...flags].join(" "));
}

function showButton() {
  const found = state.live.places.length;
  const offer = state.draft.seats.length
    ? "Move seats to where heads are"
    : `Accept ${counted(found, "proposed seat")}`;
  const wait = !state.review.camera ? "Place the camera first" : !found && "Looking for heads…";
  Object.assign($("#propose"), { textContent: wait || offer, disabled: Boolean(wait) });
}

$("#propose").onclick = () =>
  ask("propose", request()).then(({ seats, notes }) => {
    const wasEmpty = !state.draft.seats.length;
    const told = notes.length || wasEmpty ? notes : ["Every seat is where its head is."];
    put($("#proposal-notes"), told.map((note) => html("li", {}, note)));
    [state.draft.seats, state.selected] = [seats, null];
    edited();
  }, complain);

on("form", () => {
  const { draft, selected } = state;
  const chip = (seat) =>
    html("button", { "aria-pressed": String(seat === selected), onclick: () => select(seat) });
  put($("#chips"), draft.seats.map(chip));
  put($("#seat"), draft.seats.includes(selected) && editor(selected));
  put($("#noses"), numberField("Height of a seated student’s nose, m", draft, "nose_height"));
});
on("draft review", showSeats);
on("draft review live", showButton);
on("step", () => put($("#proposal-notes")));
