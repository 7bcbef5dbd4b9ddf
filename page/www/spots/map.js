// A map centred on the station, on which every direction and distance from there is true.

import { blankCanvas } from "../dom.js";
import { get } from "../radio/status.js";
import { ANTIPODE_KM, pathBetween, placeOf } from "./globe.js";

/** @import { Spot } from "./feed.js" */
/** @import { Place } from "./globe.js" */

/** The map reaches as far as the least of these that holds every spot. */
const REACHES_KM = [2500, 5000, 10_000, 15_000, ANTIPODE_KM];
/** A longer piece of coast is an edge of the data, or is torn apart by the antipode. */
const LONGEST_PIECE_KM = 2500;

/** @returns {Promise<Place[][]>} */
export async function fetchCoasts() {
  const lines = (await (await get("spots/coasts.txt")).text()).trim().split("\n").slice(1);
  const place = (/** @type {number[]} */ [east, north]) => ({ east: east / 5, north: north / 5 });
  return lines.map((line) => line.split(" ").map((pair) => place(pair.split(",").map(Number))));
}

/**
 * Returns what it shows, in words.
 * @param {Place} home
 * @param {Place[][]} coasts
 * @param {Spot[]} spots
 * @param {(band: string) => string} colourOf
 */
export function drawMap(home, coasts, spots, colourOf) {
  const { pen, width, height } = blankCanvas("spot-map");
  const located = spots.flatMap(({ locator, band, call }) =>
    locator ? [{ ...pathBetween(home, placeOf(locator)), band, call }] : [],
  );
  const farthest = Math.max(0, ...located.map(({ km }) => km));
  const reach = REACHES_KM.find((km) => located.length > 0 && km > farthest) ?? ANTIPODE_KM;
  const scale = Math.max(1, Math.min(width, height) / 2 - 2) / reach;
  const point = (/** @type {{ km: number, bearing: number }} */ { km, bearing }) => [
    scale * km * Math.sin(bearing),
    -scale * km * Math.cos(bearing),
  ];
  const circle = (/** @type {number[]} */ [x, y], /** @type {number} */ radius) => {
    const path = new Path2D();
    path.arc(x, y, radius, 0, 2 * Math.PI);
    return path;
  };

  pen.save();
  pen.translate(width / 2, height / 2);
  pen.clip(circle([0, 0], scale * reach));
  Object.assign(pen, { fillStyle: "#05080d", strokeStyle: "#222a35" });
  pen.fill(circle([0, 0], scale * reach));
  const ring = reach > 5000 ? 5000 : 1000;
  for (let km = ring; km <= reach; km += ring) pen.stroke(circle([0, 0], scale * km));
  const land = new Path2D();
  for (const coast of coasts) {
    let last = [Infinity, Infinity];
    for (const [x, y] of coast.map((place) => point(pathBetween(home, place)))) {
      if (Math.hypot(x - last[0], y - last[1]) < scale * LONGEST_PIECE_KM) land.lineTo(x, y);
      else land.moveTo(x, y);
      last = [x, y];
    }
  }
  pen.strokeStyle = "#66778b";
  pen.stroke(land);
  for (const spot of located) {
    pen.fillStyle = colourOf(spot.band);
    pen.fill(circle(point(spot), 3));
  }
  Object.assign(pen, { strokeStyle: "#fff", lineWidth: 1.5 });
  pen.stroke(circle([0, 0], 4));
  pen.restore();
  const stations = new Set(located.map(({ call }) => call)).size;
  return `${stations} located, the farthest at ${Math.round(farthest)} km. Rings are ${ring} km apart.`;
}
