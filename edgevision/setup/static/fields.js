// Inputs that write straight into the draft.

import { html } from "./dom.js";
import { edited, remove } from "./state.js";

function field(label, value, attributes, read) {
  const oninput = ({ target }) => {
    read(target);
    edited({ typing: true });
  };
  const input = html("input", { value: value ?? "", autocomplete: "off", oninput, ...attributes });
  return html("label", {}, html("span", {}, label), input);
}

export const nameField = (item) =>
  field("Name", item.id, { maxlength: 64 }, (input) => (item.id = input.value));

// What is not a number is kept as typed, so that the server can say what is wrong with it.
export function numberField(label, holder, key, attributes = {}) {
  return field(label, holder[key], { inputmode: "decimal", ...attributes }, (input) => {
    const text = input.value.trim();
    const number = Number(text.replace(",", "."));
    input.ariaInvalid = String(!Number.isFinite(number));
    holder[key] = text === "" ? null : Number.isFinite(number) ? number : text;
  });
}

export function tickField(label, holder, key) {
  const onchange = ({ target }) => {
    holder[key] = target.checked;
    edited();
  };
  const input = html("input", { type: "checkbox", checked: holder[key], onchange });
  return html("label", { class: "tick" }, input, label);
}

export const removeButton = (label, list, item) =>
  html("button", { class: "quiet", "aria-label": label, onclick: () => remove(list, item) }, "✕");
