// What a click means: which signal, and from which moment.

import { tell } from "../panel/notices.js";
import { clamp, duration, isoTime, niceStep, roundTo, timeOfDay } from "../units.js";
import { levelsOf } from "./rows.js";
import { choose, dialFor, findSignal, pointAt } from "./signal.js";
import { dateOf } from "./ticks.js";
import { DAY } from "./timeline.js";

/** @import { Radio } from "../radio/radio.js" */
/** @import { Scope } from "./scope.js" */
/** @import { Signal } from "./signal.js" */
/** @typedef {{ frequency: number, utc: number, depth: number }} Place The depth is in pixels under the waterfall's top. */

/** A click this near the present, in pixels and in seconds too, means now. */
const [LIVE_PIXELS, LIVE_SECONDS] = [16, 2];
/** A replay starts a little early, so that a click on a burst's first row hears all of it. */
const LEAD_IN_SECONDS = 0.5;
/** How far from a signal a click may be. */
const [MOUSE_PIXELS, FINGER_PIXELS] = [5, 12];
/** A signal is measured over this long, in a view that has room for AM and bins fine enough for Morse. */
const [CLOSE_SECONDS, CLOSE_SPAN_HZ, CLOSE_PIXELS] = [3, 16_000, 800];

export class Aim {
  #clicks = 0;
  #radio;
  #scope;

  /**
   * @param {Radio} radio
   * @param {Scope} scope
   */
  constructor(radio, scope) {
    this.#radio = radio;
    this.#scope = scope;
  }

  /**
   * The round frequency that centres the passband on a place.
   * @param {Place} place
   */
  dialAt({ frequency }) {
    const [low, high] = this.#radio.listener.tuning.passband;
    const step = Math.max(1, niceStep(Math.min(2 * this.#scope.pixelHz, (high - low) / 5)));
    return roundTo(frequency - (low + high) / 2, step);
  }

  /** @param {Place} place */
  describe(place) {
    const [{ isPast, start }, { now }] = [this.#moment(place), this.#scope.timeline.held];
    if (!isPast) return "";
    const date = Math.floor(place.utc / DAY) === Math.floor(now / DAY) ? "" : `${dateOf(place.utc)} `;
    const when = `${date}${timeOfDay(place.utc)}, ${duration(now - place.utc)} ago`;
    return start === undefined ? `${when}: cannot be heard` : `Listen from ${when}`;
  }

  /**
   * @param {Place} place
   * @param {boolean} isFinger
   */
  async click(place, isFinger) {
    const [{ listener }, click, { isPast, start }] = [this.#radio, ++this.#clicks, this.#moment(place)];
    const [before, isOnSpectrum] = [listener.tuning.frequency, place.depth < 0];
    const heard = isOnSpectrum && !listener.isLive ? listener.playhead : undefined;
    const signal = await this.#find(place, isPast ? place.utc : heard, isFinger ? FINGER_PIXELS : MOUSE_PIXELS);
    if (click !== this.#clicks || listener.tuning.frequency !== before) return;
    const frequency = signal ? dialFor(signal, listener.tuning) : this.dialAt(place);
    choose(signal ?? pointAt(place.frequency));
    if (isOnSpectrum) return listener.tune({ frequency });
    if (isPast && start === undefined && this.#scope.waterfall.rowAt(place.utc))
      tell(
        `${this.#scope.timeline.held.isAllowed ? "That moment cannot be heard any more" : "The past is for members"}, so this is live.`,
      );
    // The history has moved on meanwhile.
    const from = start && this.#scope.timeline.held.firstFrom(start);
    listener.listenFrom(from === Infinity ? undefined : from, { frequency });
  }

  /**
   * It has a start if it is in the past, and can be heard.
   * @param {Place} place
   */
  #moment({ utc, depth }) {
    const { held, interval } = this.#scope.timeline;
    const isPast = depth >= 0 && utc < held.now - (depth > LIVE_PIXELS ? 0.5 : LIVE_SECONDS);
    const start = held.firstFrom(utc - Math.max(LEAD_IN_SECONDS, interval));
    return { isPast, start: isPast && start < utc + Math.max(interval, 1) ? start : undefined };
  }

  /**
   * Looks on the screen first, and then as closely as the signal needs.
   * @param {Place} place
   * @param {number | undefined} utc Or now.
   * @param {number} pixels
   */
  async #find({ frequency }, utc, pixels) {
    const { timeline, waterfall, pixelHz } = this.#scope;
    const around = timeline.top - timeline.timeAt(pixels);
    const shown =
      utc === undefined
        ? this.#radio.rows.during(timeline.held.now - CLOSE_SECONDS, Infinity)
        : (waterfall.lists.map((list) => list.during(utc - around, utc + around)).find((rows) => rows.length) ?? []);
    let signal = findSignal(shown, frequency, pixels * pixelHz);
    for (let span = Infinity; signal && span > CLOSE_SPAN_HZ;) {
      const needed = Math.max(CLOSE_SPAN_HZ, Math.ceil(3 * (signal.high - signal.low + 2 * signal.resolution)));
      const closer = needed < span / 2 ? await this.#lookCloser(signal, (span = needed), utc) : undefined;
      if (!closer) break;
      signal = closer.resolution < signal.resolution ? closer : { ...closer, peak: signal.peak };
    }
    return signal;
  }

  /**
   * @param {Signal} signal
   * @param {number} span
   * @param {number | undefined} utc
   */
  async #lookCloser({ peak, resolution }, span, utc) {
    const [{ held }, [bottom, top] = []] = [this.#scope.timeline, this.#radio.receiver?.covers];
    const start = utc && held.firstFrom(Math.min(utc - CLOSE_SECONDS / 3, held.now - CLOSE_SECONDS));
    if (utc && start && start > utc + 1) return undefined;
    const frequency = Math.round(clamp(peak, bottom + 1, top - 1));
    const past = start ? { start: isoTime(start) } : { history: `${CLOSE_SECONDS}s` };
    const keys = { frequency, span, pixels: CLOSE_PIXELS, ...past, ...this.#radio.seat([]) };
    const rows = await this.#radio.closeUp.take(keys, 10 * CLOSE_SECONDS - 5);
    return findSignal(rows.map(levelsOf), peak, 2 * resolution);
  }
}
