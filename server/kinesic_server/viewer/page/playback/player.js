// Plays a character's lines one after another, sound and motion by one clock, and reports that clock to the daemon.
import { breathe, coastS, Easing } from "./easing.js";
import { fromInt16, Line } from "./line.js";
import { Voice } from "./voice.js";

const REPORT_MS = 250;
/** How long to wait before playing. Live audio comes in thin pieces, and needs more in hand. */
const LEAD_S = { full: 0.08, thin: 0.25, following: 0.01 };
const FULL_PIECE_S = 0.19;
/** How far playback may be from a clock that it follows. */
const FOLLOW_WITHIN_S = 0.03;

export class Player {
  /** Where the sound comes together, before the speakers. */
  output;
  /** Says which lines to play without sound. */
  isSilent = () => false;
  #clock;
  #character;
  #welcome;
  #lines = [];
  #voices = new WeakMap();
  #easing = new Easing();
  #shown = {};

  constructor(connection, character, clock) {
    this.#clock = clock;
    this.#character = character;
    this.output = new GainNode(clock.context);
    this.output.connect(clock.context.destination);
    const onLine = (type, handle) =>
      connection.on(type, (item) => {
        const line = this.#lines.findLast(({ name }) => name === item.line);
        if (line) handle(line, item);
      });
    connection.on("welcome", (item) => (this.#welcome = item));
    connection.on("started", (item) => this.#start(item));
    connection.on("lost", () => this.#cutAll());
    onLine("frames", (line, item) => this.#receive(line, item));
    onLine("clock", (line, item) => this.#follow(line, item));
    onLine("words", (line, { words, text = line.text }) => Object.assign(line, { words, text }));
    onLine("cue", (line, cue) => line.cues.push(cue));
    onLine("ended", (line, { reason }) => reason !== "finished" && this.#cut(line));
    setInterval(() => this.#tend(), REPORT_MS);
  }

  /** The line being heard, the position in it, and the pose to show, which is not `exact` in a hold or an ease. */
  sample() {
    const heardS = this.#clock.now() - this.#clock.latencyS;
    const at = this.#indexAt(heardS);
    const line = this.#lines[at];
    const positionS = line?.positionS(heardS);
    const next = this.#lines[at + 1];
    const heldS = line?.heldS(heardS);
    const pose = line?.pose(positionS + coastS(heldS), next?.follows === line.name ? next : null);
    if (pose) {
      const shown = this.#shown;
      const smooth = line === shown.line ? line.originS === shown.originS : line.follows === shown.line?.name;
      if (heldS) breathe(pose, heldS);
      this.#easing.show(pose, heardS, !smooth || (shown.heldS > 0 && !heldS));
      this.#shown = { line, originS: line.originS, heldS };
    }
    return { line, positionS, pose: this.#easing.pose, exact: Boolean(pose) && !heldS && !this.#easing.active };
  }

  #indexAt(timeS) {
    return Math.max(
      this.#lines.findLastIndex((line) => line.originS !== null && line.originS <= timeS),
      0,
    );
  }

  #start(item) {
    if (!item.follows) this.#cutAll();
    const line = new Line(item, this.#welcome);
    if (line.sampleRate && !this.isSilent(line)) this.#voices.set(line, new Voice(this.output, line.sampleRate));
    this.#lines.push(line);
  }

  #receive(line, { index, rotations, audio, sample, last }) {
    if (line.complete) return;
    const nowS = this.#clock.now();
    const [isFirst, skipped, hadS] = [line.originS === null, index > line.nextIndex, line.endS];
    const samples = audio && fromInt16(audio);
    line.addFrames(index, rotations);
    if (samples) line.addAudio(sample, samples, last);
    line.complete = Boolean(last);
    const previous = this.#lines.find(({ name }) => name === line.follows);
    if (line.pausedS !== null || (previous && previous.pausedS !== null)) return;

    const full = line.endS - (skipped ? index / line.fps : hadS) >= FULL_PIECE_S;
    if (skipped) line.resumeS = index / line.fps;
    if (isFirst && previous && previous.originS !== null) {
      this.#playFrom(line, line.resumeS, Math.max(previous.originS + previous.endS, nowS + LEAD_S.following));
    } else if (isFirst || (!line.followed && (skipped || nowS > line.originS + hadS))) {
      const leadS = full || !line.live ? LEAD_S.full : LEAD_S.thin;
      this.#playFrom(line, skipped ? line.resumeS : hadS, nowS + leadS);
    } else if (samples) {
      this.#sound(line, line.pieces.at(-1));
    }
  }

  /** Obey a `clock` item. */
  #follow(line, { position_s, paused, owned }) {
    const nowS = this.#clock.now();
    const followers = this.#lines.slice(this.#lines.indexOf(line) + 1);
    line.followed = owned;
    if (paused) {
      const ownS = owned ? Math.min(position_s, line.endS) : line.positionS(nowS);
      line.pausedS = Math.max(line.nextIndex ? ownS : position_s, 0);
      for (const stopped of [line, ...followers]) this.#voices.get(stopped)?.stop();
      for (const follower of followers) follower.originS = null;
      return;
    }
    const heardS = nowS - this.#clock.latencyS;
    if (line.pausedS === null && (!owned || Math.abs(heardS - line.originS - position_s) < FOLLOW_WITHIN_S)) return;
    if (owned) this.#playFrom(line, Math.max(position_s, 0), heardS - Math.min(position_s, 0));
    else this.#playFrom(line, line.pausedS, nowS + LEAD_S.following);
    for (const follower of followers) {
      this.#playFrom(follower, 0, line.originS + line.endS);
      line = follower;
    }
  }

  /** Have the line be at `positionS` at a time of the clock. */
  #playFrom(line, positionS, timeS) {
    Object.assign(line, { pausedS: null, resumeS: positionS, originS: timeS - positionS });
    this.#report(line);
    this.#voices.get(line)?.stop();
    for (const piece of line.pieces) {
      if (piece.sample + piece.samples.length > positionS * line.sampleRate + 1) this.#sound(line, piece);
    }
  }

  #sound(line, { sample, samples, last }) {
    if (this.#clock.audible) this.#voices.get(line)?.play(sample, samples, this.#clock.toContextS(line.originS), last);
  }

  /** The line stops where it is, which on a slow link is past the daemon's `played_s`. Easing hides the difference. */
  #cut(line) {
    this.#voices.get(line)?.stop();
    const nowS = this.#clock.now();
    line.endS = Math.min(line.endS, line.positionS(nowS - this.#clock.latencyS));
    line.complete = true;
    if (line.originS === null || line.originS > nowS) this.#lines = this.#lines.filter((other) => other !== line);
  }

  #cutAll() {
    for (const line of this.#lines) this.#cut(line);
  }

  #tend() {
    const nowS = this.#clock.now();
    this.#lines.splice(0, this.#indexAt(nowS - this.#clock.latencyS));
    for (const line of this.#lines) {
      if (line.originS === null) continue;
      line.forgetBefore(nowS);
      if (line.pausedS !== null || !line.complete || nowS < line.originS + line.endS) this.#report(line);
    }
  }

  #report(line) {
    if (!line.nextIndex) return;
    this.#character.send("clock", {
      line: line.name,
      position_s: line.pausedS ?? Math.min(this.#clock.now() - line.originS, line.endS),
      paused: line.pausedS !== null,
    });
  }
}
