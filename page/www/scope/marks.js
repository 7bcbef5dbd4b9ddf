// What is drawn over the waterfall: the time axis, what can be heard, the playhead, the box, and where a click would tune.

import { blankCanvas } from "../dom.js";
import { timeOfDay } from "../units.js";
import { timeTicks } from "./ticks.js";

/** @import { Radio } from "../radio/radio.js" */
/** @import { Scope } from "./scope.js" */
/** @typedef {ReturnType<typeof blankCanvas>} Area */

const LEAST_TICK_PIXELS = 44;
const [AMBER, TEAL, GREEN, PAPER] = ["#ffb84d", "#8ff0ec", "#5fdc8b", "#05080dc0"];
/** The right edge of the time axis. */
const AXIS_PIXELS = 72;

/**
 * @param {Radio} radio
 * @param {Scope} scope
 * @param {number | undefined} aimedAt A frequency.
 */
export function drawMarks({ listener, viewport }, scope, aimedAt) {
  const area = blankCanvas("marks");
  const [{ pen, width, height }, { timeline, box }] = [area, scope];
  if (!timeline.top) return;
  const xOf = (/** @type {number} */ frequency) => viewport.placeOf(frequency) * width;
  const yOf = (/** @type {number} */ utc) => Math.round(timeline.yOf(utc));
  const edgesAt = (/** @type {number} */ frequency) => listener.tuning.passband.map((edge) => xOf(frequency + edge));

  pen.textAlign = "center";
  const least = timeline.top - timeline.timeAt(LEAST_TICK_PIXELS);
  const first = Math.max(
    timeline.bottom,
    timeline.hasOverview ? 0 : (scope.waterfall.lists[0].all[0]?.utc ?? Infinity),
  );
  for (const { utc, text, isDate } of timeTicks(Math.min(first, timeline.top), timeline.top, least)) {
    const isCovered = !listener.isLive && Math.abs(yOf(utc) - yOf(listener.playhead)) < 18;
    if (!isCovered) tag(pen, yOf(utc), text, PAPER, isDate ? "#ffffff" : "#c3ccd7");
  }
  drawHeld(area, scope);

  if (aimedAt !== undefined) {
    const [left, right] = edgesAt(aimedAt);
    pen.fillStyle = "#ffffff1c";
    pen.fillRect(left, 0, right - left, height);
  }
  if (!listener.isLive) {
    const [[left, right], y] = [edgesAt(listener.tuning.frequency), yOf(listener.playhead)];
    pen.fillStyle = `${AMBER}90`;
    pen.fillRect(0, y, width, 1);
    for (const x of [left - 1, right]) pen.fillRect(Math.round(x), 0, 1, Math.min(y, height));
    pen.fillStyle = AMBER;
    pen.fill(new Path2D(`M${left - 1} ${y + 0.5}l-9 -6v12zM${right + 1} ${y + 0.5}l9 -6v12z`));
    tag(pen, y, timeOfDay(listener.playhead), AMBER, "#1c1303");
  }
  if (box.bounds) {
    const [x, y] = [Math.round(xOf(box.bounds.low)), yOf(box.bounds.end)];
    const outline = new Path2D();
    outline.rect(x, y, Math.round(xOf(box.bounds.high)) - x, yOf(box.bounds.start) - y);
    Object.assign(pen, { fillStyle: `${TEAL}20`, strokeStyle: TEAL, lineWidth: 2 });
    pen.fill(outline);
    pen.stroke(outline);
  }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {number} y
 * @param {string} text
 * @param {string} paper
 * @param {string} ink
 */
function tag(pen, y, text, paper, ink) {
  label(pen, [10, y < 0 ? y : Math.max(y, 8), AXIS_PIXELS - 14], text, paper, ink);
  pen.fillRect(0, y, 8, 1);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {number[]} place Its left edge, its middle from the top, and its width.
 * @param {string} text
 * @param {string} paper
 * @param {string} ink
 */
function label(pen, [x, y, width], text, paper, ink) {
  pen.fillStyle = paper;
  pen.beginPath();
  pen.roundRect(x, y - 8, width, 17, 4);
  pen.fill();
  pen.fillStyle = ink;
  pen.fillText(text, x + width / 2, y + 1);
}

/**
 * A bar beside all that can be heard, and a line across where that ends, once anything older is on the screen.
 * @param {Area} area
 * @param {Scope} scope
 */
function drawHeld({ pen, width, height }, { timeline, waterfall }) {
  const { stretches } = timeline.held;
  const oldest = stretches[0]?.[0];
  const hasOlder =
    oldest && waterfall.lists.some((list) => list.all[0]?.utc < oldest - 2 * Math.max(timeline.interval, 1));
  if (!hasOlder && !(oldest && timeline.hasOverview)) return;
  pen.fillStyle = GREEN;
  for (const [start, end] of stretches) {
    const [top, bottom] = [Math.max(timeline.yOf(end), 0), Math.min(timeline.yOf(start), height)];
    if (top <= bottom) pen.fillRect(0, top, 3, Math.max(bottom - top, 2));
  }
  const y = Math.round(timeline.yOf(oldest));
  if (!hasOlder || y < 0 || y > height) return;
  for (let x = 0; x < width; x += 10) pen.fillRect(x, y, 6, 1);
  const text = "Too old to hear below this line";
  label(pen, [AXIS_PIXELS + 4, y + 12, pen.measureText(text).width + 16], text, PAPER, GREEN);
}
