// The trace, its grid, and the frequency axis under it.

import { blankCanvas } from "../dom.js";
import { FLAGS } from "../radio/frames.js";
import { clamp, kilohertz, niceStep, signed } from "../units.js";

/** @import { Row } from "./rows.js" */
/** @import { Viewport } from "./viewport.js" */
/** @typedef {{ pen: CanvasRenderingContext2D, width: number, height: number }} Area */

const AXIS_HEIGHT = 24;
const [UNDER_FLOOR_DB, OVER_TOP_DB] = [8, 16];
const [GRID, INK] = ["#ffffff10", "#8b97a6"];

export class Spectrum {
  /** @type {Row | undefined} */
  #row;
  /** Levels that rise at once and sink gently. */
  #trace = new Float32Array();

  /**
   * @param {Row | undefined} row
   * @param {Viewport} viewport
   * @param {number} tuned
   */
  draw(row, viewport, tuned) {
    const { pen, width, height } = blankCanvas("spectrum");
    const plot = { pen, width, height: height - AXIS_HEIGHT };
    if (row?.bytes.length) {
      this.#follow(row);
      this.#drawTrace(plot, row, viewport);
    }
    drawAxis(plot, viewport);
    const x = viewport.placeOf(tuned) * width;
    pen.fillStyle = "#ffb84d";
    pen.fillRect(x - 0.5, 0, 1, plot.height);
    pen.fill(new Path2D(`M${x} ${plot.height}l5 7h-10z`));
  }

  /** @param {Row} row */
  #follow(row) {
    const before = this.#row;
    if (row === before) return;
    const continues = before?.low === row.low && before.span === row.span && before.bytes.length === row.bytes.length;
    this.#trace = Float32Array.from(row.bytes, (byte, n) => {
      const level = byte * row.scale;
      return continues && level < this.#trace[n] + 3 ? this.#trace[n] + (level - this.#trace[n]) * 0.35 : level;
    });
    this.#row = row;
  }

  /**
   * @param {Area} plot
   * @param {Row} row
   * @param {Viewport} viewport
   */
  #drawTrace({ pen, width, height }, row, viewport) {
    const [bottom, top] = [row.floor - UNDER_FLOOR_DB, row.top + OVER_TOP_DB];
    const yOf = (/** @type {number} */ level) => height * clamp((top - level) / (top - bottom), 0, 1);
    const [left, right] = [row.low, row.low + row.span].map((edge) => viewport.placeOf(edge) * width);
    const line = new Path2D();
    this.#trace.forEach((level, n) => line.lineTo(left + ((n + 0.5) / row.bytes.length) * (right - left), yOf(level)));
    const area = new Path2D(line);
    area.lineTo(right, height);
    area.lineTo(left, height);
    const glow = pen.createLinearGradient(0, 0, 0, height);
    glow.addColorStop(0, "#7fe8dcb0");
    glow.addColorStop(1, "#164e8a50");
    Object.assign(pen, { fillStyle: glow, strokeStyle: "#74dcd8", lineWidth: 1, lineJoin: "bevel", textAlign: "left" });
    pen.fill(area);
    pen.stroke(line);

    const step = niceStep((26 * (top - bottom)) / Math.max(height, 26));
    let unit = row.flags & FLAGS.dBm ? " dBm" : " dBFS";
    for (let level = Math.floor(top / step) * step; level > row.floor + 4; level -= step) {
      const y = Math.round(yOf(level));
      if (y < 16) continue;
      pen.fillStyle = GRID;
      pen.fillRect(0, y, width, 1);
      pen.fillStyle = INK;
      pen.fillText(signed(level) + unit, 8, y - 7);
      unit = "";
    }
  }
}

/**
 * @param {Area} plot
 * @param {Viewport} viewport
 */
function drawAxis({ pen, width, height }, viewport) {
  pen.fillStyle = "#12161c";
  pen.fillRect(0, height, width, AXIS_HEIGHT);
  pen.textAlign = "center";
  const step = niceStep((72 * viewport.span) / Math.max(width, 72));
  const decimals = clamp(3 - Math.floor(Math.log10(step)), 0, 3);
  const ticks = String(step).startsWith("2") ? 4 : 5;
  for (let n = Math.ceil((viewport.low / step) * ticks); (n * step) / ticks < viewport.low + viewport.span; n++) {
    const frequency = (n * step) / ticks;
    const x = Math.round(viewport.placeOf(frequency) * width);
    pen.fillStyle = "#566170";
    pen.fillRect(x, height, 1, n % ticks ? 3 : 6);
    if (n % ticks) continue;
    pen.fillStyle = GRID;
    pen.fillRect(x, 0, 1, height);
    pen.fillStyle = "#c3ccd7";
    if (x > 24 && x < width - 24) pen.fillText(kilohertz(frequency, decimals), x, height + 15);
  }
}
