// The Doppler dialog: which carrier and day it shows. It asks the daemon only while it is open.

import { byId, setText } from "../dom.js";
import { get } from "../radio/status.js";
import { signed, withUnit } from "../units.js";
import { clockTime, DAY_MINUTES, drawDay, minuteAt } from "./plot.js";

/** @import { Status } from "../radio/status.js" */
/** @import { Day } from "./plot.js" */

/**
 * @typedef {object} Series One entry of /api/doppler.
 * @property {string} chain
 * @property {number[]} frequencies
 * @property {string[]} days
 */

/** A day gains a column each minute. */
const REFRESH_MS = 60_000;

export class DopplerView {
  #dialog = byId("doppler", HTMLDialogElement);
  #carrier = byId("doppler-carrier", HTMLSelectElement);
  #date = byId("doppler-day", HTMLSelectElement);
  #span = byId("doppler-span", HTMLSelectElement);
  #canvas = byId("doppler-plot", HTMLCanvasElement);
  /** @type {Day | undefined} */
  #day;
  /** @type {number | undefined} The minute under the pointer. */
  #minute;
  /** Only the answer to the latest question is shown. */
  #asked = 0;

  constructor() {
    byId("show-doppler").onclick = () => {
      this.#dialog.showModal();
      void this.#update();
    };
    for (const select of [this.#carrier, this.#date, this.#span]) select.onchange = () => this.#update();
    this.#canvas.onpointermove = this.#canvas.onpointerdown = ({ offsetX }) =>
      this.#point(minuteAt(offsetX, this.#canvas.clientWidth));
    this.#canvas.onpointerleave = ({ pointerType }) => pointerType === "touch" || this.#point(undefined);
    new ResizeObserver(() => this.#draw()).observe(this.#canvas);
    setInterval(() => this.#dialog.open && this.#update(), REFRESH_MS);
  }

  /** @param {Status | undefined} status */
  configure(status) {
    byId("show-doppler").hidden = !status?.outputs.some(({ contents }) => contents === "grape");
  }

  async #update() {
    const asked = ++this.#asked;
    try {
      /** @type {Series[]} */
      const all = await (await get("api/doppler")).json();
      if (asked !== this.#asked) return;
      this.#offer(all);
      if (!this.#date.value) throw new Error("Nothing has been recorded yet.");
      const [chain, frequency] = JSON.parse(this.#carrier.value);
      const query = new URLSearchParams({ chain, frequency, day: this.#date.value, span: this.#span.value });
      const plot = await (await get(`api/doppler/plot?${query}`)).json();
      if (asked !== this.#asked) return;
      this.#day = { ...plot, spectra: Uint8Array.from(atob(plot.spectra), (byte) => byte.charCodeAt(0)) };
    } catch (error) {
      if (asked !== this.#asked) return;
      this.#day = undefined;
      setText("doppler-reading", /** @type {Error} */ (error).message);
    }
    this.#draw();
  }

  /** @param {Series[]} all */
  #offer(all) {
    const carriers = all.flatMap(({ chain, frequencies }) =>
      frequencies.map((hertz) => {
        const name = withUnit(hertz, 9) + (all.length > 1 ? `, ${chain}` : "");
        return new Option(name, JSON.stringify([chain, hertz]));
      }),
    );
    offer(this.#carrier, carriers);
    const chosen = all.find(({ chain }) => chain === JSON.parse(this.#carrier.value)[0]);
    offer(this.#date, (chosen?.days ?? []).map((day) => new Option(day)).reverse());
  }

  /** @param {number | undefined} minute */
  #point(minute) {
    this.#minute = minute;
    this.#draw();
  }

  #draw() {
    if (!this.#dialog.open) return;
    drawDay(this.#day, this.#minute);
    if (this.#day) setText("doppler-reading", describe(this.#day, this.#minute));
  }
}

/**
 * Keeps the choice that was made, if it is still there.
 * @param {HTMLSelectElement} select
 * @param {HTMLOptionElement[]} options
 */
function offer(select, options) {
  const chosen = select.value;
  if (options.length === select.length && options.every(({ value }, n) => value === select.options[n].value)) return;
  select.replaceChildren(...options);
  if (options.some(({ value }) => value === chosen)) select.value = chosen;
}

/**
 * @param {Day} day
 * @param {number | undefined} minute Without one, it speaks of the whole day.
 */
function describe({ shift_hz, level_dbfs }, minute) {
  if (minute === undefined) return `${shift_hz.filter((it) => it !== null).length} of ${DAY_MINUTES} minutes recorded`;
  const [shift, level] = [shift_hz[minute], level_dbfs[minute]];
  if (shift === null || level === null) return `${clockTime(minute)} UTC: not recorded`;
  return `${clockTime(minute)} UTC: ${signed(shift, 3)} Hz, ${signed(level, 1)} dBFS`;
}
