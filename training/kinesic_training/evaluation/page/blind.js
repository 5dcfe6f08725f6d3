// Rating unnamed clips in a random order, on the six scales of the POSE paper's user study.
import { data } from "./data.js";
import { byId, element } from "./dom.js";
import { VIEWS } from "./figure.js";
import { fillTable } from "./plots.js";

const FIT = ["not appropriate", "very appropriate"];
const SCALES = {
  quantity: ["Gesture quantity", "too few", "too many"],
  speed: ["Gesture speed", "too slow", "too fast"],
  fluidity: ["Gesture fluidity", ...FIT],
  content: ["Speech-gesture content", ...FIT],
  timing: ["Speech-gesture timing", ...FIT],
  naturalness: ["Naturalness", "artificial", "natural"],
};
const KEYS = Object.keys(SCALES);
const trials = data.excerpts.flatMap((excerpt) => excerpt.motions.map((motion) => ({ excerpt, motion })));
// Browsers may give every local file the same storage, so the key tells evaluations apart.
const STORE = `kinesic-ratings/1 ${JSON.stringify(data.result.systems.map(({ name, mean }) => [name, mean]))}`;

function newSitting() {
  const draws = trials.map(Math.random);
  return { order: [...trials.keys()].sort((a, b) => draws[a] - draws[b]), ratings: [] };
}

function fieldset([key, [title, low, high]]) {
  const choice = (value) =>
    element("label", {}, element("input", { type: "radio", name: key, value, required: true }), ` ${value}`);
  const [legend, first, last] = [element("legend", {}, title), element("small", {}, low), element("small", {}, high)];
  return element("fieldset", {}, legend, first, ...[1, 2, 3, 4, 5].map(choice), last);
}

function showMeans(ratings) {
  const rows = [...new Set(ratings.map((rating) => rating.system))].sort().map((system) => {
    const own = ratings.filter((rating) => rating.system === system);
    return [system, ...KEYS.map((key) => (own.reduce((sum, rating) => sum + rating[key], 0) / own.length).toFixed(2))];
  });
  fillTable(byId("means"), ["System", ...KEYS.map((key) => SCALES[key][0])], rows);
}

/** Builds the section. Returns its audio, and a function that draws the moment that the audio is at. */
export function showBlind(changed) {
  const [form, audio] = [byId("trial"), byId("unnamed-speech")];
  let sitting = JSON.parse(localStorage.getItem(STORE)) ?? newSitting();
  const current = () => trials[sitting.order[sitting.ratings.length]];
  const show = () => {
    localStorage.setItem(STORE, JSON.stringify(sitting));
    const [trial, done] = [current(), sitting.ratings.length];
    form.reset();
    audio.pause();
    [form.hidden, byId("finished").hidden] = [!trial, !!trial];
    byId("progress").textContent = trial ? `Clip ${done + 1} of ${trials.length}` : "";
    byId("next").disabled = true;
    byId("download").disabled = byId("restart").disabled = !done;
    if (trial) audio.src = trial.excerpt.audio;
    else showMeans(sitting.ratings);
    changed();
  };
  byId("scales").append(...Object.entries(SCALES).map(fieldset));
  form.onchange = audio.onplaying = () => (byId("next").disabled = !(audio.played.length && form.checkValidity()));
  audio.ontimeupdate = form.onchange;
  form.onsubmit = (event) => {
    event.preventDefault();
    const { excerpt, motion } = current();
    const marks = Object.fromEntries(KEYS.map((key) => [key, Number(form.elements[key].value)]));
    sitting.ratings.push({ system: motion.system, take: excerpt.take, start_s: excerpt.start_s, ...marks });
    show();
  };
  byId("download").onclick = () => {
    const text = JSON.stringify({ version: 1, scales: SCALES, ratings: sitting.ratings }, null, 1);
    const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
    element("a", { href, download: "ratings.json" }).click();
  };
  byId("restart").onclick = () => {
    if (!confirm("Forget the ratings in this browser, and start again?")) return;
    sitting = newSitting();
    show();
  };
  show();
  const draw = (figure) => current() && figure.draw(byId("unnamed"), current().motion, audio.currentTime, VIEWS.Front);
  return { audio, draw };
}
