// Shows the results or, at #blind, the rating mode, and draws whenever the picture would change.
import { showBlind } from "./blind.js";
import { byId } from "./dom.js";
import { Figure } from "./figure.js";
import { showResults } from "./results.js";

const BUILDERS = { results: showResults, blind: showBlind };
const sections = {};
let section;
let drawnAtS = null;
const changed = () => (drawnAtS = null);

function route() {
  const name = location.hash === "#blind" ? "blind" : "results";
  section?.audio.pause();
  for (const id of Object.keys(BUILDERS)) byId(id).hidden = id !== name;
  section = sections[name] ??= BUILDERS[name](changed);
  changed();
}

addEventListener("hashchange", route);
route();

try {
  const figure = await Figure.load();
  requestAnimationFrame(function frame() {
    if (drawnAtS !== section.audio.currentTime) {
      drawnAtS = section.audio.currentTime;
      section.draw(figure);
      document.body.dataset.drawnAtS = drawnAtS;
    }
    requestAnimationFrame(frame);
  });
} catch (error) {
  Object.assign(byId("failure"), { hidden: false, textContent: `Playback needs WebGL: ${error.message}` });
  document.body.prepend(byId("failure"));
}
