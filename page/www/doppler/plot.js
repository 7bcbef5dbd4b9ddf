// Draws a carrier's day: its spectrum minute by minute, and under that its level.

import { blankCanvas, element, penOf } from "../dom.js";
import { PALETTE } from "../scope/waterfall.js";
import { clamp, niceStep, signed, timeOfDay } from "../units.js";

/**
 * @typedef {object} Day As /api/doppler/plot gives it. A minute that was not recorded is null, and has no spectrum.
 * @property {number} bins
 * @property {number} bin_hz
 * @property {(number | null)[]} shift_hz
 * @property {(number | null)[]} level_dbfs
 * @property {Uint8Array} spectra In dB under full scale.
 */

/** @typedef {{ x: number, y: number, width: number, height: number }} Panel */

export const DAY_MINUTES = 1440;
/** Around the panels, in pixels. */
const [LEFT, RIGHT, TOP, BETWEEN, BOTTOM] = [40, 16, 20, 28, 22];
const LEVEL_SHARE = 0.22;
const LEAST_CONTRAST_DB = 20;
/** The window's own skirts lie further under a carrier than this, and would only blur it. */
const MOST_CONTRAST_DB = 50;
const [TEXT, GRID, GLASS, MISSING, TRACE, POINTER] = [
  "#8b97a6",
  "#ffffff1c",
  "#05080d",
  "#34373e",
  "#5fd4d0",
  "#ffb84d",
];

/** @type {(minute: number) => string} */
export const clockTime = (minute) => (minute < DAY_MINUTES ? timeOfDay(60 * minute).slice(0, 5) : "24:00");

/** @type {(x: number, width: number) => number} For a place on a canvas of this width. */
export const minuteAt = (x, width) =>
  clamp(Math.floor(((x - LEFT) / (width - LEFT - RIGHT)) * DAY_MINUTES), 0, DAY_MINUTES - 1);

/** @type {WeakMap<Day, HTMLCanvasElement>} */
const pictures = new WeakMap();

/**
 * @param {Day | undefined} day
 * @param {number | undefined} pointed A minute.
 */
export function drawDay(day, pointed) {
  const { pen, width, height } = blankCanvas("doppler-plot");
  if (!day) return;
  const room = height - TOP - BETWEEN - BOTTOM;
  const upper = { x: LEFT, y: TOP, width: width - LEFT - RIGHT, height: Math.round(room * (1 - LEVEL_SHARE)) };
  const lower = { ...upper, y: TOP + upper.height + BETWEEN, height: room - upper.height };
  const xOf = (/** @type {number} */ minute) => LEFT + (minute / DAY_MINUTES) * upper.width;

  pen.fillStyle = MISSING;
  pen.fillRect(upper.x, upper.y, upper.width, upper.height);
  pen.fillStyle = GLASS;
  pen.fillRect(lower.x, lower.y, lower.width, lower.height);
  const picture = pictures.get(day) ?? paint(day);
  pictures.set(day, picture);
  pen.imageSmoothingQuality = "high";
  pen.drawImage(picture, upper.x, upper.y, upper.width, upper.height);

  const reach = (day.bins * day.bin_hz) / 2;
  drawScale(pen, upper, [-reach, reach], "Doppler shift, Hz");
  const levels = day.level_dbfs.filter((level) => level !== null);
  const [low, high] = levels.length > 0 ? [Math.min(...levels) - 3, Math.max(...levels) + 3] : [-120, 0];
  const yOf = drawScale(pen, lower, [low, high], "Level, dBFS");
  pen.strokeStyle = TRACE;
  pen.beginPath();
  day.level_dbfs.forEach((level, minute) => {
    if (level === null) return;
    if (typeof day.level_dbfs[minute - 1] !== "number") pen.moveTo(xOf(minute), yOf(level));
    pen.lineTo(xOf(minute + 1), yOf(level));
  });
  pen.stroke();

  const hours = [1, 2, 3, 6].find((hours) => (upper.width * hours) / 24 > 56) ?? 12;
  const drawTime = (/** @type {number} */ minute, /** @type {string} */ colour) => {
    pen.fillStyle = colour;
    for (const panel of [upper, lower]) pen.fillRect(Math.round(xOf(minute)), panel.y, 1, panel.height);
  };
  pen.textAlign = "center";
  for (let minute = 0; minute <= DAY_MINUTES; minute += 60 * hours) {
    drawTime(minute, GRID);
    pen.fillStyle = TEXT;
    pen.fillText(clockTime(minute), xOf(minute), height - BOTTOM / 2);
  }
  if (pointed !== undefined) drawTime(pointed + 0.5, POINTER);
}

/**
 * Returns the height on the canvas for a value.
 * @param {CanvasRenderingContext2D} pen
 * @param {Panel} panel
 * @param {[number, number]} range
 * @param {string} title
 */
function drawScale(pen, { x, y, width, height }, [low, high], title) {
  const yOf = (/** @type {number} */ value) => y + ((high - value) / (high - low)) * height;
  const step = niceStep(((high - low) * 26) / height);
  pen.fillStyle = TEXT;
  pen.textAlign = "left";
  pen.fillText(title, x, y - 10);
  pen.textAlign = "right";
  for (let count = Math.ceil(low / step); count * step <= high; count++) {
    pen.fillStyle = GRID;
    pen.fillRect(x, Math.round(yOf(count * step)), width, 1);
    pen.fillStyle = TEXT;
    pen.fillText(signed(count * step, Math.max(0, -Math.floor(Math.log10(step)))), x - 6, yOf(count * step));
  }
  return yOf;
}

/**
 * A pixel for each minute and bin. Minutes that were not recorded stay clear.
 * @param {Day} day
 */
function paint({ bins, shift_hz, spectra }) {
  const sorted = spectra.slice().sort();
  const brightest = sorted[Math.floor(sorted.length / 2000)];
  const contrast = clamp(sorted[sorted.length >> 1] - brightest, LEAST_CONTRAST_DB, MOST_CONTRAST_DB);
  const image = new ImageData(DAY_MINUTES, bins);
  const pixels = new Uint32Array(image.data.buffer);
  let at = 0;
  shift_hz.forEach((shift, minute) => {
    for (let row = bins - 1; row >= 0 && shift !== null; row--) {
      const brightness = 1 - (spectra[at++] - brightest) / contrast;
      pixels[row * DAY_MINUTES + minute] = PALETTE[clamp(255 * brightness, 0, 255) | 0];
    }
  });
  const canvas = element("canvas", { width: DAY_MINUTES, height: bins });
  penOf(canvas).putImageData(image, 0, 0);
  return canvas;
}
