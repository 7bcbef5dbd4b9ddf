// Which of the past can still be heard.

/** @import { Radio } from "../radio/radio.js" */
/** @import { SourceStatus } from "../radio/status.js" */

/** The history moves on while a request is under way. */
const MARGIN_SECONDS = 1;
/** Times are sent in whole milliseconds. */
const ROUNDING_SECONDS = 0.002;

/** @type {(time: string) => number} */
const secondsOf = (time) => Date.parse(time) / 1000;

export class Held {
  /** @type {{ source?: SourceStatus, stretches: number[][], utc: number }} As the last status had it. */
  #known = { stretches: [], utc: 0 };
  #radio;

  /** @param {Radio} radio */
  constructor(radio) {
    this.#radio = radio;
  }

  /** The one on the screen. */
  get source() {
    return this.#radio.status?.sources[this.#radio.receiver?.source ?? ""];
  }

  /** A guest may be kept from the past. */
  get isAllowed() {
    return this.#radio.session.past;
  }

  /** The time of the newest sample, also while no rows come. */
  get now() {
    return this.#radio.rows.now ?? this.#update().utc;
  }

  /** The start and the end of each, the oldest first. The last goes on to the present. */
  get stretches() {
    const [{ source, stretches }, { now }] = [this.#update(), this];
    if (!source || !this.isAllowed) return [];
    const oldest = source.archive ? 0 : now + this.#radio.rows.interval - source.history + MARGIN_SECONDS;
    const current = stretches.map(([start, end], n) => [Math.max(start, oldest), n + 1 < stretches.length ? end : now]);
    return current.filter(([start, end]) => start < end);
  }

  /**
   * The first moment from `utc` on that can be asked for, or infinity.
   * @param {number} utc
   */
  firstFrom(utc) {
    return Math.max(utc, this.stretches.find(([, end]) => utc < end)?.[0] ?? Infinity);
  }

  #update() {
    const { source } = this;
    if (source && source !== this.#known.source) {
      const stretches = source.held.map(([start, end]) => [secondsOf(start) + ROUNDING_SECONDS, secondsOf(end)]);
      this.#known = { source, stretches, utc: secondsOf(source.utc) };
    }
    return this.#known;
  }
}
