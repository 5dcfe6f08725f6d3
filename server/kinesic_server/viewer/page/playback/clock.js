// The time that lines are played by: the audio clock, or the wall's while the browser still forbids sound.

const STEERING = 0.1;
const LARGEST_DRIFT_S = 0.1;

const wallS = () => performance.now() / 1000;

export class Clock {
  context = new AudioContext();
  #wallToClockS = 0;
  #contextToClockS = null;
  #latestS = 0;

  get audible() {
    return this.context.state === "running";
  }

  /** How long after its scheduled time a sample is heard. */
  get latencyS() {
    return this.audible ? this.context.baseLatency + (this.context.outputLatency ?? 0) : 0;
  }

  /** Seconds that never go back. The audio clock moves in blocks, so the wall clock is steered toward it. */
  now() {
    const smoothS = wallS() + this.#wallToClockS;
    if (this.audible) {
      this.#contextToClockS ??= smoothS - this.context.currentTime;
      const driftS = this.context.currentTime + this.#contextToClockS - smoothS;
      this.#wallToClockS += Math.abs(driftS) > LARGEST_DRIFT_S ? driftS : driftS * STEERING;
    } else {
      this.#contextToClockS = null;
    }
    return (this.#latestS = Math.max(this.#latestS, wallS() + this.#wallToClockS));
  }

  /** The audio context's time for one of this clock's. Only while it is audible. */
  toContextS(timeS) {
    this.now();
    return timeS - this.#contextToClockS;
  }
}
