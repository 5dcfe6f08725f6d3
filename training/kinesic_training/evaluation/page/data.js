// What the evaluation wrote into the page.
import { byId } from "./dom.js";

export const data = JSON.parse(byId("data").textContent);

export const bytes = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

for (const excerpt of data.excerpts) {
  excerpt.audio = URL.createObjectURL(new Blob([bytes(excerpt.audio)], { type: "audio/wav" }));
  for (const motion of excerpt.motions) motion.rotations = new Int16Array(bytes(motion.rotations).buffer);
}
