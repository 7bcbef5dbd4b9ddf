// The Spots dialog: its filters, and the table. It asks the daemon only while it is open.

import { byId, element, setText } from "../dom.js";
import { get } from "../radio/status.js";
import { isoTime, kilohertz, signed } from "../units.js";
import { SpotFeed } from "./feed.js";
import { pathBetween, placeOf } from "./globe.js";
import { showHours } from "./hours.js";
import { drawMap, fetchCoasts } from "./map.js";

/** @import { Skimming } from "../radio/status.js" */
/** @import { Spot } from "./feed.js" */
/** @import { Place } from "./globe.js" */

const MOST_ROWS = 300;
/** Summing up a day takes the daemon a moment. */
const HOURS_MS = 30_000;

export class SpotsView {
  #dialog = byId("spots", HTMLDialogElement);
  #filters = byId("spot-filters");
  #feed = new SpotFeed({});
  /** @type {Skimming | undefined} */
  #skimming;
  /** @type {Promise<Place[][]> | undefined} */
  #coasts;
  #hoursAsked = -Infinity;
  #onChoose;

  /** @param {(spot: Spot) => Promise<boolean>} onChoose Resolves to whether it plays. */
  constructor(onChoose) {
    this.#onChoose = onChoose;
    this.#filters.oninput = () => this.#filter();
    byId("show-spots").onclick = () => {
      this.#dialog.showModal();
      this.#filter();
    };
  }

  /** @param {Skimming | undefined} skimming */
  configure(skimming) {
    if (JSON.stringify(skimming) === JSON.stringify(this.#skimming)) return;
    this.#skimming = skimming;
    byId("show-spots").hidden = !skimming;
    setText("spot-station", [skimming?.callsign, skimming?.locator].filter(Boolean).join(" in "));
    const choices = { band: skimming?.bands ?? [], mode: Object.keys(skimming?.modes ?? {}) };
    for (const [key, values] of Object.entries(choices))
      byId(`spot-${key}`).replaceChildren(new Option(`All ${key}s`, ""), ...values.map((value) => new Option(value)));
  }

  /** @param {boolean} isFresh Show it even if nothing has come. */
  async update(isFresh = false) {
    if (!this.#dialog.open) return;
    try {
      if ((await this.#feed.update()) || isFresh) await this.#show();
      if (performance.now() - this.#hoursAsked < HOURS_MS) return;
      this.#hoursAsked = performance.now();
      const query = new URLSearchParams(this.#chosen("band", "mode"));
      showHours(await (await get(`api/bands?${query}`)).json(), (band) => this.#colourOf(band));
    } catch (error) {
      setText("spot-count", /** @type {Error} */ (error).message);
    }
  }

  /** @param {string[]} keys */
  #chosen(...keys) {
    const valueOf = (/** @type {string} */ key) => /** @type {HTMLInputElement} */ (byId(`spot-${key}`)).value.trim();
    return Object.fromEntries(keys.filter(valueOf).map((key) => [key, valueOf(key)]));
  }

  #filter() {
    [this.#feed, this.#hoursAsked] = [new SpotFeed(this.#chosen("band", "mode", "call", "since")), -Infinity];
    void this.update(true);
  }

  /** @param {string} band */
  #colourOf(band) {
    const bands = this.#skimming?.bands ?? [];
    return `hsl(${30 + (300 * bands.indexOf(band)) / bands.length} 85% 66%)`;
  }

  async #show() {
    const { spots } = this.#feed;
    const home = this.#skimming?.locator ? placeOf(this.#skimming.locator) : undefined;
    const calls = new Set(spots.map(({ call }) => call).filter(Boolean));
    setText(
      "spot-count",
      spots.length > 0 ? `The last ${spots.length} spots, from ${calls.size} stations` : "No spots",
    );
    byId("spot-rows").replaceChildren(...spots.slice(0, MOST_ROWS).map((spot) => this.#row(spot, home)));
    byId("spot-map").hidden = !home;
    if (!home) return setText("spot-reach", "The map needs a locator in [station].");
    const coasts = await (this.#coasts ??= fetchCoasts()).catch(() => ((this.#coasts = undefined), []));
    setText(
      "spot-reach",
      drawMap(home, coasts, this.#feed.spots, (band) => this.#colourOf(band)),
    );
  }

  /**
   * @param {Spot} spot
   * @param {Place | undefined} home
   */
  #row(spot, home) {
    const km = home && spot.locator ? pathBetween(home, placeOf(spot.locator)).km.toFixed(0) : "";
    const time = isoTime(spot.utc).slice(5, 19).replace("T", " ");
    const texts = [time, spot.band, spot.mode, kilohertz(spot.frequency, 3), signed(spot.snr), signed(spot.dt, 1), km];
    const onclick = async () => {
      if (await this.#onChoose(spot)) this.#dialog.close();
      else setText("spot-count", "That transmission has left the history.");
    };
    const cells = [...texts, element("button", { title: "Hear it", onclick }, spot.message)].map((it) =>
      element("td", {}, it),
    );
    cells[1].style.color = this.#colourOf(spot.band);
    return element("tr", {}, ...cells);
  }
}
