// The figures, the plots and the side-by-side playback.
import { data } from "./data.js";
import { byId, element } from "./dom.js";
import { VIEWS } from "./figure.js";
import { distribution, fillTable, runs, trace } from "./plots.js";

const { result, excerpts } = data;
const { systems } = result;
const figures = Object.entries(result.figures);

function describe() {
  const count = result.takes.length;
  const sources = result.sources.map(({ name, licence, credit }) => [name, licence, credit].filter(Boolean).join(", "));
  byId("about").textContent =
    `${count} ${result.split} take${count > 1 ? "s" : ""}, ${(result.seconds / 60).toFixed(1)} minutes. ` +
    (result.split === "train" ? "Models may have learned these takes. " : "") +
    (result.synthetic ? "The ground truth is synthetic: it was not recorded with the speech. " : "") +
    `This page holds speech and motion from: ${sources.join("; ")}`;
  byId("meanings").append(
    ...figures.flatMap(([, { title, meaning }]) => [element("dt", {}, title), element("dd", {}, meaning)]),
  );
  byId("runs").append(...systems.flatMap(({ name, runs }) => runs.map((run) => element("li", {}, `${name}: ${run.origin}`))));
  byId("licences").textContent = data.notices;
}

function tabulate() {
  const cell = ({ mean, deviation }, key, decimals) =>
    element(
      "span",
      {},
      mean[key]?.toFixed(decimals) ?? "-",
      key in deviation ? element("small", {}, `± ${deviation[key].toFixed(decimals)}`) : "",
    );
  fillTable(
    byId("figures"),
    ["System", ...figures.map(([, figure]) => figure.title)],
    systems.map((system) => [system.name, ...figures.map(([key, { decimals }]) => cell(system, key, decimals))]),
  );
  const plots = [
    distribution("Quantity of motion", systems, "qom"),
    distribution("Hand speed, m/s", systems, "hand_speed"),
    runs("Matched against mismatched speech", "A dot for each run, and a ring for chance.", systems, "matched", "mismatched"),
    runs("Fréchet gesture distance, m", "A dot for each run.", systems, "fgd"),
    runs("Jerk, m/s³", "A dot for each run.", systems, "jerk"),
    runs("Diversity, m", "A dot for each run.", systems, "diversity"),
  ];
  byId("plots").append(...plots.filter(Boolean));
}

/** Builds the section. Returns its audio, and a function that draws the moment that the audio is at. */
export function showResults(changed) {
  describe();
  tabulate();
  const audio = byId("speech");
  let screens = [];
  const choose = () => {
    const excerpt = excerpts[byId("excerpt").selectedIndex];
    audio.src = excerpt.audio;
    screens = excerpt.motions.map((motion) => [motion, element("canvas"), ...trace(excerpt.loudness, motion.wrist_speed)]);
    byId("screens").replaceChildren(
      ...screens.map(([motion, canvas, svg]) => element("figure", {}, element("figcaption", {}, motion.system), canvas, svg)),
    );
    changed();
  };
  byId("excerpt").append(...excerpts.map(({ take, start_s }) => new Option(`${take}, from ${start_s} s`)));
  byId("view").append(...Object.keys(VIEWS).map((name) => new Option(name)));
  byId("excerpt").onchange = choose;
  byId("view").onchange = changed;
  choose();
  const draw = (figure) => {
    const timeS = audio.currentTime;
    for (const [motion, canvas, , moveHead] of screens) {
      figure.draw(canvas, motion, timeS, VIEWS[byId("view").value]);
      moveHead(timeS * data.fps);
    }
  };
  return { audio, draw };
}
