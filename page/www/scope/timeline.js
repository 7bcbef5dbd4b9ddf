// Which times are on the screen, the newest at the top. A line is a whole number of the screen's pixels high, so that
// nothing shimmers.

import { byId } from "../dom.js";
import { clamp, roundTo } from "../units.js";
import { Held } from "./held.js";
import { MOST_ROWS } from "./rows.js";

/** @import { Radio } from "../radio/radio.js" */
/** @typedef {{ name: string, interval: number, label: string }} Zoom The interval is the seconds of a line. */

export const [HOUR, DAY] = [3600, 86_400];
const MOST_PIXELS = 1920;
/** Longer lines come from the overview alone. */
const LONGEST_SAMPLE_LINE = 2;
/** Longer lines take so long to compute from an archive that the overview serves, where there is one. */
const LONGEST_REPLAYED_LINE = 0.5;
const SHORTEST_ROW = 0.05;
const INTERVALS = [0.01, 0.025, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20];
/** In days. Their lines depend on the height of the screen. */
const SPANS = Object.entries({
  "6 hours": 0.25,
  "12 hours": 0.5,
  "1 day": 1,
  "3 days": 3,
  "1 week": 7,
  "2 weeks": 14,
  "1 month": 31,
  "3 months": 92,
  "6 months": 183,
  "1 year": 366,
});
/** The overview's own. A line is made of whole rows of one. */
const SCALES = [5, 20, 120, 600, HOUR, 6 * HOUR];

/** @type {(seconds: number) => string} */
function roughly(seconds) {
  const [count, unit] = seconds < 50 ? [seconds, "s"] : seconds < 5400 ? [seconds / 60, "min"] : [seconds / HOUR, "h"];
  return `${count < 3 ? roundTo(count, 0.5) : roundTo(count, count < 20 ? 1 : 5)} ${unit}`;
}

export class Timeline {
  /** Pixels in a line, lines, and the height of one in CSS pixels. */
  size = { pixels: 16, lines: 1, lineHeight: 1 };
  /** @type {Zoom[]} */
  #zooms = [];
  #level = INTERVALS.indexOf(0.1);
  /** @type {number | undefined} The time at the top, unless that is the present. */
  #top;
  #radio;

  /** @param {Radio} radio */
  constructor(radio) {
    this.#radio = radio;
    this.held = new Held(radio);
    this.measure();
  }

  /** To be called when the waterfall's size has changed. */
  measure() {
    const { clientWidth, clientHeight } = byId("lower");
    const lineHeight = Math.max(1, Math.ceil((clientHeight * devicePixelRatio) / MOST_ROWS)) / devicePixelRatio;
    const pixels = clamp(Math.round(clientWidth * devicePixelRatio), 16, MOST_PIXELS);
    const lines = Math.max(1, Math.ceil(clientHeight / lineHeight));
    this.size = { pixels, lines, lineHeight };
    const spans = SPANS.map(([label, days]) => {
      const least = (days * DAY) / Math.max(lines - 1, 1);
      const scale = SCALES.findLast((scale) => 4 * scale <= least) ?? SCALES[0];
      return { name: label, interval: Math.ceil(least / scale) * scale, label };
    });
    const fixed = INTERVALS.map((interval) => ({ name: `${interval}`, interval, label: roughly(lines * interval) }));
    this.#zooms = [...fixed, ...spans];
  }

  get hasOverview() {
    return this.held.isAllowed && Boolean(this.held.source?.overview);
  }

  /** The finest comes first. */
  get zooms() {
    return this.hasOverview ? this.#zooms : this.#zooms.filter(({ interval }) => interval <= LONGEST_SAMPLE_LINE);
  }

  get level() {
    return Math.min(this.#level, this.zooms.length - 1);
  }

  get interval() {
    return this.#zooms[this.level].interval;
  }

  get showsSamples() {
    return this.interval <= LONGEST_SAMPLE_LINE;
  }

  get followsPresent() {
    return this.#top === undefined;
  }

  get top() {
    const { now } = this.held;
    return this.#top ?? (this.showsSamples ? now : Math.ceil(now / this.interval) * this.interval);
  }

  get bottom() {
    return this.top - this.size.lines * this.interval;
  }

  /** What the server is to compute from its samples: the rows' interval, and any stretch of the past. */
  get wanted() {
    const interval = this.showsSamples ? Math.max(this.interval, SHORTEST_ROW) : 0.1;
    const isReplayed = this.interval <= LONGEST_REPLAYED_LINE || !this.hasOverview;
    const [start, end] = [this.held.firstFrom(this.bottom - interval), this.#top ?? Infinity];
    const shown = [this.bottom, this.top];
    if (isReplayed && (this.held.source?.archive || !this.followsPresent))
      return { interval, shown, past: start < end ? { start, end } : undefined };
    const seconds = Math.min(this.top - this.bottom, this.held.source?.history ?? Infinity);
    return { interval, shown, past: this.showsSamples && this.followsPresent ? { seconds, end } : undefined };
  }

  /** @param {number} y CSS pixels from the top. */
  timeAt(y) {
    return this.top - (y / this.size.lineHeight) * this.interval;
  }

  /** @param {number} utc */
  yOf(utc) {
    return ((this.top - utc) / this.interval) * this.size.lineHeight;
  }

  /**
   * Puts a time at a height, as nearly as the present and the oldest row allow.
   * @param {number} utc
   * @param {number} y
   * @param {number} level
   */
  put(utc, y, level = this.level) {
    const before = [this.#top, this.#level].join();
    this.#level = clamp(level, 0, this.zooms.length - 1);
    const { interval, held, size } = this;
    const oldest = this.hasOverview ? 0 : Math.min(held.firstFrom(0), this.#radio.rows.all[0]?.utc ?? Infinity);
    const top = Math.max(utc + (y / size.lineHeight) * interval, oldest + 0.8 * size.lines * interval);
    this.#top = top < held.now - interval ? roundTo(top, interval) : undefined;
    if ([this.#top, this.#level].join() !== before) this.#radio.reshape();
  }

  /** @param {number} level */
  showPresent(level = this.level) {
    this.put(Infinity, 0, level);
  }

  /**
   * Keeps what is being heard where it is, or else the present, or else the middle.
   * @param {number} level
   */
  zoomTo(level) {
    const [{ isLive, playhead }, middle] = [this.#radio.listener, (this.top + this.bottom) / 2];
    const isHeard = !isLive && this.bottom < playhead && playhead < this.top;
    if (this.followsPresent && !isHeard) this.showPresent(level);
    else this.put(isHeard ? playhead : middle, this.yOf(isHeard ? playhead : middle), level);
  }

  /**
   * The finest zoom that has room for a period, with that in the middle.
   * @param {number} start
   * @param {number} end
   */
  show(start, end) {
    const { lines, lineHeight } = this.size;
    const level = this.zooms.findIndex(({ interval }) => lines * interval >= end - start);
    this.put((start + end) / 2, (lines * lineHeight) / 2, level < 0 ? Infinity : level);
  }
}
