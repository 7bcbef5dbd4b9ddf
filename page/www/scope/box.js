// A box in time and frequency: its download, and the zoom into it.

import { byId, element, setText } from "../dom.js";
import { tell } from "../panel/notices.js";
import { get } from "../radio/status.js";
import { clamp, duration, isoTime, queryOf, withUnit } from "../units.js";
import { HOUR } from "./timeline.js";

/** @import { Radio } from "../radio/radio.js" */
/** @import { Timeline } from "./timeline.js" */
/** @typedef {{ frequency: number, utc: number }} Point */

/** I/Q is flat over four fifths of its rate. */
const RATE_PER_HERTZ = 1.25;
const RATE_STEP = 100;
const SHORTEST_SECONDS = 0.1;
const LONGEST_DOWNLOAD = HOUR;
/** A drag that is narrower than this was meant to go straight down. */
const LEAST_PIXELS = 4;

/** @type {(seconds: number) => string} */
const lengthOf = (seconds) => (seconds < 100 ? `${seconds.toFixed(1)} s` : duration(seconds));

export class Box {
  /** @type {{ low: number, high: number, start: number, end: number } | undefined} */
  bounds;
  /** That of the rows on which it was drawn. */
  #generation = 0;
  #radio;
  #timeline;
  #onChange;

  /**
   * @param {Radio} radio
   * @param {Timeline} timeline
   * @param {() => void} onChange
   */
  constructor(radio, timeline, onChange) {
    this.#radio = radio;
    this.#timeline = timeline;
    this.#onChange = onChange;
    byId("box-close").onclick = () => this.discard();
    byId("box-zoom").onclick = () => this.#zoom();
    for (const type of ["sigmf", "wav"])
      byId(`box-${type}`).onclick = () => this.#download(type).catch((error) => tell(error.message));
  }

  /**
   * One without a width gets that of the passband.
   * @param {Point} a
   * @param {Point} b The opposite corner.
   * @param {number} pixelHz
   */
  set(a, b, pixelHz) {
    const { receiver, listener, rows } = this.#radio;
    const [[bottom, top] = [], [lowEdge, highEdge]] = [receiver?.covers, listener.tuning.passband];
    const drawn = Math.abs(clamp(a.frequency, bottom, top) - clamp(b.frequency, bottom, top));
    const width = drawn < LEAST_PIXELS * pixelHz ? Math.min(highEdge - lowEdge, top - bottom) : drawn;
    const middle = (clamp(a.frequency, bottom, top) + clamp(b.frequency, bottom, top)) / 2;
    const [low, { now }] = [clamp(middle - width / 2, bottom, top - width), this.#timeline.held];
    const start = Math.min(a.utc, b.utc, now - SHORTEST_SECONDS);
    const end = clamp(Math.max(a.utc, b.utc), start + SHORTEST_SECONDS, now);
    [this.bounds, this.#generation] = [{ low, high: low + width, start, end }, rows.generation];
    this.#onChange();
  }

  discard() {
    this.bounds = undefined;
    this.#onChange();
  }

  /** The history moves on under it, and it ends with its rows. */
  draw() {
    if (this.#generation !== this.#radio.rows.generation) this.bounds = undefined;
    byId("box").hidden = !this.bounds;
    if (!this.bounds) return;
    const { low, high, start, end } = this.bounds;
    const held = end - this.#timeline.held.firstFrom(start);
    const why = [
      !this.#radio.session.downloads && "saving is for members",
      held <= 0 && "too old to save",
      held > LONGEST_DOWNLOAD && "over an hour is too long to save",
    ].find(Boolean);
    const note = why ? `, ${why}` : held < end - start - 0.05 ? `, of which ${lengthOf(held)} can be saved` : "";
    setText("box-text", `${withUnit(high - low)} × ${lengthOf(end - start)}${note}`);
    for (const type of ["sigmf", "wav"]) byId(`box-${type}`).hidden = Boolean(why);
  }

  #zoom() {
    if (!this.bounds) return;
    const { low, high, start, end } = this.bounds;
    this.#radio.viewport.put(low, 0, high - low);
    this.#timeline.show(start, end);
    this.discard();
  }

  /** @param {string} type */
  async #download(type) {
    if (!this.bounds) return;
    const { low, high, end } = this.bounds;
    const start = this.#timeline.held.firstFrom(this.bounds.start);
    const href = `api/download?${queryOf({
      ...this.#radio.seat([]),
      frequency: Math.round((low + high) / 2),
      sample_rate: Math.max(1, Math.ceil(((high - low) * RATE_PER_HERTZ) / RATE_STEP)) * RATE_STEP,
      start: isoTime(start),
      duration: `${(end - start).toFixed(3)}s`,
      type,
    })}`;
    await save(href);
  }
}

/**
 * The browser streams a link to disk, but would not show why it was refused. So this asks first.
 * @param {string} href
 * @param {string} name By default the server's.
 */
export async function save(href, name = "") {
  await (await get(href)).body?.cancel();
  element("a", { href, download: name }).click();
}
