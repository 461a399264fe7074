// What the picture and the plan share: marks that can be dragged, and clicks that add one.

import { known, svg } from "./dom.js";
import { edited, reviewOf, select, state, tell } from "./state.js";

const DRAG_PX = 4;
const items = new WeakMap();

export function mark(item, at, tone, gripRadius, ...shapes) {
  if (!known(at)) return null;
  const grip = gripRadius && svg("circle", { class: "grip", r: gripRadius });
  if (grip) items.set(grip, { item, at });
  const classes = `mark ${tone} ${item === state.selected ? "selected" : ""}`;
  return svg("g", { class: classes, transform: `translate(${at})` }, grip || null, shapes);
}

export function seatTone(seat) {
  const { problem, warnings } = reviewOf(seat);
  return problem ? "bad" : seat.excluded ? "excluded" : warnings?.length ? "warn" : "";
}

// Spots are in the surface's own pixels.
export function listen(surface, { onClick, onDrag }) {
  let held = null;
  let wasOnMark = false;
  const spot = (event) => {
    const { left, top } = surface.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };
  let pressed;
  surface.addEventListener("pointerdown", (event) => {
    pressed = spot(event); // a click's own coordinates are rounded
    held = items.has(event.target) ? { ...items.get(event.target), hasMoved: false } : null;
    wasOnMark = Boolean(held);
    if (held) surface.setPointerCapture(event.pointerId);
  });
  surface.addEventListener("pointermove", (event) => {
    if (!held) return;
    const offset = spot(event).map((value, axis) => value - pressed[axis]);
    held.hasMoved ||= Math.hypot(...offset) > DRAG_PX;
    if (!held.hasMoved) return;
    onDrag(held.item, held.at.map((value, axis) => value + offset[axis]));
    tell("draft");
  });
  const release = () => {
    if (held) select(held.item);
    if (held?.hasMoved) edited();
    held = null;
  };
  surface.addEventListener("pointerup", release);
  surface.addEventListener("pointercancel", release);
  surface.addEventListener("click", () => wasOnMark || onClick(pressed));
}
