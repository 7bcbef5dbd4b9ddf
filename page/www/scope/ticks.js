// Round times for an axis, from fractions of a second to months. All are in UTC.

import { isoTime } from "../units.js";
import { DAY, HOUR } from "./timeline.js";

const STEPS = [
  1,
  2,
  5,
  10,
  15,
  30,
  60,
  120,
  300,
  600,
  900,
  1800,
  ...[1, 2, 3, 6, 12, 24, 48, 168].map((n) => n * HOUR),
];
const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
/** 1970 began on a Thursday, and weeks are to begin on Mondays. */
const FIRST_MONDAY = 4 * DAY;

/** @type {(utc: number) => string} Such as "2 Jan". */
export function dayOf(utc) {
  const date = new Date(utc * 1000);
  return `${date.getUTCDate()} ${MONTHS[date.getUTCMonth()]}`;
}

/** @type {(utc: number) => string} Such as "2 Jan 2026". */
export const dateOf = (utc) => `${dayOf(utc)} ${new Date(utc * 1000).getUTCFullYear()}`;

/**
 * A tick at midnight bears the date.
 * @param {number} start
 * @param {number} end
 * @param {number} least Seconds between two.
 * @returns {{ utc: number, text: string, isDate: boolean }[]}
 */
export function timeTicks(start, end, least) {
  const ticks = [];
  const step = STEPS.find((seconds) => seconds >= least);
  if (step) {
    for (let utc = Math.ceil((start - FIRST_MONDAY) / step) * step + FIRST_MONDAY; utc <= end; utc += step) {
      const isDate = utc % DAY === 0;
      ticks.push({ utc, isDate, text: isDate ? dayOf(utc) : isoTime(utc).slice(11, step < 60 ? 19 : 16) });
    }
    return ticks;
  }
  const months = [1, 2, 3, 6].find((count) => 30 * DAY * count >= least) ?? 12 * Math.ceil(least / (365 * DAY));
  const year = new Date(start * 1000).getUTCFullYear();
  for (let month = 0, utc; (utc = Date.UTC(year, month) / 1000) <= end; month += months) {
    if (utc >= start) ticks.push({ utc, isDate: true, text: dateOf(utc).slice(2) });
  }
  return ticks;
}
