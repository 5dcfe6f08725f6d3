// The latest line's gestures, audio and words against time.
import { byId, spaced } from "./dom.js";

const PIXELS_PER_S = { fewest: 170, most: 320 };
const MARGIN = 14;
const PLAYHEAD_AT = 0.6;
const ROWS = { cues: 14, audio: 46, words: 80 };
const AUDIO_HALF_HEIGHT = 17;
const TITLES = { speech: "Speech", listening: "Listening", gesture: "Gesture" };

export class Timeline {
  /** The line on show. It stays while the character idles. */
  line = null;
  #canvas = byId("timeline");
  #pen = this.#canvas.getContext("2d");
  #colours;

  constructor() {
    const style = getComputedStyle(this.#canvas);
    const names = ["text", "muted", "raised", "accent", "sound"];
    this.#colours = Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`)]));
  }

  draw(playing, positionS) {
    if (playing && playing.kind !== "idle" && playing !== this.line) {
      this.line = playing;
      byId("line-text").textContent = playing.text ?? TITLES[playing.kind] ?? "";
    }
    const { line } = this;
    if (!line) return;
    const nowS = playing === line ? positionS : line.endS;
    const width = this.#clear();
    const lengthS = Math.max(line.lengthS, line.endS, line.words.at(-1)?.[2] ?? 0);
    const fitting = line.lengthS ? (width - 2 * MARGIN) / lengthS : 0;
    const scale = Math.min(Math.max(fitting, PIXELS_PER_S.fewest), PIXELS_PER_S.most);
    const furthest = line.lengthS ? lengthS * scale + 2 * MARGIN - width : Infinity;
    const scroll = Math.max(Math.min(nowS * scale - width * PLAYHEAD_AT, furthest), 0);
    const x = (timeS) => MARGIN + timeS * scale - scroll;

    this.#drawAudio(x, nowS, Math.floor((scroll / scale) * line.fps), Math.min(lengthS, (scroll + width) / scale));
    for (const [text, startS, endS] of line.words) {
      if (x(endS) > 0 && x(startS) < width) this.#drawWord(text, x(startS), x(endS), startS <= nowS && nowS < endS);
    }
    for (const { gesture, stroke_s } of line.cues) this.#drawCue(spaced(gesture), x(stroke_s));
    this.#pen.fillStyle = this.#colours.text;
    if (playing === line) this.#pen.fillRect(x(nowS), 0, 1.5, ROWS.words - 13);
  }

  #clear() {
    const canvas = this.#canvas;
    [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
    this.#pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(this.#pen, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
    return canvas.clientWidth;
  }

  #drawAudio(x, nowS, firstFrame, untilS) {
    const { peaks, fps } = this.line;
    for (let frame = Math.max(firstFrame - 3, 0); frame / fps < untilS; frame++) {
      const half = 0.75 + AUDIO_HALF_HEIGHT * Math.sqrt(peaks[frame] ?? 0);
      this.#pen.fillStyle = frame / fps <= nowS ? this.#colours.sound : this.#colours.muted;
      this.#pen.fillRect(x(frame / fps), ROWS.audio - half, 0.6 * (x(1 / fps) - x(0)), 2 * half);
    }
  }

  #drawWord(text, left, right, current) {
    const width = Math.max(right - left - 2, 4);
    this.#pen.fillStyle = current ? this.#colours.sound : this.#colours.raised;
    this.#pen.beginPath();
    this.#pen.roundRect(left, ROWS.words - 11, width, 22, 5);
    this.#pen.fill();
    Object.assign(this.#pen, { fillStyle: current ? this.#colours.raised : this.#colours.text, textAlign: "center" });
    this.#pen.fillText(text, left + width / 2, ROWS.words, width - 2);
  }

  #drawCue(name, at) {
    Object.assign(this.#pen, { fillStyle: this.#colours.accent, textAlign: "left" });
    this.#pen.fillRect(at - 1, ROWS.cues - 7, 2, ROWS.words - ROWS.cues - 6);
    this.#pen.fillText(name, at + 6, ROWS.cues);
  }
}
