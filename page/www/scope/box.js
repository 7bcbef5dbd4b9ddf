// A box in time and frequency, and its download.

import { byId, element, setText } from "../dom.js";
import { tell } from "../panel/notices.js";
import { get } from "../radio/status.js";
import { clamp, isoTime, withUnit } from "../units.js";

/** @import { Radio } from "../radio/radio.js" */
/** @typedef {{ frequency: number, utc: number }} Point */

/** I/Q is flat over four fifths of its rate. */
const RATE_PER_HERTZ = 1.25;
const RATE_STEP = 100;
const SHORTEST_SECONDS = 0.1;

export class Box {
  /** @type {{ low: number, high: number, start: number, end: number } | undefined} */
  bounds;
  #radio;
  #onChange;

  /**
   * @param {Radio} radio
   * @param {() => void} onChange
   */
  constructor(radio, onChange) {
    this.#radio = radio;
    this.#onChange = onChange;
    byId("box-close").onclick = () => this.discard();
    for (const type of ["sigmf", "wav"])
      byId(`box-${type}`).onclick = () => this.#download(type).catch((error) => tell(error.message));
  }

  /**
   * @param {Point} a
   * @param {Point} b The opposite corner.
   */
  set(a, b) {
    const [bottom, top] = this.#radio.receiver?.covers ?? [];
    const [low, high] = [Math.min, Math.max].map((pick) => clamp(pick(a.frequency, b.frequency), bottom, top));
    const { since = 0, now = 0, interval } = this.#radio.rows;
    // The first row may have begun before the radio did.
    const start = clamp(Math.min(a.utc, b.utc), since + interval, now - SHORTEST_SECONDS);
    const end = clamp(Math.max(a.utc, b.utc), start + SHORTEST_SECONDS, now);
    this.bounds = { low, high, start, end };
    setText("box-text", `${withUnit(high - low)} × ${(end - start).toFixed(1)} s`);
    byId("box").hidden = false;
    this.#onChange();
  }

  discard() {
    this.bounds = undefined;
    byId("box").hidden = true;
    this.#onChange();
  }

  /** @param {string} type */
  async #download(type) {
    if (!this.bounds) return;
    const { low, high, start, end } = this.bounds;
    const keys = {
      ...this.#radio.seat([]),
      frequency: Math.round((low + high) / 2),
      sample_rate: Math.max(1, Math.ceil(((high - low) * RATE_PER_HERTZ) / RATE_STEP)) * RATE_STEP,
      start: isoTime(start),
      duration: `${(end - start).toFixed(3)}s`,
      type,
    };
    const href = `api/download?${new URLSearchParams(Object.entries(keys).map(([key, value]) => [key, `${value}`]))}`;
    // The browser streams a link to disk, but would not show why it was refused. So ask first.
    await (await get(href)).body?.cancel();
    element("a", { href, download: "" }).click();
  }
}
