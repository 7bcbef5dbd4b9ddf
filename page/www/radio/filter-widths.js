// The widths that the keys step through, so that narrowing and widening again leads back to the same filter.

import { MODES } from "./modes.js";

/** In hertz. Every mode's default is among them. */
const WIDTHS = [
  50, 100, 150, 200, 300, 400, 500, 600, 800, 1000, 1200, 1500, 1800, 2100, 2400, 2800, 3200, 3600, 4200, 4800, 6000,
  7500, 9000, 12_000, 16_000, 20_000, 25_000, 30_000, 40_000, 60_000, 100_000, 130_000, 160_000, 200_000, 240_000,
];

/**
 * The next wider or narrower passband around the same middle, or the same one if the mode has no room for it. A
 * sideband that starts where it usually does keeps that edge instead.
 * @param {{ mode: string, passband: number[] }} tuning
 * @param {boolean} isWider
 */
export function nextPassband({ mode, passband }, isWider) {
  const [[low, high], { passband: usual, limits }] = [passband, MODES[mode]];
  const width = isWider ? WIDTHS.find((it) => it > high - low) : WIDTHS.findLast((it) => it < high - low);
  if (!width) return passband;
  let start = (low + high - width) / 2;
  if (low > 0 && low === usual[0]) start = low;
  if (high < 0 && high === usual[1]) start = high - width;
  return limits[0] <= start && start + width <= limits[1] ? [start, start + width] : passband;
}
