// Gets the waterfall's rows by two streams: the live one shows at once, while the other fills in a stretch of the past.

import { isoTime } from "../units.js";

/** @import { Rows } from "../scope/rows.js" */
/** @import { Answer, Connection, Keys } from "./connection.js" */
/** @import { Frame } from "./frames.js" */
/** @typedef {Keys & { frequency: number, span: number, pixels: number, interval: number }} Shape */
/** @typedef {{ start?: number, seconds?: number, end: number }} Past From a time, or else from up to so long ago. */
/** @typedef {{ shown: number[], past?: Past }} Times */
/**
 * @typedef {object} Host
 * @property {(frame: Frame) => void} onRow
 * @property {(answer: Answer) => void} onRefused
 */

/** Twenty rows a second of this many pixels fit the bit rate, however rough the noise. */
const FAST_PIXELS = 768;
/** A pixel this wide averages its noise, which then packs well even at twenty rows a second. */
const SMOOTH_PIXEL_HZ = 100;

/**
 * The pixels of a row, for a screen that has so many. Fast rows of a narrow view have fewer, or they would cost more
 * than 110 kbit/s.
 * @type {(screen: number, span: number, interval: number) => number}
 */
export const rowPixels = (screen, span, interval) =>
  interval >= 0.1 ? screen : Math.min(screen, Math.max(FAST_PIXELS, Math.floor(span / SMOOTH_PIXEL_HZ)));

export class View {
  /** @type {Shape | undefined} */
  #shape;
  /** @type {Past | undefined} Until it has been filled in. */
  #past;
  /** The time of the first live row of this shape. */
  #firstLive = Infinity;
  #rows;
  #host;
  #sends;

  /**
   * @param {Connection} connection
   * @param {Rows} rows
   * @param {Host} host
   */
  constructor(connection, rows, host) {
    this.#rows = rows;
    this.#host = host;
    const live = this.#addStream(connection, true, ({ utc }) => (this.#firstLive = Math.min(this.#firstLive, utc)));
    const past = this.#addStream(connection, false, ({ utc }) => {
      if (!this.#past || utc < Math.min(this.#firstLive, this.#past.end)) return;
      this.#past = undefined;
      past();
    });
    this.#sends = [live, past];
  }

  /**
   * @param {Shape} shape
   * @param {Times} times
   */
  ask(shape, { shown, past }) {
    [this.#shape, this.#past, this.#firstLive, this.#rows.shown] = [shape, past, Infinity, shown];
    for (const send of this.#sends) send();
  }

  /** Forgets the rows, and ignores those that are under way. */
  clear() {
    this.#shape = undefined;
    this.#rows.clear();
  }

  /** @returns {Keys | undefined} */
  #pastKeys() {
    const { start, seconds } = this.#past ?? {};
    if (start !== undefined) return { start: isoTime(start) };
    return seconds ? { history: `${Math.ceil(seconds)}s` } : undefined;
  }

  /**
   * @param {Connection} connection
   * @param {boolean} isLive
   * @param {(frame: Frame) => void} onRow
   */
  #addStream(connection, isLive, onRow) {
    /** @type {Shape | undefined} */
    let sent;
    /** @type {Shape | undefined} */
    let inForce;
    let nextUtc = Infinity;
    return connection.addStream({
      keys: () => {
        const own = isLive ? {} : this.#pastKeys();
        sent = this.#shape;
        return sent && own && { mode: "view", ...sent, ...own };
      },
      onAnswer: (answer) => {
        if (answer.event === "tuned") [inForce, nextUtc] = [sent, Infinity];
        // A past that has gone, or that had another band, simply stays empty.
        else if (isLive ? answer.code : answer.code === "busy") this.#host.onRefused(answer);
      },
      onFrame: (frame) => {
        if (!inForce || inForce !== this.#shape || !fits(frame, inForce) || !(isLive || this.#past)) return;
        if (frame.utc > nextUtc + frame.interval / 2) this.#rows.addGap(nextUtc, frame.utc);
        nextUtc = frame.utc + frame.interval;
        this.#rows.add(frame, isLive);
        onRow(frame);
        this.#host.onRow(frame);
      },
    });
  }
}

/**
 * Rows of the shape before can follow the answer to a change.
 * @param {Frame} frame
 * @param {Shape} shape
 */
function fits({ frequency, rate, interval, payload }, shape) {
  const middle = frequency + rate / 2 - rate / payload.length / 2;
  return rate === shape.span && interval === shape.interval && Math.abs(middle - shape.frequency) < 0.5;
}
