// The camera's picture, with points, seats and heads over it.

import { $, known, line, put, rounded, svg } from "./dom.js";
import { listen, mark, seatTone } from "./marks.js";
import { on, reviewOf, state } from "./state.js";
import { addPoint, pointTone } from "./step-camera.js";
import { addSeat, moveSeat } from "./step-seats.js";

const MAX_ZOOM = 16;
const [scroller, sheet, canvas] = [$(".scroller"), $(".sheet"), $("canvas")];
const layers = ["backdrop", "live", "marks"].map((name) => svg("g", { class: name }));
const [backdrop, live, marks] = layers;
let zoom = 1;
let scale = 1; // screen pixels per pixel of the calibration

const size = () => state.draft.camera.image_size;
const shown = (pixel) => (known(pixel) ? pixel.map((value) => value * scale) : undefined);
const pixelAt = (spot) =>
  spot.map((value, axis) => rounded(Math.min(Math.max(value / scale, 0), size()[axis]), 0.1));

export async function showPicture(url) {
  const image = new Image();
  image.src = url;
  await image.decode();
  if (canvas.width !== image.width || canvas.height !== image.height) {
    [canvas.width, canvas.height] = [image.width, image.height];
  }
  canvas.getContext("2d").drawImage(image, 0, 0);
}

function fit() {
  const frame = $("#picture").getBoundingClientRect();
  if (!state.draft || !frame.width) return;
  scale = zoom * Math.min(frame.width / size()[0], frame.height / size()[1]);
  [sheet.style.width, sheet.style.height] = size().map((side) => `${side * scale}px`);
  $("#zoom-out").disabled = zoom === 1;
  $("#zoom-in").disabled = zoom === MAX_ZOOM;
  drawMarks();
  drawLive();
}

function zoomBy(factor) {
  const half = [scroller.clientWidth / 2, scroller.clientHeight / 2];
  const middle = [scroller.scrollLeft + half[0], scroller.scrollTop + half[1]];
  const focus = state.selected?.pixel ?? pixelAt(middle);
  zoom *= factor;
  fit();
  scroller.scrollTo(...shown(focus).map((value, axis) => value - half[axis]));
}

function gridPath(lines) {
  const step = (pixel, index, all) =>
    known(pixel) ? (index && known(all[index - 1]) ? "L" : "M") + shown(pixel) : "";
  return svg("path", { class: "grid", d: lines.map((one) => one.map(step).join("")).join("") });
}

function pointMark(point, index) {
  const cross = svg("path", { d: "M-10 0h7M10 0h-7M0 -10v7M0 10v-7" });
  const number = svg("text", { x: 14, y: -10 }, index + 1);
  return mark(point, shown(point.pixel), pointTone(point), 15, cross, number);
}

function seatMark(seat) {
  const { pixel, side } = reviewOf(seat);
  const radius = Math.max(6, 0.75 * (side ?? 0) * scale);
  const isEdited = state.step === "seats";
  const tone = seatTone(seat);
  const ring = (isEdited || tone) && svg("circle", { r: radius });
  const name = (radius > 10 || seat === state.selected) && svg("text", { y: radius + 12 }, seat.id);
  return mark(seat, shown(seat.pixel ?? pixel), tone, isEdited && radius + 4, ring, name);
}

function drawMarks() {
  const isCamera = state.step === "camera";
  put(backdrop, isCamera && state.review.camera && gridPath(state.review.camera.grid));
  put(marks, isCamera ? state.draft.camera.points.map(pointMark) : state.draft.seats.map(seatMark));
}

function head({ ellipse, pointer, colour, smiling }) {
  if (!known(ellipse)) return null;
  const [cx, cy, rx, ry] = shown(ellipse.slice(0, 4));
  const transform = `rotate(${ellipse[4]} ${cx} ${cy})`;
  const face = `translate(${cx + rx} ${cy - 0.8 * ry}) scale(${Math.min(1, rx / 14)})`;
  const features = svg("path", { d: "M-3.5 1.5q3.5 4 7 0M-2.5 -3v1M2.5 -3v1" });
  return [
    svg("ellipse", { cx, cy, rx, ry, transform, stroke: colour, "stroke-width": 2 }),
    known(pointer) && line(...pointer.map(shown), { class: "pointer" }),
    smiling && svg("g", { class: "smile", transform: face }, svg("circle", { r: 7 }), features),
  ];
}

function place(found) {
  const [cx, cy, side] = shown(found);
  const isTaken = state.review.seats.some(({ pixel }) => {
    const [x, y] = shown(pixel) ?? [];
    return Math.hypot(x - cx, y - cy) < side / 2;
  });
  return !isTaken && svg("circle", { class: "place", cx, cy, r: side });
}

function drawLive() {
  const { places, seats } = state.live;
  put(live, state.step === "seats" ? places.map(place) : state.step !== "camera" && seats.map(head));
}

listen(put($(".sheet svg"), layers), {
  onClick(spot) {
    if (state.step === "camera") addPoint(pixelAt(spot));
    if (state.step === "seats") addSeat({ pixel: pixelAt(spot) });
  },
  onDrag(item, spot) {
    if (state.step === "camera") item.pixel = pixelAt(spot);
    else moveSeat(item, { pixel: pixelAt(spot) });
  },
});
$("#zoom-in").onclick = () => zoomBy(2);
$("#zoom-out").onclick = () => zoomBy(0.5);
new ResizeObserver(fit).observe($("#picture"));
on("draft review", drawMarks);
on("live", drawLive);
on("step", () => {
  zoom = 1;
  fit();
});
