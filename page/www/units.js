// Numbers as people read and type them. Frequencies are in hertz, and times in seconds since 1970.

const THIN_SPACE = "\u202f";
/** @type {Record<string, number>} */
const PREFIXES = { "": 1, k: 1e3, m: 1e6, g: 1e9 };

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** @type {(value: number, step: number) => number} */
export const roundTo = (value, step) => Math.round(value / step) * step;

/** @type {(value: number, decimals?: number) => string} */
export const signed = (value, decimals = 0) => value.toFixed(decimals).replace("-", "−");

/** @type {(seconds: number) => string} */
export const isoTime = (seconds) => new Date(seconds * 1000).toISOString();

/** @type {(keys: Record<string, unknown>) => string} For a URL, without those that are undefined. */
export const queryOf = (keys) =>
  `${new URLSearchParams(Object.entries(keys).flatMap(([key, value]) => (value === undefined ? [] : [[key, `${value}`]])))}`;

/** @type {(seconds: number) => string} */
export const timeOfDay = (seconds) => isoTime(seconds).slice(11, 19);

/**
 * The first of 1, 2, 5, 10, 20… that is at least `least`.
 * @param {number} least
 */
export function niceStep(least) {
  const decade = 10 ** Math.floor(Math.log10(least));
  return decade * ([1, 2, 5].find((factor) => decade * factor >= least) ?? 10);
}

/**
 * Such as "7 074.00".
 * @param {number} hertz
 * @param {number} decimals
 */
export function kilohertz(hertz, decimals) {
  return signed(hertz / 1000, decimals).replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, THIN_SPACE));
}

/** @type {(hertz: number) => string} To the hertz, but without a last zero. */
export const dialReading = (hertz) => kilohertz(hertz, hertz % 10 ? 3 : 2);

/**
 * Such as "2.8 kHz".
 * @param {number} hertz
 * @param {number} digits Significant ones, at most.
 */
export function withUnit(hertz, digits = 3) {
  const [size, unit] = Math.abs(hertz) >= 1e6 ? [1e6, "MHz"] : Math.abs(hertz) >= 1e3 ? [1e3, "kHz"] : [1, "Hz"];
  return `${Number((hertz / size).toPrecision(digits))} ${unit}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  const whole = Math.round(seconds);
  const [days, hours, minutes] = [whole / 86400, (whole / 3600) % 24, (whole / 60) % 60].map(Math.floor);
  if (days) return `${days} d ${hours} h`;
  if (hours) return `${hours} h ${minutes} min`;
  return minutes ? `${minutes} min ${whole % 60} s` : `${whole} s`;
}

/**
 * A bare number is in whichever of kHz, MHz and Hz puts it on a receiver, or else makes it a short wave.
 * @param {string} typed Such as "7074", "7,074", "7.074.000", "7,074.5" or "7074 kHz".
 * @param {(hertz: number) => boolean} isCovered
 * @returns {number | undefined}
 */
export function parseFrequency(typed, isCovered) {
  const [, digits, prefix, hz] = /^(-?[\d.,]+)([kmg]?)(hz)?$/.exec(typed.replace(/\s/g, "").toLowerCase()) ?? [];
  if (!digits) return undefined;
  // The last mark is the decimal point, unless the same one also groups thousands.
  const parts = digits.split(/[.,]/);
  const marks = digits.replace(/[^.,]/g, "");
  const fraction = marks.length > 0 && marks.indexOf(marks[marks.length - 1]) === marks.length - 1 ? parts.pop() : "";
  const number = Number(`${parts.join("")}.${fraction}`);
  if (!Number.isFinite(number)) return undefined;
  if (prefix || hz) return Math.round(number * PREFIXES[prefix]);
  const unit = [1e3, 1e6, 1].find((unit) => isCovered(number * unit)) ?? (number < 60 ? 1e6 : number < 1e6 ? 1e3 : 1);
  return Math.round(number * unit);
}
