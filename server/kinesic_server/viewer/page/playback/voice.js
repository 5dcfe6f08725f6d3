// Plays one line's audio as it arrives.
//
// Browsers resample each buffer on its own, which clicks at every join. So the pieces are brought to the context's rate
// here, as one stream, and scheduled on whole samples.

const LOBES = 4;

const sinc = (x) => (x ? Math.sin(Math.PI * x) / (Math.PI * x) : 1);

export class Voice {
  #output;
  #sampleRate;
  #sources = new Set();
  /** The input that is still needed, and the line's sample at which it starts. */
  #input = new Float32Array();
  #inputStart = 0;
  /** Output samples made since the line's start. */
  #made = 0;

  constructor(output, sampleRate) {
    this.#output = output;
    this.#sampleRate = sampleRate;
  }

  /** Schedule the samples from `firstSample` on, of a line that starts at `originS` in the context's time. */
  play(firstSample, samples, originS, last) {
    const { context } = this.#output;
    const step = this.#sampleRate / context.sampleRate;
    if (firstSample !== this.#inputStart + this.#input.length) {
      [this.#input, this.#inputStart, this.#made] = [new Float32Array(), firstSample, Math.ceil(firstSample / step)];
    }
    const startS = (Math.round(originS * context.sampleRate) + this.#made) / context.sampleRate;
    const resampled = this.#resample(samples, step, last);
    if (!resampled.length) return;
    const buffer = context.createBuffer(1, resampled.length, context.sampleRate);
    buffer.copyToChannel(resampled, 0);
    const source = new AudioBufferSourceNode(context, { buffer });
    source.connect(this.#output);
    source.onended = () => this.#sources.delete(source);
    source.start(Math.max(startS, 0), Math.max(context.currentTime - startS, 0));
    this.#sources.add(source);
  }

  stop() {
    for (const source of this.#sources) source.stop();
  }

  /** Lanczos interpolation, `step` input samples apart. The last few wait for the piece that follows them. */
  #resample(samples, step, last) {
    const input = new Float32Array(this.#input.length + samples.length);
    input.set(this.#input);
    input.set(samples, this.#input.length);
    const width = Math.max(step, 1);
    const reach = Math.ceil(LOBES * width);
    const usable = this.#inputStart + input.length - (last ? 0 : reach);
    const output = new Float32Array(Math.max(Math.ceil(usable / step) - this.#made, 0));
    for (let n = 0; n < output.length; n++) {
      const centre = (this.#made + n) * step - this.#inputStart;
      for (let at = Math.max(Math.ceil(centre - LOBES * width), 0); at < centre + LOBES * width; at++) {
        const x = (at - centre) / width;
        output[n] += ((input[at] ?? 0) * sinc(x) * sinc(x / LOBES)) / width;
      }
    }
    this.#made += output.length;
    this.#input = input.slice(-2 * reach - 1);
    this.#inputStart += input.length - this.#input.length;
    return output;
  }
}
