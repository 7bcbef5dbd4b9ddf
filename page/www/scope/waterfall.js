// Paints each line from the samples' row for its time, or else from the overview's.

import { byId, penOf } from "../dom.js";
import { FLAGS } from "../radio/frames.js";
import { clamp } from "../units.js";

/** @import { Row, RowList } from "./rows.js" */
/** @import { Timeline } from "./timeline.js" */
/** @import { Viewport } from "./viewport.js" */

/** How far under the noise the darkest colour lies. */
const UNDER_FLOOR_DB = 3;
/** Evenly spaced, and ever lighter, so that stronger reads as brighter to every eye. */
const STOPS = [
  [4, 7, 16],
  [13, 30, 68],
  [22, 78, 138],
  [26, 138, 168],
  [70, 192, 160],
  [190, 222, 104],
  [255, 200, 80],
  [255, 236, 190],
  [255, 255, 255],
];

/** @type {(colour: number[]) => number} */
const pack = (colour) => new Uint32Array(Uint8Array.of(...colour, 255).buffer)[0];
export const PALETTE = Uint32Array.from({ length: 256 }, (_, n) => {
  const along = (n / 256) ** 0.85 * (STOPS.length - 1);
  const [from, to] = STOPS.slice(Math.floor(along));
  return pack(from.map((part, channel) => part + (to[channel] - part) * (along % 1)));
});
const [EMPTY, GAP, GAP_STRIPE, OVERLOAD] = [
  [5, 8, 13],
  [34, 36, 42],
  [84, 88, 98],
  [255, 70, 56],
].map(pack);

export class Waterfall {
  #canvas = byId("waterfall", HTMLCanvasElement);
  #pen = penOf(this.#canvas);
  /** What the canvas was last painted for. */
  #painted = { shape: "", top: 0 };
  #lists;
  #viewport;
  #timeline;

  /**
   * @param {RowList} samples
   * @param {RowList} overview
   * @param {Viewport} viewport
   * @param {Timeline} timeline
   */
  constructor(samples, overview, viewport, timeline) {
    this.#lists = [samples, overview];
    this.#viewport = viewport;
    this.#timeline = timeline;
  }

  /** Where rows come from, the better first. */
  get lists() {
    return this.#timeline.showsSamples ? this.#lists : this.#lists.toReversed();
  }

  /** @param {number} utc */
  rowAt(utc) {
    return this.lists.map((list) => list.at(utc)).find(Boolean);
  }

  draw() {
    const { top, interval, size } = this.#timeline;
    const { pixels, lines, lineHeight } = size;
    const shape = [pixels, lines, lineHeight, this.#viewport.low, this.#viewport.span, interval].join();
    const moved = (top - this.#painted.top) / interval;
    const scrolled = Math.round(moved);
    const isNear = Math.abs(scrolled) < lines / 2 && Math.abs(moved - scrolled) < 0.25;
    if (shape === this.#painted.shape && isNear && this.#lists.every(({ fresh }) => fresh)) {
      if (scrolled) this.#pen.drawImage(this.#canvas, 0, scrolled);
      this.#paint(scrolled > 0 ? 0 : lines + scrolled, scrolled > 0 ? scrolled : lines);
      for (const row of this.#lists.flatMap(({ fresh }) => fresh ?? [])) {
        const [first, end] = [row.utc + row.interval, row.utc].map((utc) => Math.round((top - utc) / interval));
        this.#paint(Math.max(first, 0), Math.min(end, lines));
      }
      this.#painted.top += scrolled * interval;
    } else {
      Object.assign(this.#canvas, { width: pixels, height: lines }).style.height = `${lines * lineHeight}px`;
      this.#paint(0, lines);
      this.#painted = { shape, top };
    }
    for (const list of this.#lists) list.fresh = [];
  }

  /**
   * @param {number} firstLine
   * @param {number} endLine
   */
  #paint(firstLine, endLine) {
    if (endLine <= firstLine) return;
    const [image, { top, interval }] = [new ImageData(this.#canvas.width, endLine - firstLine), this.#timeline];
    const [{ low, span }, [better, other]] = [this.#viewport, this.lists];
    for (let n = 0; n < image.height; n++) {
      const line = new Uint32Array(image.data.buffer, 4 * n * image.width, image.width).fill(EMPTY);
      const utc = top - (firstLine + n + 0.5) * interval;
      const [row = other.at(utc), under] = [better.at(utc), other.at(utc)];
      if (!row) continue;
      // A row from a closer zoom leaves room at its sides.
      if (under && under !== row && (row.low > low + 1 || row.low + row.span < low + span - 1))
        this.#colour(line, under);
      this.#colour(line, row);
      const [margin, stripe] = [Math.ceil(8 * devicePixelRatio), Math.floor(utc / interval) % 12];
      if (!row.bytes.length) {
        for (let x = 0; x < line.length; x++) line[x] = (x + stripe) % 12 < 3 ? GAP_STRIPE : GAP;
      } else if (row.flags & (FLAGS.overload | FLAGS.gap)) {
        const colour = row.flags & FLAGS.overload ? OVERLOAD : GAP_STRIPE;
        line.fill(colour, 0, margin).fill(colour, -margin);
      }
    }
    this.#pen.putImageData(image, 0, firstLine);
  }

  /**
   * A row from another zoom is stretched to fit, until the server has computed it anew.
   * @param {Uint32Array} line
   * @param {Row} row
   */
  #colour(line, { low, span, bytes, scale, floor, top }) {
    const darkest = floor - UNDER_FLOOR_DB;
    const shades = 255 / (top - darkest);
    const step = (this.#viewport.span / line.length / span) * bytes.length;
    const first = ((this.#viewport.low - low) / span) * bytes.length + step / 2;
    for (let x = 0; x < line.length; x++) {
      const at = Math.floor(first + x * step);
      if (at >= 0 && at < bytes.length) line[x] = PALETTE[clamp((bytes[at] * scale - darkest) * shades, 0, 255) | 0];
    }
  }
}
