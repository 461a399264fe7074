// The floor plan, with the front wall at the bottom, so that it reads like the camera's picture.

import { $, known, line, put, rounded, svg } from "./dom.js";
import { listen, mark, seatTone } from "./marks.js";
import { on, reviewOf, state } from "./state.js";
import { boardColour, markBoardEnd } from "./step-boards.js";
import { addSeat, moveSeat } from "./step-seats.js";

const MARGIN_PX = 30;
const WALL_PULL_METRES = 0.4;
const surface = $("#plan svg");
const layers = ["backdrop", "live", "marks"].map((name) => svg("g", { class: name }));
const [backdrop, live, marks] = layers;
let floor = [8, 8];
let scale = 1; // screen pixels per metre
let origin = [0, 0];

const shown = (spot) =>
  known(spot) ? [origin[0] + spot[0] * scale, origin[1] - spot[1] * scale] : undefined;
const metresAt = ([x, y], step) =>
  [x - origin[0], origin[1] - y].map((value) => rounded(value / scale, step));
const label = ([x, y], text, attributes) => svg("text", { x, y, ...attributes }, text);

function onWall(spot) {
  const gaps = [0, 1].flatMap((axis) =>
    [0, floor[axis]].map((wall) => ({ axis, wall, gap: Math.abs(spot[axis] - wall) })),
  );
  const { axis, wall, gap } = gaps.sort((a, b) => a.gap - b.gap)[0];
  const inside = spot.map((value, side) => Math.min(Math.max(value, 0), floor[side]));
  return gap < WALL_PULL_METRES ? inside.with(axis, wall) : inside;
}

function room() {
  const [x, y] = shown([0, floor[1]]);
  const [width, height] = floor.map((side) => side * scale);
  const metres = (side) => Array.from({ length: Math.floor(side) + 1 }, (_, metre) => metre);
  const isNumbered = (metre) => metre % Math.ceil(24 / scale) === 0;
  return [
    svg("rect", { class: "floor", x, y, width, height }),
    metres(floor[0]).map((at) => [
      line(shown([at, 0]), shown([at, floor[1]]), { class: "grid" }),
      isNumbered(at) && label([shown([at, 0])[0], y - 7], at, { class: "axis" }),
    ]),
    metres(floor[1]).map((at) => [
      line(shown([0, at]), shown([floor[0], at]), { class: "grid" }),
      isNumbered(at) && label([x - 14, shown([0, at])[1] + 4], at, { class: "axis" }),
    ]),
    label([x - 15, y + height + 19], "front", { class: "axis" }),
  ];
}

// How far a ray goes before it meets a wall.
function reach(from, direction) {
  const toWall = (axis) => ((direction[axis] > 0 ? floor[axis] : 0) - from[axis]) / direction[axis];
  const length = Math.max(0, Math.min(...[0, 1].filter((axis) => direction[axis]).map(toWall), 80));
  return [0, 1].map((axis) => from[axis] + length * direction[axis]);
}

function camera({ position, view_edges: edges }) {
  const [cx, cy] = shown(position);
  const far = (edge) => shown([0, 1].map((axis) => position[axis] + 200 * edge[axis]));
  const [x, y] = shown([0, floor[1]]);
  const [width, height] = floor.map((side) => side * scale);
  const points = known(edges) && [[cx, cy], ...edges.map(far)].join(" ");
  const inRoom = { x, y, width, height, viewBox: `${x} ${y} ${width} ${height}` };
  return [
    points && svg("svg", inRoom, svg("polygon", { class: "wedge", points })),
    svg("circle", { class: "lens", cx, cy, r: 5 }),
  ];
}

function board(target, index) {
  const ends = target.corners.map(shown);
  if (!known(ends)) return null;
  const [x, y] = [0, 1].map((axis) => (ends[0][axis] + ends[1][axis]) / 2);
  const isAcross = Math.abs(ends[0][0] - ends[1][0]) > Math.abs(ends[0][1] - ends[1][1]);
  const transform = isAcross ? null : `rotate(-90 ${x} ${y})`;
  return [
    line(...ends, { class: "board", stroke: boardColour(index) }),
    label([x, y + 19], target.id, { class: "name", transform }),
  ];
}

function seatMark(seat) {
  const radius = Math.min(9, Math.max(3.5, 0.13 * scale));
  const dot = svg("circle", { class: "dot", r: radius });
  const name = scale > 45 && label([0, -radius - 4], seat.id, { class: "name" });
  const at = shown(seat.position ?? reviewOf(seat).nose);
  return mark(seat, at, seatTone(seat), state.step === "seats" && radius + 5, dot, name);
}

function pointMark(point, index) {
  const cross = svg("path", { d: "M-5 0h10M0 -5v10" });
  return mark(point, shown(point.position), "", false, cross, label([9, -5], index + 1, { class: "name" }));
}

function draw() {
  const { width, height } = surface.getBoundingClientRect();
  if (!state.draft || width <= 2 * MARGIN_PX || height <= 2 * MARGIN_PX) return;
  const { draft, review, boardStart } = state;
  if (draft.floor.every((side) => side >= 1 && side <= 40)) floor = [...draft.floor];
  scale = Math.min((width - 2 * MARGIN_PX) / floor[0], (height - 2 * MARGIN_PX) / floor[1]);
  origin = [(width - floor[0] * scale) / 2, (height + floor[1] * scale) / 2];
  put(backdrop, room().flat(2), draft.targets.map(board), review.camera && camera(review.camera));
  put(
    marks,
    state.step === "camera" ? draft.camera.points.map(pointMark) : draft.seats.map(seatMark),
    boardStart && mark(boardStart, shown(boardStart), "", false, svg("circle", { r: 6 })),
  );
  drawRays();
}

function drawRays() {
  const seats = ["check", "save"].includes(state.step) ? state.live.seats : [];
  const ray = ({ ray: [nose, facing], colour }) =>
    line(shown(nose), shown(reach(nose, facing)), { class: "ray", stroke: colour });
  put(live, seats.filter((seat) => known(seat.ray)).map(ray));
}

listen(put(surface, layers), {
  onClick(spot) {
    if (state.step === "boards") markBoardEnd(onWall(metresAt(spot, 0.1)));
    if (state.step === "seats") addSeat({ position: metresAt(spot, 0.05) });
  },
  onDrag: (seat, spot) => moveSeat(seat, { position: metresAt(spot, 0.05) }),
});
new ResizeObserver(draw).observe($("#plan"));
on("draft review step", draw);
on("live", drawRays);
