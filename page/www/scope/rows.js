// The rows that the waterfall shows, each with the contrast that suited it.

import { FLAGS } from "../radio/frames.js";

/** @import { Frame } from "../radio/frames.js" */
/**
 * @typedef {object} Row
 * @property {number} index
 * @property {number} utc
 * @property {number} low The frequency of its left edge.
 * @property {number} span
 * @property {Uint8Array} bytes
 * @property {number} scale A byte times this is its level.
 * @property {number} flags
 * @property {number} floor The level of the noise.
 * @property {number} top The level that gets the brightest colour.
 */

/** The most that the waterfall shows: at ten a second, the default history. */
export const MOST_ROWS = 600;
/** What pixels beyond the receiver read as. */
const NOTHING = 255;
const LEAST_RANGE_DB = 40;

export class Rows {
  /** @type {Map<number, Row>} */
  #byIndex = new Map();
  /** @type {Row | undefined} The last to arrive with a signal in it. */
  #latest;
  /** @type {Row | undefined} */
  newest;
  #oldestIndex = Infinity;
  /** Rows after this one may yet come. */
  #filledTo = Infinity;
  /** Seconds from one to the next. */
  interval = 0.1;
  /** @type {Set<number>} The indices that have changed since the waterfall was painted. */
  fresh = new Set();

  /** @param {number} index */
  get(index) {
    return this.#byIndex.get(index);
  }

  /**
   * Whether it lies between rows that came, as in an outage.
   * @param {number} index
   */
  isMissing(index) {
    return this.#oldestIndex < index && index < this.#filledTo && !this.#byIndex.has(index);
  }

  /** @param {number} index How far the past has been filled in. */
  filledTo(index) {
    const newest = this.newest?.index ?? 0;
    const first = Math.max(this.#filledTo, newest - MOST_ROWS);
    this.#filledTo = index;
    for (let n = first; n < Math.min(index, newest); n++) if (this.isMissing(n)) this.fresh.add(n);
  }

  /** @param {number} utc */
  at(utc) {
    return this.newest && this.get(this.newest.index + Math.floor((utc - this.newest.utc) / this.interval));
  }

  /** When the first that came began. */
  get since() {
    return this.newest && this.newest.utc - (this.newest.index - this.#oldestIndex) * this.interval;
  }

  /** When the newest ends. */
  get now() {
    return this.newest && this.newest.utc + this.interval;
  }

  clear() {
    this.#byIndex.clear();
    this.#oldestIndex = Infinity;
    this.newest = this.#latest = undefined;
  }

  /** @param {Frame} frame */
  add(frame) {
    const { index, utc, rate: span, payload: bytes, scale, flags, interval } = frame;
    if (interval !== this.interval) this.clear();
    this.interval = interval;
    const low = frame.frequency - span / bytes.length / 2;
    const row = { index, utc, low, span, bytes, scale, flags, ...this.#contrast(frame) };
    if (!(flags & FLAGS.gap)) this.#latest = row;
    if (index >= (this.newest?.index ?? 0)) this.newest = row;
    this.#byIndex.set(index, row);
    this.#oldestIndex = Math.min(this.#oldestIndex, index);
    this.fresh.add(index);
    if (this.#byIndex.size > 2 * MOST_ROWS) this.#forgetBefore((this.newest?.index ?? 0) - MOST_ROWS);
  }

  /** @param {number} first */
  #forgetBefore(first) {
    for (const index of this.#byIndex.keys()) {
      if (index >= first) continue;
      this.#byIndex.delete(index);
      this.fresh.delete(index);
    }
  }

  /**
   * Follows the noise and the peaks slowly, starts afresh at another zoom, and holds still in a gap.
   * @param {Frame} frame
   */
  #contrast({ payload, scale, rate, flags }) {
    const before = this.#latest;
    if (before && flags & FLAGS.gap) return { floor: before.floor, top: before.top };
    const strongestFirst = payload.filter((byte) => byte !== NOTHING).sort();
    const floor = (strongestFirst[Math.floor(0.7 * strongestFirst.length)] ?? NOTHING) * scale;
    const top = Math.max((strongestFirst[0] ?? NOTHING) * scale, floor + LEAST_RANGE_DB);
    if (before?.span !== rate) return { floor, top };
    return {
      floor: before.floor + (floor - before.floor) * 0.05,
      top: before.top + (top - before.top) * (top > before.top ? 0.1 : 0.005),
    };
  }
}
