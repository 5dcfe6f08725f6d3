// Puts the page together.
import { Character } from "./character.js";
import { Connection } from "./connection.js";
import { Microphone } from "./microphone.js";
import { Clock } from "./playback/clock.js";
import { Player } from "./playback/player.js";
import { Stage, VIEWS } from "./stage.js";
import { Composer } from "./ui/composer.js";
import { mountDirection } from "./ui/direction.js";
import { byId, element, notify, reporting } from "./ui/dom.js";
import { mountFiles } from "./ui/files.js";
import { mountGestures } from "./ui/gestures.js";
import { connect } from "./ui/status.js";
import { Timeline } from "./ui/timeline.js";

const query = new URLSearchParams(location.search);
const name = query.get("character") || "guide";

const stage = openStage();
const clock = new Clock();
const connection = new Connection(query.get("scene") ?? "");
const character = new Character(connection, name);
const player = new Player(connection, character, clock);
const microphone = new Microphone(character, clock.context);
const composer = new Composer(connection, character, microphone);
const timeline = new Timeline();

// One's own voice, a moment late, would feed back and makes it hard to talk.
player.isSilent = (line) => line.name === microphone.line;
mountDirection(connection, character);
mountGestures(connection, character);
mountSound();
for (const [label, view] of Object.entries(VIEWS)) {
  byId("views").append(element("button", { onclick: () => stage.setView(view) }, label));
}
await mountFiles(stage, composer);
// The first draw compiles the shaders, which would stall a line.
stage.draw();
if (query.has("demo")) playDemoOnce();
connect(connection, name);
animate(1000 / (Number(query.get("fps")) || Infinity));

/** For the browser's console, and for tests. */
window.kinesic = { character, clock, connection, player, stage, timeline };

function openStage() {
  try {
    return new Stage(byId("stage"));
  } catch (error) {
    Object.assign(byId("status"), { className: "offline", textContent: "needs WebGL 2" });
    notify("The viewer needs WebGL 2, which this browser lacks or has switched off.");
    throw error;
  }
}

/** Browsers allow sound only after a click or a key. */
function mountSound() {
  const button = byId("unmute");
  clock.context.onstatechange = () => setTimeout(() => (button.hidden = clock.audible), 200);
  clock.context.onstatechange();
  for (const type of ["click", "keydown", "drop"]) addEventListener(type, () => clock.context.resume(), true);
  button.onclick = reporting(async () => {
    await clock.context.resume();
    if (query.has("demo")) await composer.saySample();
  });
}

function playDemoOnce() {
  let played = false;
  connection.on("character", () => {
    if (!played) reporting(() => composer.saySample())();
    played = true;
  });
}

function animate(shortestFrameMs) {
  let drawnMs = -Infinity;
  requestAnimationFrame(function draw(nowMs) {
    requestAnimationFrame(draw);
    if (nowMs - drawnMs < shortestFrameMs - 2) return;
    drawnMs = nowMs;
    const { line, positionS, pose } = player.sample();
    // Until a frame has come there is only the T-pose to show.
    stage.avatar.root.visible = Boolean(pose);
    if (pose) stage.avatar.setPose(pose);
    stage.draw();
    timeline.draw(line, positionS);
  });
}
