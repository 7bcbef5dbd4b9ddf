// Fetches the overview's rows for whatever is on the screen, one request at a time.

import { frames } from "../radio/frames.js";
import { codeOf } from "../radio/refusals.js";
import { get, isSameReceiver } from "../radio/status.js";
import { isoTime, queryOf } from "../units.js";
import { NOTHING, RowList, contrastOf, levelsOf } from "./rows.js";

/** @import { Radio } from "../radio/radio.js" */
/** @import { Contrast, Levels } from "./rows.js" */
/** @import { Timeline } from "./timeline.js" */

const FINEST_SECONDS = 5;
/** A drag would otherwise keep the server busy. */
const BETWEEN_REQUESTS_MS = 120;
/** For the newest line, which grows, and after a failure. */
const AGAIN_MS = 5000;
/** While the screen follows the present, only so many of the newest are fetched again. */
const TAIL_LINES = 3;
const BURST_DB = 10;

/** @type {(error: Error) => string} Why a picture or a chart could not be had. */
export const explainFailure = (error) =>
  codeOf(error) === "not_held" ? "Nothing was recorded in that band at that time." : error.message;

export class Overview {
  rows = new RowList();
  /** @type {"peak" | "mean"} */
  level = "peak";
  /** @type {{ shape: string, start: number, end: number, at: number, contrast?: Contrast }} */
  #loaded = { shape: "", start: 0, end: 0, at: 0 };
  #isAsking = false;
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
  }

  /** The keys for the band on the screen. Any receiver that has had it will do, unless this is not the usual one. */
  get band() {
    const { receiver, coverage, viewport } = this.#radio;
    const isOwn = (/** @type {{ source: string, center: number }} */ { source, center }) =>
      source === receiver?.source && center === receiver.center;
    const usual = coverage.receivers.find(isOwn);
    const [low, high] = [viewport.low, viewport.low + viewport.span].map(Math.round);
    const name = usual && !isSameReceiver(receiver, usual) ? receiver?.name : undefined;
    return { source: receiver?.source, receiver: name, low, high };
  }

  /** Whether the screen has been answered for, and there is nothing on it. */
  get isEmpty() {
    const { top, bottom } = this.#timeline;
    const { start, end, contrast } = this.#loaded;
    const isAnswered = !this.#isAsking && start <= bottom && top <= end && contrast;
    return Boolean(isAnswered) && !this.rows.during(bottom, top).some(({ bytes }) => bytes.length);
  }

  /** To be called whenever anything has changed. */
  update() {
    const [{ rows }, timeline, loaded] = [this.#radio, this.#timeline, this.#loaded];
    if (this.#generation !== rows.generation) this.rows.clear();
    this.#generation = rows.generation;
    const isFromSamples = rows.at(timeline.bottom)?.span === this.#radio.viewport.span;
    const isCovered = timeline.followsPresent && timeline.interval <= 0.1 && isFromSamples;
    if (this.#isAsking || !timeline.hasOverview || !timeline.top || isCovered) return;

    const interval = Math.max(timeline.interval, FINEST_SECONDS);
    const [start, end] = [
      Math.floor(timeline.bottom / interval) * interval,
      Math.ceil(timeline.top / interval) * interval,
    ];
    const keys = { ...this.band, pixels: timeline.size.pixels, interval: `${interval}s`, level: this.level };
    const shape = `${queryOf(keys)} ${rows.generation}`;
    const reach = loaded.end + (timeline.followsPresent ? TAIL_LINES * interval : 0);
    const goesOn = shape === loaded.shape && loaded.start <= start && end <= reach;
    const isGrowing = end > timeline.held.now - interval - 2 * FINEST_SECONDS || !loaded.contrast;
    if (goesOn && !(isGrowing && performance.now() - loaded.at > AGAIN_MS)) return;
    const isTail = goesOn && loaded.contrast && this.rows.all.some(({ bytes }) => bytes.length);
    const from = isTail ? Math.max(start, Math.min(loaded.end, end) - TAIL_LINES * interval) : start;
    this.#loaded = { shape, start, end, at: performance.now(), contrast: isTail ? loaded.contrast : undefined };
    void this.#fetch(queryOf({ ...keys, start: isoTime(from), end: isoTime(end), format: "u8" }), from, end);
  }

  /**
   * @param {string} query
   * @param {number} start
   * @param {number} end
   */
  async #fetch(query, start, end) {
    this.#isAsking = true;
    const [generation, { level }] = [this.#generation, this];
    // An overview that has just been started has no rows yet, and the lamp tells of a daemon that cannot be reached.
    const body = await get(`api/overview?${query}`)
      .then((response) => response.arrayBuffer())
      .catch(() => undefined);
    if (body && generation === this.#generation) {
      const all = Array.from(frames(body), levelsOf);
      for (const row of all) if (row.bytes.every((byte) => byte === NOTHING)) row.bytes = new Uint8Array();
      if (level === "peak") thickenBursts(all);
      // All rows share their contrast, so that a change in the noise can be seen.
      const contrast = (this.#loaded.contrast ??= contrastOf(all, 0.15));
      const reach = this.#loaded.end - this.#loaded.start;
      this.rows.all = [...this.rows.during(start - reach, start - 1), ...this.rows.during(end + 1, end + reach)];
      this.rows.all = this.rows.all.filter(({ utc, interval }) => utc + interval <= start || utc >= end);
      this.rows.fresh = undefined;
      for (const row of all) this.rows.put({ ...row, ...contrast });
    }
    this.#onChange();
    setTimeout(() => {
      this.#isAsking = false;
      this.#onChange();
    }, BETWEEN_REQUESTS_MS);
  }
}

/**
 * What stands out from the lines on both sides is drawn on those too, since one pixel is easily overlooked.
 * @param {Levels[]} rows
 */
function thickenBursts(rows) {
  const before = rows.map(({ bytes }) => bytes.slice());
  for (let n = 1; n + 1 < rows.length; n++) {
    const [under, own, over] = before.slice(n - 1, n + 2);
    // A lower byte is a higher level.
    const steps = -BURST_DB / rows[n].scale;
    for (let x = 0; x < Math.min(under.length, own.length, over.length); x++) {
      if (own[x] + steps < Math.min(under[x], over[x])) rows[n - 1].bytes[x] = rows[n + 1].bytes[x] = own[x];
    }
  }
}
