// Builds elements. Strings only ever become text nodes or attribute values, never markup.

export const $ = (selector) => document.querySelector(selector);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  return put(element, children);
}

export function put(element, ...children) {
  element.replaceChildren(...children.flat(3).filter((child) => child || child === 0));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const known = (values) => values?.flat().every(Number.isFinite);
export const rounded = (value, step) => Number((Math.round(value / step) * step).toFixed(3));
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const swatch = (colour) => html("i", { class: "swatch", style: { background: colour } });

export const line = ([x1, y1], [x2, y2], attributes) =>
  svg("line", { x1, y1, x2, y2, ...attributes });

export function result(element, tone, headline, ...details) {
  element.className = `result ${tone}`;
  put(element, html("strong", {}, headline), details.map((text) => text && html("p", {}, text)));
}
