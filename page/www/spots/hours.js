// Spots and noise by band and hour. Few spots in the usual noise are a dead band; no noise is a dead antenna.

import { byId, element } from "../dom.js";
import { isoTime, signed } from "../units.js";

/**
 * @typedef {object} BandHour
 * @property {string} time
 * @property {string} source
 * @property {string} band
 * @property {number} spots
 * @property {number | null} noise_dbfs_per_hz
 * @property {number} slots
 * @property {number} overloaded_slots
 */

const HOURS = 24;

/**
 * @param {BandHour[]} hours
 * @param {(band: string) => string} colourOf
 */
export function showHours(hours, colourOf) {
  const utcOf = (/** @type {BandHour} */ hour) => Date.parse(hour.time) / 1000;
  const [latest, most] = [Math.max(0, ...hours.map(utcOf)), Math.max(1, ...hours.map(({ spots }) => spots))];
  const times = Array.from({ length: HOURS }, (_, n) => latest - 3600 * (HOURS - 1 - n));
  const hasSources = new Set(hours.map(({ source }) => source)).size > 1;
  const nameOf = (/** @type {BandHour} */ { band, source }) => (hasSources ? `${band} ${source}` : band);
  const bands = new Map(
    hours.toSorted((a, b) => parseInt(b.band) - parseInt(a.band)).map((hour) => [nameOf(hour), hour.band]),
  );

  const cell = (/** @type {BandHour | undefined} */ hour) => {
    if (!hour) return element("td", {});
    const noise = hour.noise_dbfs_per_hz === null ? "" : signed(hour.noise_dbfs_per_hz);
    const title = `${hour.spots} spots in ${hour.slots} slots, of which ${hour.overloaded_slots} overloaded; noise ${noise} dBFS/Hz`;
    const made = element(
      "td",
      { title, className: hour.overloaded_slots ? "overloaded" : "" },
      `${hour.spots}`,
      element("small", {}, noise),
    );
    made.style.background = `rgb(26 138 168 / ${0.7 * Math.sqrt(hour.spots / most)})`;
    return made;
  };
  const rows = Array.from(bands, ([name, band]) => {
    const [head, own] = [element("th", {}, name), hours.filter((hour) => nameOf(hour) === name)];
    head.style.color = colourOf(band);
    return element("tr", {}, head, ...times.map((utc) => cell(own.find((hour) => utcOf(hour) === utc))));
  });
  const heads = ["UTC", ...times.map((utc) => isoTime(utc).slice(11, 13))].map((text) => element("th", {}, text));
  byId("spot-hours").replaceChildren(...(rows.length > 0 ? [element("tr", {}, ...heads), ...rows] : []));
}
