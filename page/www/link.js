// The address holds the tuning, as in #frequency=7074000&mode=usb.

import { MODES, isMode } from "./radio/modes.js";
import { parseFrequency } from "./units.js";

/** @import { Radio } from "./radio/radio.js" */
/**
 * @typedef {object} Link
 * @property {number} [frequency]
 * @property {string} [mode]
 * @property {number[]} [passband]
 * @property {number[]} [view] Its middle and its span.
 * @property {string} [receiver] As `source.name`.
 */

/** Browsers limit how often a page may rewrite its address. */
const BETWEEN_WRITES_MS = 350;
/** A smaller step is fine tuning, and so is a larger one that follows another this soon, as in a drag. */
const [OTHER_STATION_HZ, DRAG_MS] = [2000, 600];

/**
 * What cannot be read is left out.
 * @param {Radio} radio
 * @returns {Link}
 */
export function readLink(radio) {
  const keys = new URLSearchParams(location.hash.slice(1));
  const pair = (/** @type {string} */ key) => {
    const numbers = keys.get(key)?.split(",").map(Number);
    return numbers?.length === 2 && numbers.every(Number.isFinite) ? numbers : undefined;
  };
  const mode = keys.get("mode")?.toLowerCase() ?? "";
  const typed = keys.get("frequency") ?? "";
  return {
    frequency: /^-?\d+$/.test(typed)
      ? Number(typed)
      : parseFrequency(typed, (hertz) => Boolean(radio.coverage.covering(hertz))),
    mode: isMode(mode) ? mode : undefined,
    passband: pair("passband"),
    view: pair("view"),
    receiver: keys.get("receiver") ?? undefined,
  };
}

/** @param {Link} link */
function hashOf({ frequency = 0, mode = "", passband, view, receiver }) {
  let hash = `#frequency=${Math.round(frequency)}&mode=${mode}`;
  if (`${passband}` !== `${MODES[mode].passband}`) hash += `&passband=${passband}`;
  if (view) hash += `&view=${view}`;
  return receiver ? `${hash}&receiver=${encodeURIComponent(receiver)}` : hash;
}

/** Keeps the address and the tuning alike, whichever of them changes. Each new station gets an entry for Back. */
export class AddressBar {
  /** As it was last read or written. Any other has come from the visitor, even if its event has not yet. */
  #hash = location.hash;
  /** @type {number | undefined} That of the present entry, or undefined until the page has tuned to it. */
  #frequency;
  /** By `performance.now()`: the last write, and the last that changed the frequency. */
  #last = { write: -Infinity, move: -Infinity };
  #radio;

  /** @param {Radio} radio */
  constructor(radio) {
    this.#radio = radio;
    addEventListener("hashchange", () => this.update());
    setInterval(() => this.update(), BETWEEN_WRITES_MS);
  }

  update() {
    const [radio, now] = [this.#radio, performance.now()];
    if (location.hash !== this.#hash) {
      [this.#hash, this.#frequency] = [location.hash, undefined];
      if (radio.status) radio.open(readLink(radio));
    }
    if (!radio.listener.isSettled) return;
    const [hash, { frequency }] = [hashOf(radio.link), radio.listener.tuning];
    if (hash === this.#hash) this.#frequency = frequency;
    if (hash === this.#hash || now - this.#last.write < BETWEEN_WRITES_MS) return;
    const moved = Math.abs(frequency - (this.#frequency ?? frequency));
    const isNewStation = moved >= OTHER_STATION_HZ && now - this.#last.move > DRAG_MS;
    history[isNewStation ? "pushState" : "replaceState"](null, "", hash);
    [this.#hash, this.#frequency] = [location.hash, frequency];
    this.#last = { write: now, move: moved > 0 ? now : this.#last.move };
  }
}
