// Step 2: the room's size, and the targets.

import { $, html, put, swatch } from "./dom.js";
import { nameField, numberField, removeButton } from "./fields.js";
import { edited, on, state, tell, unusedName } from "./state.js";

const [USUAL_BOTTOM, USUAL_TOP] = [0.9, 2.1];

export const boardColour = (index) => state.site.colours[index % state.site.colours.length];

export function markBoardEnd(end) {
  const { boardStart: start, draft } = state;
  state.boardStart = start ? null : end;
  if (!start || String(start) === String(end)) return tell("draft");
  const corners = [[...start, USUAL_BOTTOM], [...end, USUAL_TOP]];
  draft.targets.push({ id: unusedName(draft.targets, "board_"), corners });
  edited();
}

function card(target, index, targets) {
  const row = (...children) => html("div", { class: "row" }, children);
  const corner = (point, ...labels) => row(labels.map((text, key) => numberField(text, point, key)));
  return html(
    "div",
    { class: "card", role: "group", "aria-label": `Board ${index + 1}` },
    row(swatch(boardColour(index)), nameField(target), removeButton("Remove board", targets, target)),
    corner(target.corners[0], "From x", "From y", "Bottom edge"),
    corner(target.corners[1], "To x", "To y", "Top edge"),
  );
}

on("form", () => {
  const { floor, targets } = state.draft;
  put($("#floor"), numberField("Room width, m", floor, 0), numberField("Room depth, m", floor, 1));
  put($("#boards"), targets.map(card));
});
on("step", () => (state.boardStart = null));
