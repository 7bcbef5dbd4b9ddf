// What is drawn over the waterfall: the time axis, the playhead, the box, and where a click would tune.

import { blankCanvas } from "../dom.js";
import { timeOfDay } from "../units.js";

/** @import { Radio } from "../radio/radio.js" */
/** @import { Box } from "./box.js" */
/** @import { Waterfall } from "./waterfall.js" */

const TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600];
const LEAST_TICK_PIXELS = 70;
const [AMBER, TEAL] = ["#ffb84d", "#8ff0ec"];

/**
 * @param {Radio} radio
 * @param {Waterfall} waterfall
 * @param {Box} box
 * @param {number | undefined} aimedAt A frequency.
 */
export function drawMarks({ listener, viewport, rows }, waterfall, { bounds }, aimedAt) {
  const { pen, width, height } = blankCanvas("marks");
  if (!rows.now) return;
  const xOf = (/** @type {number} */ frequency) => viewport.placeOf(frequency) * width;
  const edgesAt = (/** @type {number} */ frequency) => listener.tuning.passband.map((edge) => xOf(frequency + edge));
  const tag = (/** @type {number} */ utc, /** @type {string} */ paper, /** @type {string} */ ink) => {
    const y = Math.round(waterfall.yOf(utc));
    pen.fillStyle = paper;
    pen.beginPath();
    pen.roundRect(10, y - 8, 58, 17, 4);
    pen.fill();
    pen.fillStyle = ink;
    pen.fillText(timeOfDay(utc), 39, y + 1);
    pen.fillRect(0, y, 6, 1);
  };

  pen.textAlign = "center";
  const bottom = Math.max(waterfall.timeAt(height), rows.since ?? 0);
  const step = TIME_STEPS.find((seconds) => waterfall.yOf(waterfall.timeAt(0) - seconds) >= LEAST_TICK_PIXELS) ?? 3600;
  for (let utc = Math.floor(rows.now / step) * step; utc > bottom; utc -= step) {
    const isCovered = !listener.isLive && Math.abs(waterfall.yOf(utc) - waterfall.yOf(listener.playhead)) < 18;
    if (!isCovered) tag(utc, "#05080db0", "#c3ccd7");
  }

  if (aimedAt !== undefined) {
    const [left, right] = edgesAt(aimedAt);
    pen.fillStyle = "#ffffff1c";
    pen.fillRect(left, 0, right - left, height);
  }
  if (!listener.isLive) {
    const [left, right] = edgesAt(listener.tuning.frequency);
    const y = Math.round(waterfall.yOf(listener.playhead));
    pen.fillStyle = `${AMBER}90`;
    pen.fillRect(0, y, width, 1);
    for (const x of [left - 1, right]) pen.fillRect(Math.round(x), 0, 1, y);
    pen.fillStyle = AMBER;
    pen.fill(new Path2D(`M${left - 1} ${y + 0.5}l-9 -6v12zM${right + 1} ${y + 0.5}l9 -6v12z`));
    tag(listener.playhead, AMBER, "#1c1303");
  }
  if (bounds) {
    const [x, y] = [Math.round(xOf(bounds.low)), Math.round(waterfall.yOf(bounds.end))];
    const outline = new Path2D();
    outline.rect(x, y, Math.round(xOf(bounds.high)) - x, Math.round(waterfall.yOf(bounds.start)) - y);
    Object.assign(pen, { fillStyle: `${TEAL}20`, strokeStyle: TEAL, lineWidth: 2 });
    pen.fill(outline);
    pen.stroke(outline);
  }
}
