// The latest spots that pass a filter, kept current by asking only for those that have been stored since.

import { get } from "../radio/status.js";

/**
 * @typedef {object} Spot
 * @property {number} id
 * @property {number} utc The start of its slot.
 * @property {number} frequency
 * @property {string} mode
 * @property {string} band
 * @property {string} source
 * @property {number} snr
 * @property {number} dt
 * @property {string} message
 * @property {string | null} call
 * @property {string | null} locator
 */

const MOST_SPOTS = 1000;

export class SpotFeed {
  /** @type {Spot[]} The newest comes first. */
  spots = [];
  #lastId = 0;
  #isAsking = false;
  #filter;

  /** @param {Record<string, string>} filter Keys of /api/spots. */
  constructor(filter) {
    this.#filter = filter;
  }

  /** Resolves to whether any have come. */
  async update() {
    if (this.#isAsking) return false;
    const query = new URLSearchParams({ ...this.#filter, limit: `${MOST_SPOTS}` });
    if (this.#lastId) query.set("after", `${this.#lastId}`);
    this.#isAsking = true;
    const answer = get(`api/spots?${query}`).then((response) => response.text());
    const lines = (await answer.finally(() => (this.#isAsking = false))).split("\n").filter(Boolean);
    const fresh = lines.map((line) => JSON.parse(line)).map((spot) => ({ ...spot, utc: Date.parse(spot.time) / 1000 }));
    if (fresh.length === 0) return false;
    this.#lastId = Math.max(...fresh.map((spot) => spot.id));
    this.spots = [...fresh, ...this.spots].sort((a, b) => b.utc - a.utc || b.snr - a.snr).slice(0, MOST_SPOTS);
    return true;
  }
}
