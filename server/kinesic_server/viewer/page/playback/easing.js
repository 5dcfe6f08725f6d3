// Hides what the daemon cannot know of: waits for frames, and jumps in playback.
import { Quaternion, Vector3 } from "../vendor/libraries.js";

const COAST_S = 0.08;
const EASE_S = 0.25;
const BREATH = { periodS: 4, radians: 0.015, axis: new Vector3(1, 0, 0) };

/** How far a line's motion runs on once it has been held for this long. */
export const coastS = (heldS) => COAST_S * (1 - Math.exp(-heldS / COAST_S));

export function breathe(pose, heldS) {
  const depth = (1 - Math.cos((2 * Math.PI * heldS) / BREATH.periodS)) / 2;
  pose.chest.multiply(new Quaternion().setFromAxisAngle(BREATH.axis, -BREATH.radians * depth));
}

export class Easing {
  /** The pose on screen. */
  pose = null;
  #offsets = null;
  #startS = 0;

  get active() {
    return this.#offsets !== null;
  }

  /** Show a pose, which is changed in place. After a jump it starts from the one on screen. */
  show(pose, timeS, jumped) {
    const bones = Object.keys(pose);
    if (jumped && this.pose) {
      this.#offsets = bones.map((bone) => pose[bone].clone().invert().multiply(this.pose[bone]));
      this.#startS = timeS;
    }
    const share = (timeS - this.#startS) / EASE_S;
    if (share >= 1) this.#offsets = null;
    const left = 1 - share * share * (3 - 2 * share);
    this.#offsets?.forEach((offset, at) => pose[bones[at]].multiply(new Quaternion().slerp(offset, left)));
    this.pose = pose;
  }
}
