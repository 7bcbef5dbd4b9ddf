// The spectrum and the waterfall together, and what pointing at them means.

import { byId, setText } from "../dom.js";
import { MODES, isMode } from "../radio/modes.js";
import { rowPixels } from "../radio/view.js";
import { clamp, dialReading, niceStep, roundTo, withUnit } from "../units.js";
import { Aim } from "./aim.js";
import { Box } from "./box.js";
import { watchGestures } from "./gestures.js";
import { placeLabels } from "./labels.js";
import { drawMarks } from "./marks.js";
import { Overview } from "./overview.js";
import { Spectrum } from "./spectrum.js";
import { TimeTools } from "./time-tools.js";
import { Timeline } from "./timeline.js";
import { Waterfall } from "./waterfall.js";

/** @import { Radio } from "../radio/radio.js" */
/** @import { Target } from "./labels.js" */
/** @import { Point } from "./gestures.js" */

/** A narrower passband has no grips, which would be in the way of moving it. */
const LEAST_GRIP_PIXELS = 6;
/** A notch of the wheel, which zooms the time by one step. */
const WHEEL_STEP = 1.3;

export class Scope {
  #surface = byId("scope");
  #boxTool = byId("box-tool");
  #spectrum = new Spectrum();
  /** @type {Point | undefined} */
  #hover;
  #labelled = "";
  /** What the wheel has turned towards the next zoom in time. */
  #turned = 1;
  #aim;
  #timeTools;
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
    this.timeline = new Timeline(radio);
    this.overview = new Overview(radio, this.timeline, onChange);
    this.waterfall = new Waterfall(radio.rows, this.overview.rows, radio.viewport, this.timeline);
    this.box = new Box(radio, this.timeline, onChange);
    this.#aim = new Aim(radio, this);
    this.#timeTools = new TimeTools(radio, this, onChange);
    watchGestures(this.#surface, {
      tap: (down) => {
        onTune();
        void this.#aim.click(this.#locate(down), down.pointerType !== "mouse");
      },
      drag: (down) => this.#drag(down),
      pinch: (middle, isUpright) =>
        isUpright && this.#locate(middle).depth >= 0 ? this.#grabTime(middle) : this.#grab(middle),
      wheel: (at, factor, sideways) => this.#wheel(at, factor, sideways),
      hover: (at) => {
        this.#hover = at;
        onChange();
      },
    });
    byId("zoom-in").onclick = () => this.zoom(1 / 2);
    byId("zoom-out").onclick = () => this.zoom(2);
    byId("zoom-all").onclick = () => radio.viewport.showAll();
    this.#boxTool.onclick = () => (this.#boxTool.ariaPressed = `${this.#boxTool.ariaPressed !== "true"}`);
    new ResizeObserver(() => {
      this.timeline.measure();
      radio.reshape();
    }).observe(byId("lower"));
    // With no rows coming, nothing else would have the overview asked for again.
    setInterval(onChange, 5000);
  }

  get shape() {
    const { size, wanted } = this.timeline;
    return { pixels: rowPixels(size.pixels, this.#radio.viewport.span, wanted.interval), ...wanted };
  }

  get pixelHz() {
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
    const heard = listener.isLive
      ? rows.newest
      : (rows.at(listener.playhead) ?? this.overview.rows.at(listener.playhead));
    this.#spectrum.draw(heard, viewport, frequency);
    this.overview.update();
    this.waterfall.draw();
    this.box.draw();
    this.#timeTools.draw();
    drawMarks(this.#radio, this, this.#hover && this.#aim.dialAt(this.#locate(this.#hover)));
    const [left, right] = passband.map((edge) => 100 * clamp(viewport.placeOf(frequency + edge), -1, 2));
    Object.assign(byId("passband").style, { left: `${left}%`, width: `${right - left}%` });
    byId("passband").classList.toggle("narrow", passband[1] - passband[0] < LEAST_GRIP_PIXELS * this.pixelHz);
    setText("resolution", `${withUnit(viewport.span)} · ${withUnit(viewport.span / this.shape.pixels, 2)}/px`);
    this.#drawLabels();
    this.#drawTip();
  }

  #drawLabels() {
    const { viewport, receiver, edition } = this.#radio;
    const labelled = [viewport.low, viewport.span, this.#surface.clientWidth, receiver?.source, edition].join();
    if (labelled !== this.#labelled) placeLabels(this.#radio, (chain) => this.#choose(chain));
    this.#labelled = labelled;
  }

  /** @param {Target} chain An I/Q chain leaves the mode as it is. */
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
    const place = this.#locate(this.#hover);
    setText(
      "pointer-tip",
      `${dialReading(roundTo(place.frequency, Math.max(1, niceStep(this.pixelHz / 3))))} kHz\n${this.#aim.describe(place)}`.trim(),
    );
    const frame = this.#surface.getBoundingClientRect();
    const [x, y] = [this.#hover.x - frame.x, this.#hover.y - frame.y];
    const left = x + 16 + tip.offsetWidth < frame.width ? x + 16 : x - 16 - tip.offsetWidth;
    Object.assign(tip.style, { left: `${left}px`, top: `${Math.min(y + 14, frame.height - tip.offsetHeight)}px` });
  }

  /** @param {Point} point */
  #locate({ x, y }) {
    const frame = byId("lower").getBoundingClientRect();
    const [place, depth] = [(x - frame.x) / frame.width, y - frame.y];
    return { place, depth, frequency: this.#radio.viewport.frequencyAt(place), utc: this.timeline.timeAt(depth) };
  }

  /**
   * @param {WheelEvent} at
   * @param {number} factor
   * @param {number} sideways In pixels.
   */
  #wheel(at, factor, sideways) {
    const [{ utc, depth }, { timeline }] = [this.#locate(at), this];
    const isForTime = depth >= 0 && (at.altKey || at.target === byId("time-axis"));
    if (!isForTime) return this.#grab(at)({ x: at.x - sideways, y: at.y }, factor);
    this.#turned *= factor;
    if (Math.max(this.#turned, 1 / this.#turned) < WHEEL_STEP) return;
    timeline.put(utc, depth, timeline.level + Math.sign(this.#turned - 1));
    this.#turned = 1;
  }

  /**
   * @param {PointerEvent} down
   * @returns {(to: Point) => void}
   */
  #drag(down) {
    const { listener } = this.#radio;
    const [from, { frequency, passband }] = [this.#locate(down), listener.tuning];
    const moved = (/** @type {number} */ hertz, /** @type {Point} */ to) =>
      roundTo(hertz + (to.x - down.x) * this.pixelHz, Math.max(1, niceStep(this.pixelHz / 3)));
    const { id, dataset } = /** @type {HTMLElement} */ (down.target);
    if (dataset.edge) {
      const edge = Number(dataset.edge);
      return (to) => listener.setPassband(passband.with(edge, moved(passband[edge], to)));
    }
    if (id === "passband") return (to) => listener.tune({ frequency: moved(frequency, to) });
    if (from.depth < 0) return this.#grab(down);
    if (down.pointerType === "mouse" && id === "time-axis") return this.#grabTime(down);
    if (down.pointerType === "mouse" || this.#boxTool.ariaPressed === "true") {
      this.#boxTool.ariaPressed = "false";
      return (to) => this.box.set(from, this.#locate(to), this.pixelHz);
    }
    // A finger moves the way that it set out, so that a pan does not leave the present.
    /** @type {((to: Point) => void) | undefined} */
    let follow;
    return (to) =>
      (follow ??= Math.abs(to.y - down.y) > Math.abs(to.x - down.x) ? this.#grabTime(down) : this.#grab(down))(to);
  }

  /**
   * Keeps the time that was grabbed under the pointer. Each step of the zoom is about a factor of two.
   * @param {Point} point
   */
  #grabTime(point) {
    const [{ utc }, { level }] = [this.#locate(point), this.timeline];
    return (/** @type {Point} */ to, factor = 1) =>
      this.timeline.put(utc, this.#locate(to).depth, level + Math.round(2 * Math.log2(factor)));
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
