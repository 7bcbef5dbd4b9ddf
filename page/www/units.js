// Numbers as people read and type them. Frequencies are in hertz, and times in seconds since 1970.

const THIN_SPACE = "\u202f";
/** @type {Record<string, number>} */
const PREFIXES = { "": 1, k: 1e3, m: 1e6, g: 1e9 };
/** A reading under this is taken only where no other will do. */
const LONG_WAVE_HZ = 100e3;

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
 * What the digits can mean, the likeliest first.
 * @param {string} digits With points and commas, of which at most the last is a decimal one.
 * @param {string} prefix Of the unit.
 */
function readings(digits, prefix) {
  const [parts, marks] = [digits.split(/[.,]/), digits.replace(/[^.,]/g, "")];
  const withPointAfter = (/** @type {number} */ n) =>
    Number(`${parts.slice(0, n).join("")}.${parts.slice(n).join("")}`);
  const [decimal, grouped] = [withPointAfter(Math.max(parts.length - 1, 1)), withPointAfter(parts.length)];
  if (parts.slice(1, -1).some((group) => group.length !== 3)) return [];
  const isUniform = new Set(marks).size === 1;
  // A transceiver's display, such as 7.074.00, has a mark after the megahertz and another after the kilohertz.
  if (marks.length > 1 && isUniform && prefix === "m") return [withPointAfter(1)];
  if (!isUniform || !/^-?[1-9]\d{0,2}([.,]\d{3})+$/.test(digits)) return [decimal];
  return marks.length > 1 || (marks === "," && prefix === "k") ? [grouped, decimal] : [decimal, grouped];
}

/**
 * Takes the reading that lies on a receiver. For a bare number that includes its unit, or else it is a short wave.
 * @param {string} typed Such as "7074", "7,074 kHz", "7.074.00", "7,074.5" or "7.074 MHz".
 * @param {(hertz: number) => boolean} isCovered
 * @returns {number | undefined}
 */
export function parseFrequency(typed, isCovered) {
  const [, digits, prefix, hz] = /^(-?[\d.,]+)([kmg]?)(hz)?$/.exec(typed.replace(/\s/g, "").toLowerCase()) ?? [];
  const numbers = digits ? readings(digits, prefix).filter(Number.isFinite) : [];
  if (numbers.length === 0) return undefined;
  const units = prefix || hz ? [PREFIXES[prefix]] : [1e3, 1e6, 1];
  const meanings = numbers.flatMap((number) => units.map((unit) => Math.round(number * unit)));
  const [first] = numbers;
  const onTheAir = meanings.find((hertz) => hertz >= LONG_WAVE_HZ) ?? meanings[0];
  const likeliest = prefix || hz ? onTheAir : Math.round(first * (first < 60 ? 1e6 : first < 1e6 ? 1e3 : 1));
  // A receiver that starts at 0 Hz covers every reading, and 7.074 on it still means the short wave.
  return [likeliest, ...meanings].find(isCovered) ?? likeliest;
}
