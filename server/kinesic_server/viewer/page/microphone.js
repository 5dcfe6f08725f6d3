// Streams the microphone into a live line.

export class Microphone {
  /** The live line's name, while the microphone is on. */
  line = null;
  #character;
  #context;
  #release;

  constructor(character, context) {
    this.#character = character;
    this.#context = context;
  }

  /** With `listening` the character hears the voice, and otherwise it performs it. */
  async start(listening, onUnplugged) {
    if (!isSecureContext) throw new Error("Browsers allow the microphone only on localhost or over HTTPS.");
    await this.#context.audioWorklet.addModule("/microphone-worklet.js");
    const stream = await navigator.mediaDevices.getUserMedia({ audio: true }).catch((error) => {
      throw new Error(`Cannot use the microphone: ${error.message}`);
    });
    this.stop();
    const source = this.#context.createMediaStreamSource(stream);
    const options = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
    const tap = new AudioWorkletNode(this.#context, "microphone", options);
    this.#release = () => {
      source.disconnect();
      tap.port.onmessage = null;
      tap.port.postMessage("stop");
      for (const track of stream.getTracks()) track.stop();
    };
    try {
      this.line = this.#character.speak(this.#context.sampleRate, listening);
    } catch (error) {
      this.stop();
      throw error;
    }
    tap.port.onmessage = ({ data }) => this.#character.push(this.line, new Uint8Array(data.buffer));
    stream.getTracks()[0].onended = onUnplugged;
    source.connect(tap);
  }

  stop() {
    this.#release?.();
    if (this.line) this.#character.send("close", { line: this.line });
    this.line = this.#release = null;
  }
}
