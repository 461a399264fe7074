// Step 1: measured points, and the lens.

import { $, counted, html, known, put, result } from "./dom.js";
import { numberField, removeButton, tickField } from "./fields.js";
import { edited, measuredPoints, on, reviewOf, state } from "./state.js";

const GOOD_CM = 10;
const FAIR_CM = 25;

const toneOf = (cm) => (cm <= GOOD_CM ? "good" : cm <= FAIR_CM ? "warn" : "bad");
const centimetres = (cm) => `${cm.toFixed(cm < 10 ? 1 : 0)} cm`;

export function pointTone(point) {
  const { miss, isBlamed } = reviewOf(point);
  if (!known(point.position)) return "warn";
  return isBlamed ? "bad" : miss == null ? "" : toneOf(miss);
}

export function addPoint(pixel) {
  state.selected = { pixel, position: [null, null, null] };
  state.draft.camera.points.push(state.selected);
  edited();
  $("#points .point:last-child input").focus();
}

// What is doubtful about the camera, for the last step.
export function cameraWarnings() {
  const { camera } = state.review;
  const unmeasured = state.draft.camera.points.length - measuredPoints().length;
  const isSolved = camera?.misses_cm.length;
  return [
    unmeasured && `${counted(unmeasured, "point")} without x, y and z will be left out`,
    isSolved && camera.error_cm == null && "The camera’s error is unknown: mark more points",
    camera?.error_cm > GOOD_CM && `The camera is off by ${centimetres(camera.error_cm)}`,
    isSolved && state.draft.camera.solve_lens && !camera.is_lens_solved &&
      `The lens is assumed to be ${camera.horizontal_fov.toFixed(0)}° wide: mark more points`,
  ].filter(Boolean);
}

function pointRow(point, index, points) {
  return html(
    "div",
    { class: "row point", role: "group", "aria-label": `Point ${index + 1}` },
    html("span", { class: "badge" }, index + 1),
    [..."xyz"].map((axis, key) => numberField(axis, point.position, key)),
    html("span", { class: "miss" }),
    removeButton(`Remove point ${index + 1}`, points, point),
  );
}

function showResult() {
  const { camera, problem, point } = state.review;
  const box = $("#camera-result");
  if (camera) {
    const { error_cm: error, position, horizontal_fov: fov, distortion } = camera;
    const bend = distortion.some(Boolean) ? `, distortion ${distortion.join(", ")}` : "";
    const place = `Camera at ${position.map((value) => value.toFixed(2)).join(", ")} m`;
    const lens = `Lens ${fov.toFixed(1)}°${bend} (${camera.is_lens_solved ? "solved" : "as given"})`;
    if (error == null) result(box, "", "Placed; more points will check it", place, lens);
    else result(box, toneOf(error), `Error ${centimetres(error)}`, place, lens);
  } else if (measuredPoints().length < 4) {
    const isNew = state.site.is_new_camera && "The picture’s shape is not the saved room’s.";
    const count = counted(measuredPoints().length, "point");
    result(box, "", count, isNew, "Four place the camera; six also solve the lens.");
  } else {
    const number = state.draft.camera.points.indexOf(measuredPoints()[point]) + 1;
    result(box, "bad", number ? `Check point ${number}` : "The points do not fit", problem);
  }
  state.draft.camera.points.forEach((one, index) => {
    const [row, { miss }] = [$("#points").children[index], reviewOf(one)];
    row.className = `row point ${pointTone(one)}`;
    row.querySelector(".miss").textContent = miss == null ? "" : centimetres(miss);
  });
}

on("form", () => {
  const { camera } = state.draft;
  put($("#points"), camera.points.map(pointRow));
  const bend = ["k1", "k2"].map((name, key) => numberField(name, camera.distortion, key));
  put(
    $("#lens"),
    tickField("Solve the lens from the points", camera, "solve_lens"),
    !camera.solve_lens &&
      html("div", { class: "row" }, numberField("Field of view, °", camera, "horizontal_fov"), bend),
  );
});
on("form review", showResult);
