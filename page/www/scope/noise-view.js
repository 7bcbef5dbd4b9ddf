// The dialog with the noise floor of a band over a period, and of a second period beside it.

import { byId, element, setText } from "../dom.js";
import { get } from "../radio/status.js";
import { isoTime, parseFrequency, queryOf, signed } from "../units.js";
import { save } from "./box.js";
import { COLOURS, drawNoise } from "./noise-chart.js";
import { explainFailure } from "./overview.js";
import { dateOf } from "./ticks.js";
import { DAY } from "./timeline.js";

/** @import { Radio } from "../radio/radio.js" */
/** @import { Noise } from "./noise-chart.js" */
/** @import { Scope } from "./scope.js" */

const MINUTE = 60;

/** @type {(name: string) => HTMLInputElement} */
const field = (name) => byId(`noise-${name}`, HTMLInputElement);
/** @type {(name: string) => number} Such a field knows no zone, so it is taken as UTC. */
const timeIn = (name) => field(name).valueAsNumber / 1000;
/** @type {(name: string, utc: number) => void} */
const setTime = (name, utc) => void (field(name).value = isoTime(Math.ceil(utc / MINUTE) * MINUTE).slice(0, 16));

export class NoiseView {
  #dialog = byId("noise", HTMLDialogElement);
  /** @type {Noise | undefined} */
  #noise;
  #query = "";
  #radio;
  #scope;

  /**
   * @param {Radio} radio
   * @param {Scope} scope
   */
  constructor(radio, scope) {
    this.#radio = radio;
    this.#scope = scope;
    const [chart, fields] = [byId("noise-chart"), byId("noise-fields")];
    fields.onchange = () => this.#update();
    for (const button of fields.querySelectorAll("button")) button.onclick = () => this.#press(button.value);
    byId("noise-csv").onclick = () =>
      save(`api/noise?${this.#query}`, `noise_${field("start").value.slice(0, 10)}.csv`).catch((error) =>
        this.#fail(error),
      );
    chart.onpointermove = chart.onpointerdown = ({ offsetX }) => drawNoise(this.#noise, offsetX);
    chart.onpointerleave = ({ pointerType }) => pointerType === "mouse" && drawNoise(this.#noise);
    new ResizeObserver(() => drawNoise(this.#noise)).observe(chart);
  }

  /** For the box, or else for the screen. Where that shows only minutes, it takes the day up to them. */
  open() {
    const { box, overview, timeline } = this.#scope;
    const { low, high, start, end } = box.bounds ?? { ...overview.band, start: timeline.bottom, end: timeline.top };
    [field("low").value, field("high").value] = [low, high].map((hertz) => `${Math.round(hertz / 100) / 10}`);
    const last = Math.min(end, timeline.held.now);
    // The screen holds a little more than the days that it is named for.
    const length = end - start < 30 * MINUTE ? DAY : Math.floor((end - start) / DAY) * DAY || end - start;
    const until = timeline.followsPresent || box.bounds ? last : Math.min(last, (start + end + length) / 2, end);
    setTime("start", Math.max(until - length, 0));
    setTime("end", until);
    this.#dialog.showModal();
    void this.#update();
  }

  /** @param {string} button A number of days up to now, or what to compare with. */
  #press(button) {
    const [{ now }, length] = [this.#scope.timeline.held, timeIn("end") - timeIn("start")];
    if (button === "none") field("compare").value = "";
    // Whole days, so that each time of day meets its like.
    else if (button === "before") setTime("compare", timeIn("start") - Math.ceil((length || DAY) / DAY) * DAY);
    else [now - Number(button) * DAY, now].forEach((utc, n) => setTime(["start", "end"][n], utc));
    void this.#update();
  }

  async #update() {
    const isCovered = (/** @type {number} */ hertz) => Boolean(this.#radio.coverage.covering(hertz));
    const [low, high] = ["low", "high"].map((name) => {
      const typed = field(name).value;
      return /^[\d.\s]+$/.test(typed)
        ? Math.round(1000 * Number(typed.replace(/\s/g, "")))
        : parseFrequency(typed, isCovered);
    });
    const [start, end, compare] = ["start", "end", "compare"].map((name) => field(name).value || undefined);
    byId("noise-none").hidden = !compare;
    const query = (this.#query = queryOf({ ...this.#scope.overview.band, low, high, start, end, compare }));
    try {
      if (!(Number(low) < Number(high))) throw new Error("Give two frequencies in kHz, the lower one first.");
      if (!(timeIn("start") < timeIn("end"))) throw new Error("Give two times, the earlier one first.");
      const noise = await (await get(`api/noise?${query}&format=json`)).json();
      if (query === this.#query) this.#show(noise);
    } catch (error) {
      if (query === this.#query) this.#fail(/** @type {Error} */ (error));
    }
  }

  /** @param {Noise} noise */
  #show(noise) {
    const [{ median }, other] = noise.periods;
    const medians = noise.periods.map(({ start, median }, n) => {
      const since = `${dateOf(Date.parse(start) / 1000)} ${start.slice(11, 16)}`;
      const line = element("span", {}, `From ${since}: median ${signed(median, 1)} ${noise.unit}`);
      line.style.color = COLOURS[n];
      return line;
    });
    const change =
      other && `${Math.abs(median - other.median).toFixed(1)} dB ${median < other.median ? "quieter" : "noisier"}`;
    byId("noise-summary").replaceChildren(...medians, ...(change ? [element("b", {}, change)] : []));
    byId("noise-csv").hidden = false;
    drawNoise((this.#noise = noise));
  }

  /** @param {Error} error */
  #fail(error) {
    setText("noise-summary", explainFailure(error));
    byId("noise-csv").hidden = true;
    drawNoise((this.#noise = undefined));
  }
}
