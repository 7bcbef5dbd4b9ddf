// Places on the earth, as a station sees them.

/** @typedef {{ east: number, north: number }} Place In degrees. */

/** Half the way round. */
export const ANTIPODE_KM = 20_015;
/** For each pair of a locator's characters: its first symbol, and into how many parts it divides. */
const [FIRSTS, PARTS] = ["A0A0", [18, 10, 24, 10]];
const RADIANS = Math.PI / 180;

/**
 * The middle of a locator's square.
 * @param {string} locator
 * @returns {Place}
 */
export function placeOf(locator) {
  const [east, north] = [0, 1].map((axis) => {
    let [start, size] = [-0.5, 1];
    for (let pair = 0; 2 * pair < locator.length; pair++) {
      size /= PARTS[pair];
      start += size * (locator.toUpperCase().charCodeAt(2 * pair + axis) - FIRSTS.charCodeAt(pair));
    }
    return start + size / 2;
  });
  return { east: 360 * east, north: 180 * north };
}

/**
 * The great circle's length, and its first direction in radians from north.
 * @param {Place} from
 * @param {Place} to
 */
export function pathBetween(from, to) {
  const [here, there, apart] = [from.north, to.north, to.east - from.east].map((degrees) => degrees * RADIANS);
  const eastward = Math.cos(there) * Math.sin(apart);
  const northward = Math.cos(here) * Math.sin(there) - Math.sin(here) * Math.cos(there) * Math.cos(apart);
  const upward = Math.sin(here) * Math.sin(there) + Math.cos(here) * Math.cos(there) * Math.cos(apart);
  const km = (Math.atan2(Math.hypot(eastward, northward), upward) / Math.PI) * ANTIPODE_KM;
  return { km, bearing: Math.atan2(eastward, northward) };
}
