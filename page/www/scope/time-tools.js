// The buttons and keys that move the waterfall in time, and that use the overview.

import { byId, element, setText } from "../dom.js";
import { tell } from "../panel/notices.js";
import { isoTime, queryOf } from "../units.js";
import { save } from "./box.js";
import { NoiseView } from "./noise-view.js";
import { explainFailure } from "./overview.js";
import { dateOf } from "./ticks.js";
import { DAY, HOUR } from "./timeline.js";

/** @import { Radio } from "../radio/radio.js" */
/** @import { Scope } from "./scope.js" */

export class TimeTools {
  #zooms = byId("speed", HTMLSelectElement);
  #goTo = byId("go-to", HTMLDialogElement);
  /** Whether what is being heard was on the screen when that was last drawn. */
  #showedPlayhead = false;
  #radio;
  #scope;

  /**
   * @param {Radio} radio
   * @param {Scope} scope
   * @param {() => void} onChange
   */
  constructor(radio, scope, onChange) {
    this.#radio = radio;
    this.#scope = scope;
    const { timeline, overview } = scope;
    const noise = new NoiseView(radio, scope);
    this.#zooms.onchange = () => {
      timeline.zoomTo(this.#zooms.selectedIndex);
      radio.reshape(0);
    };
    byId("show-present").onclick = () => timeline.showPresent();
    byId("live").addEventListener("click", () => timeline.showPresent());
    const more = byId("more-tools");
    more.onclick = () => (more.ariaPressed = `${more.ariaPressed !== "true"}`);
    byId("past-tools").onclick = () => (more.ariaPressed = "false");
    byId("show-go-to").onclick = () => this.#askForDate();
    byId("go-to-form").onsubmit = () => this.#showDate();
    byId("show-noise").onclick = () => noise.open();
    byId("save-png").onclick = () => this.#savePicture().catch((error) => tell(explainFailure(error)));
    byId("level").onclick = () => {
      overview.level = overview.level === "peak" ? "mean" : "peak";
      onChange();
    };
    const page = (/** @type {number} */ screens) =>
      timeline.put(timeline.top + screens * (timeline.top - timeline.bottom), 0);
    /** @type {Record<string, () => void>} */
    const actions = {
      pageup: () => page(0.8),
      pagedown: () => page(-0.8),
      ",": () => timeline.zoomTo(timeline.level + 1),
      ".": () => timeline.zoomTo(timeline.level - 1),
      end: () => timeline.showPresent(),
      l: () => timeline.showPresent(),
      g: () => timeline.hasOverview && this.#askForDate(),
      n: () => timeline.hasOverview && noise.open(),
    };
    document.addEventListener("keydown", (event) => {
      const action = actions[event.key.toLowerCase()];
      const isTyping =
        event.target instanceof Element && event.target.matches("dialog[open], dialog[open] *, #frequency");
      if (!action || isTyping || event.ctrlKey || event.altKey || event.metaKey) return;
      event.preventDefault();
      action();
    });
  }

  draw() {
    const { timeline, overview } = this.#scope;
    const { zooms, top, bottom, hasOverview, followsPresent, held } = timeline;
    if (this.#zooms.textContent !== zooms.map(({ label }) => label).join(""))
      this.#zooms.replaceChildren(...zooms.map(({ name, label }) => element("option", { value: name }, label)));
    if (this.#zooms.selectedIndex !== timeline.level) this.#zooms.selectedIndex = timeline.level;
    byId("past-tools").hidden = byId("more-tools").hidden = !hasOverview;
    byId("save-png").hidden = !this.#radio.session.downloads;
    byId("level").hidden = timeline.interval < 1 && held.firstFrom(bottom) < top;
    setText("level", overview.level === "peak" ? "Peak" : "Mean");
    byId("show-present").hidden = followsPresent;
    const dates = [...new Set([bottom, top].map(dateOf))];
    setText("shown-date", top - bottom < 2 * DAY ? dateOf((top + bottom) / 2) : dates.join(" to "));
    byId("nothing").hidden = followsPresent || !overview.isEmpty || this.#radio.rows.during(bottom, top).length > 0;

    // A replay that runs off the top takes the screen along.
    const { isLive, playhead } = this.#radio.listener;
    const hasLeft = this.#showedPlayhead && !isLive && playhead > top && playhead < top + 1;
    this.#showedPlayhead = !isLive && bottom < playhead && playhead <= top;
    if (hasLeft && !followsPresent) timeline.put(top + 0.6 * (top - bottom), 0);
  }

  #askForDate() {
    const { top, bottom, held } = this.#scope.timeline;
    const [date, max] = [Math.min((top + bottom) / 2, held.now), held.now].map((utc) => isoTime(utc).slice(0, 10));
    Object.assign(byId("go-to-date"), { value: date, max });
    byId("go-to-time", HTMLInputElement).value = "";
    this.#goTo.showModal();
  }

  /** A day fills the screen. A time keeps the zoom, unless that is too wide to show it. */
  #showDate() {
    const [day, time] = ["date", "time"].map((part) => byId(`go-to-${part}`, HTMLInputElement).valueAsNumber / 1000);
    const { timeline } = this.#scope;
    const half = Math.min(timeline.top - timeline.bottom, HOUR) / 2 - 1e-3;
    if (Number.isNaN(time)) timeline.show(day, day + DAY);
    else timeline.show(day + time - half, day + time + half);
  }

  /** The period on the screen, or its whole day if that is short, or about a day. */
  #savePicture() {
    const { timeline, overview } = this.#scope;
    const { top, bottom, followsPresent, showsSamples, zooms, level, held } = timeline;
    const isDay = showsSamples || (zooms[level].name === "1 day" && !followsPresent);
    const [start, end] = [Math.max(bottom, 0), Math.min(top, held.now)];
    const period = isDay ? { day: isoTime((start + end) / 2) } : { start: isoTime(start), end: isoTime(end) };
    return save(`api/overview?${queryOf({ ...overview.band, ...period, level: overview.level })}`);
  }
}
