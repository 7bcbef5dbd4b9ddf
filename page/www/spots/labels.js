// Spots on the waterfall, each beside its transmission.

import { byId, element } from "../dom.js";
import { SpotFeed } from "./feed.js";
import { slotSeconds } from "./replay.js";

/** @import { Radio } from "../radio/radio.js" */
/** @import { Timeline } from "../scope/timeline.js" */
/** @import { Spot } from "./feed.js" */

const [HEIGHT, LETTER_WIDTH, PADDING] = [17, 7.5, 14];

export class SpotLabels {
  /** The slowest waterfall shows 20 minutes, and a slot may have begun half an hour before that. */
  feed = new SpotFeed({ since: "50min" });
  /** What they were placed for, and the time at the top then. */
  #placed = { shape: "", utc: 0 };
  /** @type {Map<number, HTMLElement>} By the spot's id. */
  #labels = new Map();
  #radio;
  #timeline;
  #onChoose;

  /**
   * @param {Radio} radio
   * @param {Timeline} timeline
   * @param {(spot: Spot) => void} onChoose
   */
  constructor(radio, timeline, onChoose) {
    this.#radio = radio;
    this.#timeline = timeline;
    this.#onChoose = onChoose;
  }

  draw() {
    const { viewport, rows, receiver } = this.#radio;
    if (!rows.now) return;
    const { clientWidth, clientHeight } = byId("lower");
    const newest = Math.max(...this.feed.spots.map(({ id }) => id));
    const shape = [
      newest,
      viewport.low,
      viewport.span,
      this.#timeline.interval,
      this.#timeline.followsPresent || this.#timeline.top,
      receiver?.source,
      clientWidth,
      clientHeight,
    ].join();
    if (shape !== this.#placed.shape) {
      this.#place(clientWidth, clientHeight);
      this.#placed = { shape, utc: this.#timeline.top };
    }
    byId("spot-labels").style.top = `${Math.round(this.#timeline.yOf(this.#placed.utc))}px`;
  }

  /**
   * The strongest come first. Where more crowd together than fit, the others appear on zooming in.
   * @param {number} width
   * @param {number} height
   */
  #place(width, height) {
    /** @type {{ left: number, right: number, top: number }[]} */
    const taken = [];
    const labels = new Map();
    for (const spot of this.feed.spots) {
      const left = this.#radio.viewport.placeOf(spot.frequency) * width;
      if (!spot.call || spot.source !== this.#radio.receiver?.source || left < 0 || left > width) continue;
      const right = left + spot.call.length * LETTER_WIDTH + PADDING;
      const [end, start] = [0.85 * slotSeconds(this.#radio, spot), 0].map((after) =>
        this.#timeline.yOf(spot.utc + after),
      );
      const isTaken = (/** @type {number} */ top) =>
        taken.some((other) => other.left < right && left < other.right && Math.abs(other.top - top) < HEIGHT - 0.5);
      let top = end;
      while (top < Math.min(start, height) && isTaken(top)) top += HEIGHT;
      if (top >= Math.min(start, height) || start - end < HEIGHT / 4) continue;
      taken.push({ left, right, top });
      const title = `${spot.message}, ${spot.snr} dB. Click to hear it`;
      const label =
        this.#labels.get(spot.id) ?? element("button", { title, onclick: () => this.#onChoose(spot) }, spot.call);
      Object.assign(label.style, { left: `${left}px`, top: `${top}px` });
      if (!label.isConnected) byId("spot-labels").append(label);
      labels.set(spot.id, label);
    }
    for (const [id, label] of this.#labels) if (!labels.has(id)) label.remove();
    this.#labels = labels;
  }
}
