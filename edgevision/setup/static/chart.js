// The class's pie chart.

import { $, html, put, svg, swatch } from "./dom.js";
import { on, state } from "./state.js";

on("live", () => {
  const { slices } = state.live;
  const total = slices.reduce((sum, slice) => sum + slice.count, 0);
  let before = 0;
  const arcs = slices.filter((slice) => slice.count).map(({ count, colour }) => {
    const dashes = { "stroke-dasharray": `${count} ${total}`, "stroke-dashoffset": -before };
    before += count;
    const ring = { r: 41, pathLength: total, transform: "rotate(-90)", stroke: colour };
    return svg("circle", { ...ring, ...dashes });
  });
  put(
    $("#pie"),
    svg("circle", { r: 41, stroke: "#222935" }),
    arcs,
    svg("text", { y: 3 }, total),
    svg("text", { y: 14, class: "unit" }, "seats"),
  );
  const entry = ({ name, count, colour }) =>
    html("li", {}, swatch(colour), html("span", {}, name), html("b", {}, count));
  put($("#legend"), total ? slices.map(entry) : html("li", {}, "Shown once seats are placed."));
});
