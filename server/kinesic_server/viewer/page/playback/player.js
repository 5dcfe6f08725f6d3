// Plays a character's lines one after another, sound and motion by one clock, and reports that clock to the daemon.
import { fromInt16, Line } from "./line.js";
import { Voice } from "./voice.js";

const REPORT_MS = 250;
/** How long to wait before playing. A thin first piece means live audio, which needs more in hand. */
const LEAD_S = { full: 0.08, thin: 0.25, following: 0.01 };
const FULL_PIECE_S = 0.19;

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
  #pose = null;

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
    onLine("words", (line, { words }) => (line.words = words));
    onLine("cue", (line, cue) => line.cues.push(cue));
    onLine("ended", (line, { reason, played_s }) => reason !== "finished" && this.#cut(line, played_s));
    setInterval(() => this.#tend(), REPORT_MS);
  }

  /** The line being heard, the position in it, and the pose there: the last one, if the line has none yet. */
  sample() {
    const heardS = this.#clock.now() - this.#clock.latencyS;
    const at = this.#indexAt(heardS);
    const line = this.#lines[at];
    const positionS = line?.positionS(heardS);
    const next = this.#lines[at + 1];
    this.#pose = line?.pose(positionS, next?.follows === line.name ? next : null) ?? this.#pose;
    return { line, positionS, pose: this.#pose };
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
    if (samples) line.addAudio(sample, samples);
    line.complete = Boolean(last);

    if (isFirst || skipped || nowS > line.originS + hadS) {
      line.resumeS = skipped ? index / line.fps : hadS;
      const previous = isFirst && this.#lines.find(({ name, originS }) => name === line.follows && originS !== null);
      const leadS = line.endS - line.resumeS >= FULL_PIECE_S ? LEAD_S.full : LEAD_S.thin;
      const startS = previous ? Math.max(previous.originS + previous.endS, nowS + LEAD_S.following) : nowS + leadS;
      line.originS = startS - line.resumeS;
      this.#report(line);
    }
    if (samples && this.#clock.audible) {
      this.#voices.get(line)?.play(sample, samples, this.#clock.toContextS(line.originS), line.complete);
    }
  }

  #cut(line, playedS) {
    this.#voices.get(line)?.stop();
    const nowS = this.#clock.now();
    line.endS = Math.min(line.endS, playedS ?? line.positionS(nowS));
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
      if (!line.complete || nowS < line.originS + line.endS) this.#report(line);
    }
  }

  #report(line) {
    this.#character.send("clock", {
      line: line.name,
      position_s: Math.min(this.#clock.now() - line.originS, line.endS),
    });
  }
}
