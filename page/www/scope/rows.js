// The rows that the waterfall shows, by their time, each with the contrast that suits it.

import { FLAGS } from "../radio/frames.js";

/** @import { Frame } from "../radio/frames.js" */
/** @typedef {{ floor: number, top: number }} Contrast The level of the noise, and the one with the brightest colour. */
/**
 * @typedef {object} Levels
 * @property {number} utc
 * @property {number} interval
 * @property {number} low The frequency of its left edge.
 * @property {number} span
 * @property {Uint8Array} bytes None, if nothing was heard.
 * @property {number} scale A byte times this is its level.
 * @property {number} flags
 */
/** @typedef {Levels & Contrast} Row */

/** The most that the waterfall shows: at ten a second, the default history. */
export const MOST_ROWS = 600;
/** What pixels beyond the receiver read as. */
export const NOTHING = 255;
const LEAST_RANGE_DB = 40;
/** The share of a row by which two streams may differ about its time. */
const SLIP = 0.05;

/** @type {(frame: Frame) => Levels} */
export function levelsOf({ utc, interval, frequency, rate: span, payload: bytes, scale, flags }) {
  return { utc, interval, low: frequency - span / bytes.length / 2, span, bytes, scale, flags };
}

/**
 * @param {Levels[]} rows They have one scale.
 * @param {number} share Of all pixels, that lie under the floor.
 * @returns {Contrast}
 */
export function contrastOf(rows, share) {
  const counts = new Uint32Array(NOTHING + 1);
  for (const { bytes } of rows) for (const byte of bytes) counts[byte]++;
  let [byte, left] = [NOTHING, share * counts.subarray(0, NOTHING).reduce((sum, count) => sum + count, 0)];
  while (left > 0) left -= counts[--byte];
  const [floor, top] = [byte, counts.findIndex(Boolean)].map((byte) => byte * (rows[0]?.scale ?? 0));
  return { floor, top: Math.max(top, floor + LEAST_RANGE_DB) };
}

/** Rows of any zoom, of which each stays until another takes its place. */
export class RowList {
  /** @type {Row[]} The oldest first. */
  all = [];
  /** @type {Row[] | undefined} Those that have come since the waterfall was painted. Undefined, if anything may have changed. */
  fresh;

  /** @param {number} utc */
  at(utc) {
    const row = this.all[this.#countBefore(utc) - 1];
    return row && utc < row.utc + row.interval * (1 + SLIP) ? row : undefined;
  }

  /**
   * @param {number} start
   * @param {number} end
   */
  during(start, end) {
    const rows = this.all.slice(Math.max(0, this.#countBefore(start) - 1), this.#countBefore(end));
    return rows.filter(({ utc, interval }) => utc + interval > start);
  }

  /** @param {Row} row */
  put(row) {
    const slip = SLIP * Math.min(row.interval, 1);
    const [first, end] = [row.utc, row.utc + row.interval].map((utc) => this.#countBefore(utc - slip));
    this.all.splice(first, end - first, row);
    if (this.fresh && this.fresh.push(row) > MOST_ROWS / 4) this.fresh = undefined;
  }

  clear() {
    [this.all, this.fresh] = [[], undefined];
  }

  /** @param {number} utc */
  #countBefore(utc) {
    let [low, high] = [0, this.all.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.all[middle].utc <= utc) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

/** Those that are computed from the samples. */
export class Rows extends RowList {
  /** @type {Row | undefined} The last to arrive with a signal in it. */
  #latest;
  /** @type {Row | undefined} */
  newest;
  /** Seconds from one live row to the next. */
  interval = 0.1;
  /** Counts the times that all were forgotten, as for a restart or another receiver. */
  generation = 0;
  /** Rows near this period stay, as do the newest. */
  shown = [0, 0];
  #added = 0;

  /** When the newest ends. */
  get now() {
    return this.newest && this.newest.utc + this.newest.interval;
  }

  /** @override */
  clear() {
    super.clear();
    this.newest = this.#latest = undefined;
    this.generation++;
  }

  /**
   * @param {Frame} frame
   * @param {boolean} isLive
   */
  add(frame, isLive) {
    const levels = levelsOf(frame);
    const row = { ...levels, ...this.#contrast(levels) };
    if (row.flags & FLAGS.gap) row.bytes = new Uint8Array();
    else this.#latest = row;
    // Only the live stream can say that the clock has been set back.
    if (isLive || row.utc >= (this.newest?.utc ?? 0)) [this.newest, this.interval] = [row, row.interval];
    this.put(row);
    if (++this.#added % MOST_ROWS === 0) this.#forgetFarRows();
  }

  /**
   * No rows came for this time, as in an outage.
   * @param {number} start
   * @param {number} end
   */
  addGap(start, end) {
    if (!this.newest) return;
    this.put({ ...this.newest, utc: start, interval: end - start, bytes: new Uint8Array(), flags: FLAGS.gap });
  }

  #forgetFarRows() {
    const [[start, end], recent] = [this.shown, (this.now ?? 0) - 2 * MOST_ROWS * this.interval];
    const reach = Math.min(end - start, MOST_ROWS * this.interval);
    const isNear = (/** @type {Row} */ { utc, interval }) => utc + interval > start - reach && utc < end + reach;
    this.all = this.all.filter((row) => row.utc + row.interval > recent || isNear(row));
  }

  /**
   * Follows the noise and the peaks slowly, starts afresh at another zoom, and holds still in a gap.
   * @param {Levels} levels
   * @returns {Contrast}
   */
  #contrast(levels) {
    const before = this.#latest;
    if (before && levels.flags & FLAGS.gap) return { floor: before.floor, top: before.top };
    const { floor, top } = contrastOf([levels], 0.3);
    if (before?.span !== levels.span || before.interval !== levels.interval) return { floor, top };
    return {
      floor: before.floor + (floor - before.floor) * 0.05,
      top: before.top + (top - before.top) * (top > before.top ? 0.1 : 0.005),
    };
  }
}
