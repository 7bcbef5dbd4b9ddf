// The spectrum and the waterfall together, and what pointing at them means.

import { byId, setText } from "../dom.js";
import { MODES, isMode } from "../radio/modes.js";
import { clamp, dialReading, duration, niceStep, roundTo, timeOfDay, withUnit } from "../units.js";
import { Box } from "./box.js";
import { watchGestures } from "./gestures.js";
import { placeLabels } from "./labels.js";
import { drawMarks } from "./marks.js";
import { Spectrum } from "./spectrum.js";
import { Waterfall } from "./waterfall.js";

/** @import { Radio } from "../radio/radio.js" */
/** @import { ChainStatus } from "../radio/status.js" */
/** @import { Point } from "./gestures.js" */

/** A click this near the top of the waterfall means now. */
const LIVE_PIXELS = 16;
/** A narrower passband has no grips, which would be in the way of moving it. */
const LEAST_GRIP_PIXELS = 6;
/** A replay starts a little early, so that a click on a burst's first row hears all of it. */
const LEAD_IN_SECONDS = 0.5;

export class Scope {
  #surface = byId("scope");
  #boxTool = byId("box-tool");
  #speed = byId("speed", HTMLSelectElement);
  #spectrum = new Spectrum();
  /** @type {Point | undefined} */
  #hover;
  #labelled = "";
  #radio;
  #onTune;

  /**
   * @param {Radio} radio
   * @param {() => void} onTune
   * @param {() => void} onChange
   */
  constructor(radio, onTune, onChange) {
    this.#radio = radio;
    this.#onTune = onTune;
    this.waterfall = new Waterfall(radio.rows, radio.viewport);
    this.box = new Box(radio, onChange);
    watchGestures(this.#surface, {
      tap: (down) => this.#tap(down),
      drag: (down) => this.#drag(down),
      pinch: (middle) => this.#grab(middle),
      hover: (at) => {
        this.#hover = at;
        onChange();
      },
    });
    byId("zoom-in").onclick = () => this.zoom(1 / 2);
    byId("zoom-out").onclick = () => this.zoom(2);
    byId("zoom-all").onclick = () => radio.viewport.showAll();
    this.#speed.onchange = () => radio.reshape(0);
    this.#boxTool.onclick = () => (this.#boxTool.ariaPressed = `${this.#boxTool.ariaPressed !== "true"}`);
    new ResizeObserver(() => radio.reshape()).observe(this.#surface);
  }

  get shape() {
    return { ...this.waterfall.size, interval: Number(this.#speed.value) };
  }

  get #pixelHz() {
    return this.#radio.viewport.span / this.#surface.clientWidth;
  }

  /** @param {number} factor Of the span, around the passband if that is on the screen. */
  zoom(factor) {
    const { viewport, listener } = this.#radio;
    const { frequency, passband } = listener.tuning;
    const middle = frequency + (passband[0] + passband[1]) / 2;
    viewport.put(
      Math.abs(viewport.placeOf(middle) - 0.5) <= 0.5 ? middle : viewport.center,
      0.5,
      viewport.span * factor,
    );
  }

  draw() {
    const { viewport, listener, rows, receiver } = this.#radio;
    byId("passband").hidden = !receiver;
    if (!receiver) return;
    const { frequency, passband } = listener.tuning;
    this.#spectrum.draw(listener.isLive ? rows.newest : rows.at(listener.playhead), viewport, frequency);
    this.waterfall.draw();
    drawMarks(this.#radio, this.waterfall, this.box, this.#hover && this.#aim(this.#hover).frequency);
    const [left, right] = passband.map((edge) => 100 * clamp(viewport.placeOf(frequency + edge), -1, 2));
    Object.assign(byId("passband").style, { left: `${left}%`, width: `${right - left}%` });
    byId("passband").classList.toggle("narrow", passband[1] - passband[0] < LEAST_GRIP_PIXELS * this.#pixelHz);
    setText("resolution", `${withUnit(viewport.span)} · ${withUnit(viewport.span / this.shape.pixels, 2)}/px`);
    this.#drawLabels();
    this.#drawTip();
  }

  #drawLabels() {
    const { viewport, receiver, status } = this.#radio;
    const labelled = [viewport.low, viewport.span, this.#surface.clientWidth, receiver?.source, status?.uptime].join();
    if (labelled !== this.#labelled) placeLabels(this.#radio.chains, viewport, (chain) => this.#choose(chain));
    this.#labelled = labelled;
  }

  /** @param {ChainStatus} chain An I/Q chain leaves the mode as it is. */
  #choose({ frequency, mode, passband }) {
    this.#onTune();
    if (!isMode(mode)) return this.#radio.listener.tune({ frequency });
    const [bottom, top] = MODES[mode].limits;
    const fits = passband.every((edge) => bottom <= edge && edge <= top);
    this.#radio.listener.tune({ frequency, mode, passband: fits ? passband : MODES[mode].passband });
  }

  #drawTip() {
    const tip = byId("pointer-tip");
    tip.hidden = !this.#hover;
    if (!this.#hover) return;
    const { frequency, utc } = this.#aim(this.#hover);
    const when = utc ? `\nListen from ${timeOfDay(utc)}, ${duration((this.#radio.rows.now ?? 0) - utc)} ago` : "";
    setText("pointer-tip", `${dialReading(frequency)} kHz${when}`);
    const frame = this.#surface.getBoundingClientRect();
    const [x, y] = [this.#hover.x - frame.x, this.#hover.y - frame.y];
    const left = x + 16 + tip.offsetWidth < frame.width ? x + 16 : x - 16 - tip.offsetWidth;
    Object.assign(tip.style, { left: `${left}px`, top: `${Math.min(y + 14, frame.height - tip.offsetHeight)}px` });
  }

  /** @param {Point} point */
  #locate({ x, y }) {
    const frame = byId("lower").getBoundingClientRect();
    const [place, depth] = [(x - frame.x) / frame.width, y - frame.y];
    return { place, depth, frequency: this.#radio.viewport.frequencyAt(place), utc: this.waterfall.timeAt(depth) };
  }

  /**
   * The round frequency that centres the passband on a point, and its moment unless that is now.
   * @param {Point} point
   */
  #aim(point) {
    const { frequency, utc, depth } = this.#locate(point);
    const [low, high] = this.#radio.listener.tuning.passband;
    const step = Math.max(1, niceStep(Math.min(2 * this.#pixelHz, (high - low) / 5)));
    const isPast = depth > LIVE_PIXELS && utc > (this.#radio.rows.since ?? Infinity);
    return { frequency: roundTo(frequency - (low + high) / 2, step), utc: isPast ? utc : undefined };
  }

  /** @param {PointerEvent} down */
  #tap(down) {
    const { listener, rows } = this.#radio;
    const { frequency, utc } = this.#aim(down);
    this.#onTune();
    if (this.#locate(down).depth < 0) listener.tune({ frequency });
    else listener.listenFrom(utc && Math.max(utc - LEAD_IN_SECONDS, (rows.since ?? 0) + rows.interval), { frequency });
  }

  /**
   * @param {PointerEvent} down
   * @returns {(to: Point) => void}
   */
  #drag(down) {
    const { listener, rows } = this.#radio;
    const [from, { frequency, passband }] = [this.#locate(down), listener.tuning];
    const moved = (/** @type {number} */ hertz, /** @type {Point} */ to) =>
      roundTo(hertz + (to.x - down.x) * this.#pixelHz, Math.max(1, niceStep(this.#pixelHz / 3)));
    const { id, dataset } = /** @type {HTMLElement} */ (down.target);
    if (dataset.edge) {
      const edge = Number(dataset.edge);
      return (to) => listener.setPassband(passband.with(edge, moved(passband[edge], to)));
    }
    if (id === "passband") return (to) => listener.tune({ frequency: moved(frequency, to) });
    if (from.depth >= 0 && rows.now && (down.pointerType === "mouse" || this.#boxTool.ariaPressed === "true")) {
      this.#boxTool.ariaPressed = "false";
      return (to) => this.box.set(from, this.#locate(to));
    }
    return this.#grab(down);
  }

  /**
   * Keeps the frequency that was grabbed under the pointer.
   * @param {Point} point
   */
  #grab(point) {
    const [{ frequency }, { span }] = [this.#locate(point), this.#radio.viewport];
    return (/** @type {Point} */ to, factor = 1) =>
      this.#radio.viewport.put(frequency, this.#locate(to).place, span * factor);
  }
}
