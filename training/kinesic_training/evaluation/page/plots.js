// Small SVG charts with a row for each system.
import { element } from "./dom.js";

const [WIDTH, LEFT, ROW] = [440, 160, 22];
const [ACCENT, SOUND, GREY] = ["#ff8a4c", "#7cc7f0", "#6b7587"];
const LONGEST_NAME = 26;

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** `marks(system, x, y)` gives a row's shapes, where `x` places a value. The last system is the ground truth. */
function chart(title, note, systems, values, marks) {
  const [low, high] = [Math.min(0, ...values), Math.max(1e-6, ...values)];
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power * 5 >= high - low);
  const [first, last] = [Math.floor(low / step), Math.ceil(high / step)];
  const x = (value) => LEFT + ((WIDTH - LEFT - 16) * (value / step - first)) / (last - first);
  const bottom = systems.length * ROW + 6;
  const svg = shape("svg", { viewBox: `0 0 ${WIDTH} ${bottom + 18}`, role: "img", "aria-label": title });
  for (let tick = first; tick <= last; tick++) {
    const at = x(tick * step);
    svg.append(
      shape("line", { x1: at, x2: at, y1: 4, y2: bottom, stroke: "#2a303c" }),
      shape("text", { x: at, y: bottom + 13, "text-anchor": "middle" }, String(+(tick * step).toPrecision(3))),
    );
  }
  systems.forEach((system, row) => {
    const y = (row + 0.7) * ROW;
    const name = system.name.length > LONGEST_NAME ? `…${system.name.slice(1 - LONGEST_NAME)}` : system.name;
    svg.append(shape("text", { x: LEFT - 8, y: y + 4, "text-anchor": "end" }, name), ...marks(system, x, y));
  });
  return element("figure", {}, element("figcaption", {}, title), element("small", {}, note), svg);
}

const colourOf = (system, systems) => (system === systems.at(-1) ? SOUND : ACCENT);

export function distribution(title, systems, key) {
  const highest = systems.map((system) => system.percentiles[key][95]);
  return chart(title, "The median, the middle half and the middle nine tenths.", systems, highest, (system, x, y) => {
    const span = (from, to, width, stroke) =>
      shape("line", { x1: x(from), x2: x(to), y1: y, y2: y, stroke, "stroke-width": width });
    const [at, colour] = [system.percentiles[key], colourOf(system, systems)];
    return [
      span(at[5], at[95], 1.5, colour),
      span(at[25], at[75], 10, colour),
      shape("circle", { cx: x(at[50]), cy: y, r: 3, fill: "white" }),
    ];
  });
}

/** A dot for each run, and a grey ring for that run's `chanceKey`. Null if no system has the figure. */
export function runs(title, note, systems, key, chanceKey) {
  const of = (system, name) => system.runs.map((run) => run.figures[name]).filter((value) => value !== undefined);
  const values = systems.flatMap((system) => [...of(system, key), ...of(system, chanceKey)]);
  if (!values.length) return null;
  return chart(title, note, systems, values, (system, x, y) => [
    ...of(system, chanceKey).map((value) => shape("circle", { cx: x(value), cy: y, r: 4, fill: "none", stroke: GREY })),
    ...of(system, key).map((value) =>
      shape("circle", { cx: x(value), cy: y, r: 4, fill: colourOf(system, systems), opacity: 0.8 }),
    ),
  ]);
}

/** Wrist speed over loudness. Returns the picture, and a function that moves its playhead to a frame. */
export function trace(loudness, speed) {
  const points = (values, top) => values.map((value, frame) => `${frame},${60 - 60 * Math.min(value / top, 1)}`);
  const head = shape("line", { y1: 0, y2: 60, stroke: "white", "stroke-width": 2 });
  const sound = ["0,60", ...points(loudness, Math.max(...loudness, 1e-6)), `${loudness.length},60`];
  const svg = shape(
    "svg",
    { viewBox: `0 0 ${loudness.length} 60`, height: 36, preserveAspectRatio: "none" },
    shape("polygon", { points: sound.join(" "), fill: SOUND, opacity: 0.22 }),
    shape("polyline", { points: points(speed, 2).join(" "), fill: "none", stroke: ACCENT, "stroke-width": 2 }),
    head,
  );
  return [svg, (frame) => head.setAttribute("transform", `translate(${frame})`)];
}

/** Fill a table. Each row begins with its name. */
export function fillTable(table, titles, rows) {
  const heading = (name) => element("th", {}, name);
  table.replaceChildren(
    element("tr", {}, ...titles.map(heading)),
    ...rows.map(([name, ...cells]) => element("tr", {}, heading(name), ...cells.map((cell) => element("td", {}, cell)))),
  );
}
