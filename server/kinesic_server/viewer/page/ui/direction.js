// A control for each field of a direction, made from its schema, so that the page never lags behind the daemon.
import { byId, element, spaced } from "./dom.js";

const SCHEMA = await (await fetch("/direction.json")).json();
const LABELS = { auto_gestures: "words choose gestures" };
const LONGEST_ROW = 4;

export function mountDirection(connection, character) {
  const shows = {};
  for (const [field, schema] of Object.entries(SCHEMA)) {
    const make = { number: slider, boolean: toggle, array: null }[schema.type];
    if (make === null) continue;
    const { control, show } = (make ?? choice)(field, schema, (value) => character.direct({ [field]: value }));
    byId("direction").append(control);
    show(schema.default);
    shows[field] = show;
  }
  const seed = byId("seed");
  seed.oninput = () => (character.seed = seed.value && seed.reportValidity() ? seed.valueAsNumber : null);
  connection.on("character", ({ direction }) => {
    for (const [field, show] of Object.entries(shows)) show(direction[field] ?? null);
  });
}

const label = (field) => element("span", { className: "name" }, LABELS[field] ?? spaced(field));

function slider(field, { minimum, maximum, default: initial }, set) {
  const input = element("input", { type: "range", name: field, min: minimum, max: maximum, step: 0.05 });
  const output = element("span", { className: "value" });
  const show = (value) => {
    // The daemon's answers trail a drag, and would pull the handle back.
    if (!input.matches(":active")) input.value = value;
    output.textContent = input.valueAsNumber.toFixed(2);
  };
  input.oninput = () => set(input.valueAsNumber);
  input.ondblclick = () => set(initial);
  return {
    control: element("label", { className: "row", title: "Double-click to reset" }, label(field), input, output),
    show,
  };
}

function toggle(field, _, set) {
  const input = element("input", { type: "checkbox", name: field, onchange: () => set(input.checked) });
  return { control: element("label", { className: "check" }, input, label(field)), show: (on) => (input.checked = on) };
}

function choice(field, schema, set) {
  const values = schema.enum ?? [null, ...schema.anyOf.flatMap((option) => option.enum ?? [])];
  const inputs = values.map((value) =>
    element("input", { type: "radio", name: field, value: value ?? "none", onchange: () => set(value) }),
  );
  const options = inputs.map((input) => element("label", {}, input, input.value));
  const group = element("div", { className: "options", role: "radiogroup", ariaLabel: spaced(field) }, ...options);
  const control = element("div", { className: values.length > LONGEST_ROW ? "row wide" : "row" }, label(field), group);
  return { control, show: (value) => inputs.forEach((input, at) => (input.checked = values[at] === value)) };
}
