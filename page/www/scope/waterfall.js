// Paints rows, the newest at the top. Each is a whole number of the screen's pixels high, so that nothing shimmers.

import { byId, penOf } from "../dom.js";
import { FLAGS } from "../radio/frames.js";
import { clamp } from "../units.js";
import { MOST_ROWS } from "./rows.js";

/** @import { Row, Rows } from "./rows.js" */
/** @import { Viewport } from "./viewport.js" */

const MOST_PIXELS = 1920;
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
const PALETTE = Uint32Array.from({ length: 256 }, (_, n) => {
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
  #painted = { shape: "", newest: 0 };
  #rows;
  #viewport;

  /**
   * @param {Rows} rows
   * @param {Viewport} viewport
   */
  constructor(rows, viewport) {
    this.#rows = rows;
    this.#viewport = viewport;
  }

  /** Its size: pixels in a row, rows, and the height of one in CSS pixels. */
  get size() {
    const { clientWidth, clientHeight } = byId("lower");
    const rowHeight = Math.max(1, Math.ceil((clientHeight * devicePixelRatio) / MOST_ROWS)) / devicePixelRatio;
    const pixels = clamp(Math.round(clientWidth * devicePixelRatio), 16, MOST_PIXELS);
    return { pixels, rows: Math.max(1, Math.ceil(clientHeight / rowHeight)), rowHeight };
  }

  /** @param {number} y CSS pixels from the top. */
  timeAt(y) {
    return (this.#rows.now ?? 0) - (y / this.size.rowHeight) * this.#rows.interval;
  }

  /** @param {number} utc */
  yOf(utc) {
    return (((this.#rows.now ?? 0) - utc) / this.#rows.interval) * this.size.rowHeight;
  }

  draw() {
    const { pixels, rows, rowHeight } = this.size;
    const newest = this.#rows.newest?.index ?? -1;
    const shape = [pixels, rows, rowHeight, this.#viewport.low, this.#viewport.span, this.#rows.interval].join();
    const scrolled = newest - this.#painted.newest;
    if (shape !== this.#painted.shape || scrolled < 0 || Math.max(scrolled, this.#rows.fresh.size) > rows / 4) {
      Object.assign(this.#canvas, { width: pixels, height: rows }).style.height = `${rows * rowHeight}px`;
      this.#paint(newest, 0, rows);
    } else {
      if (scrolled > 0) this.#pen.drawImage(this.#canvas, 0, scrolled);
      if (scrolled > 0) this.#paint(newest, 0, scrolled);
      const lines = Array.from(this.#rows.fresh, (index) => newest - index);
      for (const line of lines) if (scrolled <= line && line < rows) this.#paint(newest, line, 1);
    }
    this.#rows.fresh.clear();
    this.#painted = { shape, newest };
  }

  /**
   * @param {number} newest
   * @param {number} firstLine
   * @param {number} lines
   */
  #paint(newest, firstLine, lines) {
    const image = new ImageData(this.#canvas.width, lines);
    for (let n = 0; n < lines; n++) {
      const line = new Uint32Array(image.data.buffer, 4 * n * image.width, image.width).fill(EMPTY);
      const index = newest - firstLine - n;
      const row = this.#rows.get(index);
      if (row) this.#colour(line, row);
      if (row ? row.flags & FLAGS.gap : this.#rows.isMissing(index)) {
        for (let x = 0; x < line.length; x++) line[x] = (x + index) % 12 < 3 ? GAP_STRIPE : GAP;
      } else if (row && row.flags & FLAGS.overload) {
        const margin = Math.ceil(8 * devicePixelRatio);
        line.fill(OVERLOAD, 0, margin).fill(OVERLOAD, -margin);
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
