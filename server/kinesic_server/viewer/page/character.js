// What the page can ask of its character, as protocol items.
import { randomName } from "./connection.js";

const AUDIO_PIECE_BYTES = 65536;
const RETRY_WHEN_FULL_MS = 2000;

export class Character {
  /** With a seed, every line starts from it, so that two takes can be compared. */
  seed = null;
  #name;
  #connection;
  /** The seed and direction as the daemon last reported them, and what was set here while it was away. */
  #reported = {};
  #unsent = {};
  #retry;

  constructor(connection, name) {
    this.#connection = connection;
    this.#name = name;
    connection.on("character", ({ seed, direction }) => (this.#reported = { seed, direction, restore: true }));
    connection.on("welcome", () => {
      this.#subscribe(this.#reported);
      if (Object.keys(this.#unsent).length) this.direct(this.#unsent);
      this.#unsent = {};
    });
    connection.on("error", ({ request, code }) => {
      if (request !== "character" || code !== "limit") return;
      clearTimeout(this.#retry);
      this.#retry = setTimeout(() => this.#subscribe(this.#reported), RETRY_WHEN_FULL_MS);
    });
  }

  direct(direction) {
    if (!this.#connection.welcomed) Object.assign(this.#unsent, direction);
    this.send("direct", { direction });
  }

  /** Say text, an audio file's bytes, or both, in place of whatever is being said, and give the line's name. */
  say(text, audio = new Uint8Array()) {
    const line = this.#begin("say", { text, audio_bytes: audio.length });
    this.push(line, audio);
    return line;
  }

  /** Open a live line of float32 samples, and give its name. */
  speak(sampleRate, listening) {
    return this.#begin("speak", { sample_rate: sampleRate, encoding: "float32", listening });
  }

  push(line, bytes) {
    for (let at = 0; at < bytes.length; at += AUDIO_PIECE_BYTES) {
      this.send("audio", { line, data: bytes.subarray(at, at + AUDIO_PIECE_BYTES) });
    }
  }

  send(type, fields) {
    this.#connection.send({ type, character: this.#name, ...fields });
  }

  #subscribe(fields) {
    this.send("character", { idle: true, clock: true, ...fields });
  }

  #begin(type, fields) {
    if (!this.#connection.welcomed) throw new Error("Not connected to the daemon.");
    if (this.seed !== null) this.#subscribe({ seed: this.seed });
    const line = randomName();
    this.send(type, { line, replace: true, ...fields });
    return line;
  }
}
