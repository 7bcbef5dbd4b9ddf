// The bands, and the mode that is usual in each part of them. It is a guide for listening, and no table of licences.

import { placeOf } from "../spots/globe.js";

/** @import { StationDetails } from "../radio/status.js" */
/** @typedef {{ band: string, low: number, high: number, mode: string }} Segment In hertz. */

/** @typedef {number | number[]} Edge In kilohertz: everywhere, or in ITU regions 1, 2 and 3. */
/** @type {[string, Edge, ...[string, Edge][]][]} A band's name and lower edge, then each mode and where it ends. */
const BANDS = [
  ["2200 m", 135.7, ["cw", 137.8]],
  ["Long wave", 148.5, ["am", [283.5, 0, 0]]],
  ["630 m", 472, ["cw", 474], ["usb", 479]],
  ["Medium wave", [526.5, 525, 526.5], ["am", [1606.5, 1705, 1606.5]]],
  ["160 m", [1810, 1800, 1800], ["cw", 1836], ["usb", 1843], ["lsb", 2000]],
  ["120 m broadcast", 2300, ["am", 2495]],
  ["90 m broadcast", 3200, ["am", 3400]],
  ["80 m", 3500, ["cw", 3568], ["usb", 3600], ["lsb", [3800, 4000, 3900]]],
  ["75 m broadcast", [3950, 4000, 3900], ["am", 4000]],
  ["60 m broadcast", 4750, ["am", 5060]],
  ["60 m", 5351.5, ["cw", 5354], ["usb", 5366.5]],
  ["49 m broadcast", 5900, ["am", 6200]],
  ["40 m", 7000, ["cw", 7038], ["usb", 7060], ["lsb", 7070], ["usb", 7080], ["lsb", [7200, 7300, 7200]]],
  ["41 m broadcast", [7200, 7300, 7200], ["am", 7450]],
  ["31 m broadcast", 9400, ["am", 9900]],
  ["30 m", 10_100, ["cw", 10_130], ["usb", 10_150]],
  ["25 m broadcast", 11_600, ["am", 12_100]],
  ["22 m broadcast", 13_570, ["am", 13_870]],
  ["20 m", 14_000, ["cw", 14_070], ["usb", 14_350]],
  ["19 m broadcast", 15_100, ["am", 15_800]],
  ["16 m broadcast", 17_480, ["am", 17_900]],
  ["17 m", 18_068, ["cw", 18_095], ["usb", 18_168]],
  ["15 m", 21_000, ["cw", 21_070], ["usb", 21_450]],
  ["13 m broadcast", 21_450, ["am", 21_850]],
  ["12 m", 24_890, ["cw", 24_915], ["usb", 24_990]],
  ["11 m broadcast", 25_670, ["am", 26_100]],
  ["CB", 26_960, ["am", 27_410]],
  ["10 m", 28_000, ["cw", 28_070], ["usb", 29_000], ["am", 29_100], ["fm", 29_300], ["usb", 29_510], ["fm", 29_700]],
  ["6 m", 50_000, ["cw", 50_100], ["usb", 50_500], ["fm", [52_000, 54_000, 54_000]]],
  ["FM broadcast", 87_500, ["wfm", 108_000]],
  ["Air band", 118_000, ["am", 137_000]],
  ["2 m", 144_000, ["cw", 144_100], ["usb", 144_500], ["fm", [146_000, 148_000, 148_000]]],
  ["Marine VHF", 156_000, ["fm", 162_050]],
  ["70 cm", 430_000, ["fm", 432_000], ["cw", 432_100], ["usb", 432_500], ["fm", [440_000, 450_000, 440_000]]],
];

/** @type {Segment[][]} For each region, from the lowest up. */
const PLANS = [0, 1, 2].map((region) =>
  BANDS.flatMap(([band, bottom, ...parts]) => {
    const edges = [bottom, ...parts.map(([, top]) => top)].map((it) => 1000 * (Array.isArray(it) ? it[region] : it));
    return parts
      .map(([mode], n) => ({ band, mode, low: edges[n], high: edges[n + 1] }))
      .filter((it) => it.low < it.high);
  }),
);

/**
 * The one for the station's region. The regions' borders are taken as straight, so one near them should name its own.
 * @param {StationDetails | undefined} station
 */
export function bandPlan(station) {
  const { east, north } = placeOf(station?.locator ?? "JJ00");
  const byLocator = east < -30 && (east > -170 || north > 10) ? 2 : east < -30 || (east > 62 && north < 42) ? 3 : 1;
  return PLANS[(station?.itu_region ?? byLocator) - 1];
}

/** @type {(plan: Segment[], frequency: number) => Segment | undefined} */
export const segmentAt = (plan, frequency) => plan.find(({ low, high }) => low <= frequency && frequency < high);
