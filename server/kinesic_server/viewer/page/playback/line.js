// What has arrived of one line: its frames, loudness, words and cues.
import { Quaternion } from "../vendor/libraries.js";

const KEPT_S = 2;

/** Little-endian int16 bytes as floats. msgpack hands out views at any alignment, hence the copy. */
export const fromInt16 = (bytes) => Float32Array.from(new Int16Array(bytes.slice().buffer), (value) => value / 32767);

export class Line {
  /** [text, start_s, end_s] */
  words = [];
  cues = [];
  /** The audio's peak in each frame. */
  peaks = [];
  /** Audio that may have to be scheduled again: { sample, samples, last }. */
  pieces = [];
  /** Where it stands, while it is paused. */
  pausedS = null;
  /** Whether another subscriber's playback sets its clock. */
  followed = false;
  /** The clock's time at the line's first sample. */
  originS = null;
  /** Where playing began, or went on after a wait. */
  resumeS = 0;
  /** How far it can be played. */
  endS = 0;
  complete = false;
  nextIndex = 0;
  #frames = new Map();
  #bones;

  constructor(started, { bones, fps }) {
    this.name = started.line;
    this.kind = started.kind;
    this.text = started.text;
    this.follows = started.follows;
    this.sampleRate = started.sample_rate;
    this.lengthS = (started.frames ?? 0) / fps;
    this.live = started.frames === null && ["speech", "listening"].includes(started.kind);
    this.fps = fps;
    this.#bones = bones;
  }

  addFrames(index, rotations) {
    const values = fromInt16(rotations);
    const size = 4 * this.#bones.length;
    this.nextIndex = index;
    for (let at = 0; at < values.length; at += size) this.#frames.set(this.nextIndex++, values.subarray(at, at + size));
    this.endS = Math.max(this.endS, this.nextIndex / this.fps);
  }

  addAudio(firstSample, samples, last) {
    this.pieces.push({ sample: firstSample, samples, last });
    samples.forEach((sample, at) => {
      const frame = Math.floor(((firstSample + at) * this.fps) / this.sampleRate);
      this.peaks[frame] = Math.max(this.peaks[frame] ?? 0, Math.abs(sample));
    });
    this.endS = (firstSample + samples.length) / this.sampleRate;
  }

  /** Seconds into the line at a time of the clock. It stands still where there is nothing to play. */
  positionS(timeS) {
    return this.pausedS ?? Math.min(Math.max(timeS - this.originS, this.resumeS), this.endS);
  }

  /** How long it has stood at its end. */
  heldS(timeS) {
    return this.pausedS === null && this.originS !== null ? Math.max(timeS - this.originS - this.endS, 0) : 0;
  }

  /** Idle lines have no end, so played frames must go. */
  forgetBefore(timeS) {
    this.pieces = this.pieces.filter(({ sample }) => sample / this.sampleRate > this.positionS(timeS) - KEPT_S);
    for (const index of this.#frames.keys()) {
      if (index / this.fps > this.positionS(timeS) - KEPT_S) break;
      this.#frames.delete(index);
    }
  }

  /**
   * Local rotations by bone, or null if no frame is there. `following` supplies the frame after the last; without
   * one, the motion of the last two goes on.
   */
  pose(positionS, following) {
    const next = following?.#frames.get(0);
    const runsOn = !next && this.#frames.has(this.nextIndex - 2);
    const index = Math.min(Math.floor(positionS * this.fps + 1e-6), this.nextIndex - (runsOn ? 2 : 1));
    const before = this.#frames.get(index);
    if (!before) return null;
    const after = this.#frames.get(index + 1) ?? next ?? before;
    const weight = Math.min(positionS * this.fps - index, runsOn ? Infinity : 1);
    const at = (frame, bone) => new Quaternion().fromArray(frame, 4 * bone).normalize();
    return Object.fromEntries(this.#bones.map((name, bone) => [name, at(before, bone).slerp(at(after, bone), weight)]));
  }
}
