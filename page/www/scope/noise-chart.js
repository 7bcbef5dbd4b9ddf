// Draws the noise floor. A second period is laid over the first, from start to start.

import { blankCanvas } from "../dom.js";
import { clamp, isoTime, niceStep, signed } from "../units.js";
import { dayOf, timeTicks } from "./ticks.js";

/** @typedef {{ start: string, median: number, levels: (number | null)[] }} Period */
/** @typedef {{ unit: string, interval: number, periods: Period[] }} Noise As /api/noise gives it. */

export const COLOURS = ["#5fd4d0", "#ffb84d"];
const [LEFT, TOP, RIGHT, BOTTOM] = [42, 24, 8, 22];
const [GRID, INK] = ["#ffffff14", "#8b97a6"];
/** A steady floor would otherwise look restless. */
const LEAST_RANGE_DB = 6;

/**
 * @param {Noise | undefined} noise
 * @param {number} [pointer] From the left edge.
 */
export function drawNoise(noise, pointer) {
  const { pen, width, height } = blankCanvas("noise-chart");
  if (!noise || !width) return;
  const { periods, interval, unit } = noise;
  const [starts, count] = [periods.map(({ start }) => Date.parse(start) / 1000), periods[0].levels.length];
  const known = periods.flatMap(({ levels }) => levels).filter((level) => level !== null);
  const [least, most] = [Math.min(...known), Math.max(...known)];
  const margin = Math.max(0.08 * (most - least), (LEAST_RANGE_DB - (most - least)) / 2);
  const [bottom, top, across, down] = [least - margin, most + margin, width - LEFT - RIGHT, height - TOP - BOTTOM];
  const xOf = (/** @type {number} */ lines) => LEFT + (lines / count) * across;
  const yOf = (/** @type {number} */ level) => TOP + ((top - level) / (top - bottom)) * down;
  /** @type {(line: number[], text: string, place: number[]) => void} */
  const gridLine = ([x, y, right, under], text, [textX, textY]) => {
    pen.fillStyle = GRID;
    pen.fillRect(Math.round(x), Math.round(y), right, under);
    pen.fillStyle = INK;
    pen.fillText(text, textX, textY);
  };

  pen.textAlign = "right";
  const step = Math.max(1, niceStep((30 * (top - bottom)) / down));
  for (let level = Math.ceil(bottom / step) * step; level <= top; level += step)
    gridLine([LEFT, yOf(level), across, 1], signed(level), [LEFT - 6, yOf(level)]);
  pen.textAlign = "center";
  for (const { utc, text } of timeTicks(starts[0], starts[0] + count * interval, (60 * count * interval) / across)) {
    const x = xOf((utc - starts[0]) / interval);
    gridLine([x, TOP, 1, down], x < width - 24 ? text : "", [x, height - BOTTOM / 2]);
  }

  Object.assign(pen, { lineWidth: 1.5, lineCap: "round", lineJoin: "round" });
  for (const [n, { levels }] of [...periods.entries()].reverse()) {
    const curve = new Path2D();
    levels.forEach((level, line) => {
      if (level === null) return;
      // A point between two gaps is a short dash.
      if ((levels[line - 1] ?? null) === null) curve.moveTo(xOf(line) - 0.5, yOf(level));
      curve.lineTo(xOf(line + 0.5), yOf(level));
    });
    pen.strokeStyle = COLOURS[n];
    pen.stroke(curve);
  }

  Object.assign(pen, { textAlign: "left", fillStyle: INK });
  if (pointer === undefined) return pen.fillText(unit, 4, TOP / 2);
  const line = clamp(Math.floor(((pointer - LEFT) / across) * count), 0, count - 1);
  pen.fillRect(Math.round(xOf(line + 0.5)), TOP, 1, down);
  periods.reduce((x, { levels: { [line]: level } }, n) => {
    const utc = starts[n] + line * interval;
    const text = `${dayOf(utc)} ${isoTime(utc).slice(11, 16)}: ${level === null ? "nothing" : signed(level, 1)}`;
    pen.fillStyle = COLOURS[n];
    pen.fillText(text, x, TOP / 2);
    return x + pen.measureText(text).width + 16;
  }, 4);
}
