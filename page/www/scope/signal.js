// Finds the signal that was clicked, and knows where each mode's dial belongs for it.

import { roundTo } from "../units.js";
import { NOTHING } from "./rows.js";

/** @import { Tuning } from "../radio/listener.js" */
/** @import { Levels } from "./rows.js" */
/**
 * @typedef {object} Signal All are frequencies.
 * @property {number} peak Its strongest part near the click.
 * @property {number} low
 * @property {number} high
 * @property {number} carrier The peak, unless that is one of two sidebands.
 * @property {number} middle Of its power.
 * @property {number} resolution
 */

const OVER_FLOOR_DB = 6;
/** A signal ends where it has sunk this far under its peak. */
const SKIRT_DB = 30;
/** What lies at the limit of a click's reach must be this much stronger than what lies under it. */
const DISTANCE_DB = 12;
/** Between a voice's harmonics, and between the lines of a tone in FM. */
const [VOICE_GAP_HZ, FM_GAP_HZ] = [400, 1500];
const WIDEST_AM_HZ = 5000;
/** In pixels. One begins with the bin that holds its left edge, so a view shows signals a little high. */
const LEAN = 0.3;
/** Speech begins about this far from its carrier, and stations keep to half kilohertz. */
const [SPEECH_FROM_HZ, STATION_STEP_HZ, NARROWEST_SPEECH_HZ] = [200, 500, 700];

/** @type {{ signal: Signal, dials: Record<string, number> } | undefined} With the dial that each mode was left on. */
let chosen;

/**
 * @param {Levels[]} rows Those that are cut like the last are averaged.
 * @param {number} frequency
 * @param {number} reach In hertz.
 * @returns {Signal | undefined}
 */
export function findSignal(rows, frequency, reach) {
  const last = rows.findLast(({ bytes }) => bytes.length);
  if (!last) return undefined;
  const alike = rows.filter(
    ({ low, span, bytes }) => low === last.low && span === last.span && bytes.length === last.bytes.length,
  );
  const powerOf = (/** @type {number} */ n) =>
    alike.reduce((sum, { bytes, scale }) => sum + 10 ** ((bytes[n] * scale) / 10), 0);
  const levels = Array.from(last.bytes, (_, n) => 10 * Math.log10(powerOf(n)));
  const quietestFirst = levels.filter((_, n) => last.bytes[n] !== NOTHING).sort((a, b) => a - b);
  const noise = quietestFirst[Math.floor(0.15 * quietestFirst.length)] + OVER_FLOOR_DB;
  const resolution = last.span / levels.length;
  const [place, pixels] = [(frequency - last.low) / resolution - 0.5, Math.max(reach / resolution, 1.5)];

  /** @type {(middle: number, within: number, score: (n: number) => number) => number} */
  const best = (middle, within, score) =>
    [...levels.keys()]
      .filter((n) => Math.abs(n - middle) <= within)
      .reduce((a, b) => (a >= 0 && score(a) >= score(b) ? a : b), -1);
  let peak = best(place, pixels, (n) => levels[n] - DISTANCE_DB * ((n - place) / pixels) ** 2);
  if (!(levels[peak] > noise)) return undefined;
  for (const side of [-1, 1]) while (levels[peak + side] > levels[peak]) peak += side;

  const least = Math.max(noise, levels[peak] - SKIRT_DB);
  const endsWithin = (/** @type {number} */ gap) =>
    [-1, 1].map((side) => {
      let end = peak;
      for (let n = peak; Math.abs(n - end) <= 1 + gap / resolution; n += side) if (levels[n] > least) end = n;
      return end;
    });
  const middleOf = (/** @type {number[]} */ [first, end]) => {
    const powers = levels.slice(Math.max(first, 0), end + 1).map((level) => 10 ** ((level - levels[peak]) / 10));
    const [moment, total] = powers.reduce(([moment, total], power, n) => [moment + n * power, total + power], [0, 0]);
    return last.low + (Math.max(first, 0) + moment / total + 0.5 - LEAN) * resolution;
  };
  const strongest = best(peak, WIDEST_AM_HZ / resolution, (n) => levels[n]);
  const mirrored = levels[best(2 * strongest - peak, 2, (n) => levels[n])];
  const carrier = levels[strongest] > levels[peak] + 5 && Math.abs(mirrored - levels[peak]) < 6 ? strongest : peak;
  const [low, high] = endsWithin(VOICE_GAP_HZ).map((n) => last.low + (n + 0.5) * resolution);
  const [exactPeak, exactCarrier] = [peak, carrier].map((n) => middleOf([n - 2, n + 2]));
  return { peak: exactPeak, low, high, carrier: exactCarrier, middle: middleOf(endsWithin(FM_GAP_HZ)), resolution };
}

/** @type {(frequency: number) => Signal} For a click on nothing but noise. */
export const pointAt = (frequency) => ({
  ...{ peak: frequency, low: frequency, high: frequency },
  ...{ carrier: frequency, middle: frequency, resolution: 0 },
});

/**
 * @param {Signal} signal
 * @param {Omit<Tuning, "frequency">} tuning
 */
export function dialFor({ peak, low, high, carrier, middle, resolution }, { mode, passband: [bottom, top] }) {
  const centred = roundTo(peak - (bottom + top) / 2, top - bottom < 1000 ? 1 : mode.endsWith("sb") ? 100 : 10);
  const isSpeech = high - low - 4 * resolution >= NARROWEST_SPEECH_HZ;
  /** @type {Record<string, number>} */
  const dials = {
    usb: isSpeech ? roundTo(low - SPEECH_FROM_HZ, STATION_STEP_HZ) : centred,
    lsb: isSpeech ? roundTo(high + SPEECH_FROM_HZ, STATION_STEP_HZ) : centred,
    am: roundTo(carrier, 10),
    sam: roundTo(carrier, 10),
    fm: roundTo(middle, 100),
    wfm: roundTo(middle, 1000),
  };
  const dial = dials[mode] ?? centred;
  return dial + bottom <= peak && peak <= dial + top ? dial : centred;
}

/** @param {Signal} signal It is kept through changes of mode, for as long as it stays in the passband. */
export function choose(signal) {
  chosen = { signal, dials: {} };
}

/**
 * Where the dial goes when only the mode is changed. It stays, unless it is on a signal that was clicked.
 * @param {Tuning} before
 * @param {Omit<Tuning, "frequency">} after
 */
export function dialAfter(before, after) {
  const [bottom, top] = before.passband.map((edge) => before.frequency + edge);
  if (!chosen || chosen.signal.peak < bottom || chosen.signal.peak > top) {
    chosen = undefined;
    return before.frequency;
  }
  const { signal, dials } = chosen;
  dials[before.mode] = before.frequency;
  const dial = dialFor(signal, after);
  return dial === dialFor(signal, before) ? before.frequency : (dials[after.mode] ?? dial);
}
