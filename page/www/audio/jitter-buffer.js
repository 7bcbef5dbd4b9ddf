// Turns audio that arrives unevenly, by the radio's clock, into an even stream by the sound card's.

import { clamp } from "../units.js";
import { Resampler } from "./resampler.js";

/** Seconds in hand: a stall of 0.2 s, the pieces in which audio comes and is handed on, and a margin. */
const DEPTH = 0.4;
/** Seconds more than that, past which it skips rather than stay late. */
const BACKLOG = 0.6;
/** Seconds that the sound card is given ahead, and the least that is worth giving. */
const AHEAD = 0.6;
const PIECE = 0.04;
/** The pace changes by this much for each second of error in the depth, up to a limit that nobody hears. */
const PULL = 0.03;
const MOST_PULL = 0.002;
const SMOOTHING_SECONDS = 4;

export class JitterBuffer {
  #queue = new Resampler();
  #error = 0;
  #outputRate;

  /**
   * @param {number} rate
   * @param {number} outputRate
   */
  constructor(rate, outputRate) {
    this.rate = rate;
    this.#outputRate = outputRate;
  }

  get seconds() {
    return this.#queue.length / this.rate;
  }

  /** @param {Float32Array} samples */
  push(samples) {
    this.#queue.push(samples);
  }

  /**
   * What to give the sound card now, if anything.
   * @param {number} lead The seconds that it has yet to play. At 0 it has run dry, and the buffer fills up first.
   */
  pull(lead) {
    const excess = this.seconds + lead - DEPTH;
    if (excess > BACKLOG) this.#queue.skip(excess * this.rate);
    if ((lead === 0 && excess < 0) || Math.min(this.seconds, AHEAD - lead) < PIECE) return undefined;
    const pace = 1 + clamp(this.#error * PULL, -MOST_PULL, MOST_PULL);
    const output = this.#queue.read((AHEAD - lead) * this.#outputRate, (pace * this.rate) / this.#outputRate);
    const weight = output.length / this.#outputRate / SMOOTHING_SECONDS;
    this.#error += ((excess > BACKLOG ? 0 : excess) - this.#error) * weight;
    return output;
  }
}
