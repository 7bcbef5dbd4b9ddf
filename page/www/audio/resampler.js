// Reads a queue of samples at any pace, through a windowed sinc.

const TAPS = 64;
const PHASES = 512;
/** Of half the input's rate. At 12 kS/s it is flat to 5 kHz, and stops at 6 kHz, where ADPCM can leave a whistle. */
const CUTOFF = 11 / 12;

/** A row of taps for each fraction of a sample. */
const KERNEL = Float32Array.from({ length: (PHASES + 1) * TAPS }, (_, n) => {
  const x = Math.PI * ((n % TAPS) - (TAPS / 2 - 1) - Math.floor(n / TAPS) / PHASES);
  const blackman = 0.42 + 0.5 * Math.cos((2 * x) / TAPS) + 0.08 * Math.cos((4 * x) / TAPS);
  return x === 0 ? CUTOFF : (blackman * Math.sin(CUTOFF * x)) / x;
});

export class Resampler {
  #samples = new Float32Array(1 << 15);
  #end = 0;
  /** Of the first tap. */
  #position = 0;

  /** Input samples that are still to be read. */
  get length() {
    return Math.max(0, this.#end - TAPS - this.#position);
  }

  /** @param {Float32Array} samples */
  push(samples) {
    if (this.#end + samples.length > this.#samples.length) {
      const unread = this.#samples.subarray(Math.floor(this.#position), this.#end);
      this.#samples = new Float32Array(Math.max(1 << 15, 2 * (unread.length + samples.length)));
      this.#samples.set(unread);
      [this.#end, this.#position] = [unread.length, this.#position % 1];
    }
    this.#samples.set(samples, this.#end);
    this.#end += samples.length;
  }

  /** @param {number} count */
  skip(count) {
    this.#position += Math.min(count, this.length);
  }

  /**
   * @param {number} most Output samples.
   * @param {number} step Input samples for each.
   */
  read(most, step) {
    const output = new Float32Array(Math.max(0, Math.floor(Math.min(most, this.length / step))));
    for (let n = 0; n < output.length; n++, this.#position += step) {
      const first = Math.floor(this.#position);
      const row = Math.round((this.#position - first) * PHASES) * TAPS;
      let sum = 0;
      for (let tap = 0; tap < TAPS; tap++) sum += this.#samples[first + tap] * KERNEL[row + tap];
      output[n] = sum;
    }
    return output;
  }
}
