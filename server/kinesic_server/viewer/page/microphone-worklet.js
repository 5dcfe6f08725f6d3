// Runs on the audio thread, and hands the microphone's samples to the page in pieces of about 40 ms.

const PIECE_SAMPLES = 2048;

class MicrophoneTap extends AudioWorkletProcessor {
  #piece = new Float32Array(PIECE_SAMPLES);
  #filled = 0;
  #running = true;

  constructor() {
    super();
    this.port.onmessage = () => (this.#running = false);
  }

  process([[samples = []]]) {
    for (const sample of samples) {
      this.#piece[this.#filled++] = sample;
      if (this.#filled < PIECE_SAMPLES) continue;
      this.port.postMessage(this.#piece);
      this.#filled = 0;
    }
    return this.#running;
  }
}

registerProcessor("microphone", MicrophoneTap);
