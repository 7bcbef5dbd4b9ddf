// Which frequencies are on the screen. A place is 0 at the left edge and 1 at the right.

import { clamp } from "../units.js";

/** Narrower than a hertz a pixel, so that single bins can be seen. */
const NARROWEST_HZ = 200;

export class Viewport {
  low = 0;
  span = 1;
  /** The receiver's lowest and highest frequency. */
  #bounds = [0, 1];
  #onChange;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  get center() {
    return this.low + this.span / 2;
  }

  get isWhole() {
    return this.span === this.#bounds[1] - this.#bounds[0];
  }

  /** @param {number} place */
  frequencyAt(place) {
    return this.low + place * this.span;
  }

  /** @param {number} frequency */
  placeOf(frequency) {
    return (frequency - this.low) / this.span;
  }

  /** @param {number[]} bounds */
  showAll(bounds = this.#bounds) {
    this.#bounds = bounds;
    this.put(bounds[0], 0, Infinity);
  }

  /**
   * Puts a frequency at a place, as nearly as the receiver's edges allow.
   * @param {number} frequency
   * @param {number} place
   * @param {number} span
   */
  put(frequency, place, span = this.span) {
    const [bottom, top] = this.#bounds;
    this.span = clamp(Math.round(span), NARROWEST_HZ, top - bottom);
    this.low = clamp(frequency - place * this.span, bottom, top - this.span);
    this.#onChange();
  }

  /** @param {number} frequency */
  reveal(frequency) {
    if (Math.abs(this.placeOf(frequency) - 0.5) > 0.5) this.put(frequency, 0.5);
  }
}
