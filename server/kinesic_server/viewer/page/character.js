// What the page can ask of its character, as protocol items.

const AUDIO_PIECE_BYTES = 65536;

const newLineName = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

export class Character {
  /** With a seed, every line starts from it, so that two takes can be compared. */
  seed = null;
  #name;
  #connection;
  #chosen = {};

  constructor(connection, name) {
    this.#connection = connection;
    this.#name = name;
    // A daemon that has restarted knows nothing of what was set here.
    connection.on("welcome", () => this.#subscribe({ direction: this.#chosen }));
  }

  direct(direction) {
    Object.assign(this.#chosen, direction);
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
    this.send("character", { idle: true, ...fields });
  }

  #begin(type, fields) {
    if (!this.#connection.welcomed) throw new Error("Not connected to the daemon.");
    if (this.seed !== null) this.#subscribe({ seed: this.seed });
    const line = newLineName();
    this.send(type, { line, replace: true, ...fields });
    return line;
  }
}
