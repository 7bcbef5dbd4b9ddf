// The front panel's controls: receiver, frequency, mode and sound.

import { segmentAt } from "../club/band-plan.js";
import { byId, element, setText } from "../dom.js";
import { MODES } from "../radio/modes.js";
import { covers, fullName, isSameReceiver } from "../radio/status.js";
import { recall, remember } from "../stored.js";
import { dialReading, parseFrequency, roundTo, signed, withUnit } from "../units.js";
import { tell } from "./notices.js";

/** @import { Tuning } from "../radio/listener.js" */
/** @import { Radio } from "../radio/radio.js" */
/** @import { Receiver } from "../radio/status.js" */

export class Deck {
  #frequency = byId("frequency", HTMLInputElement);
  #volume = byId("volume", HTMLInputElement);
  #receivers = byId("receivers", HTMLSelectElement);
  /** @type {boolean | undefined} Undefined until the listener has chosen. */
  #isAudible;
  /** The dial holds what is being typed, and not the frequency. */
  #isTyping = false;
  #radio;

  /** @param {Radio} radio */
  constructor(radio) {
    this.#radio = radio;
    const key = (/** @type {string} */ mode) =>
      element("button", { value: mode, onclick: () => radio.listener.tune({ mode }) }, mode.toUpperCase());
    byId("modes").append(...Object.keys(MODES).map(key));
    byId("step-down").onclick = () => this.step(-1);
    byId("step-up").onclick = () => this.step(1);
    byId("dial").addEventListener("wheel", (event) => this.step(-Math.sign(event.deltaY)), { passive: true });
    byId("dial").onsubmit = (event) => {
      event.preventDefault();
      this.#frequency.blur();
    };
    this.#frequency.onfocus = () => this.#frequency.select();
    this.#frequency.oninput = () => (this.#isTyping = true);
    this.#frequency.onblur = () => this.#enter();
    this.#frequency.onkeydown = (event) => {
      if (event.key !== "Escape") return;
      event.stopPropagation();
      this.#isTyping = false;
      this.#frequency.blur();
    };
    byId("listen").onclick = () => this.toggleSound();
    this.#volume.value = `${recall("volume") ?? this.#volume.defaultValue}`;
    this.#volume.oninput = () => {
      remember("volume", this.#volume.valueAsNumber);
      this.#setSound(true);
    };
    this.#receivers.onchange = () => {
      const receiver = radio.coverage.receivers[this.#receivers.selectedIndex];
      const tuning = covers(receiver, radio.listener.tuning.frequency) ? radio.listener.tuning : {};
      radio.open({ ...tuning, receiver: fullName(receiver) });
    };
  }

  /** @param {number} steps */
  step(steps) {
    const { frequency, mode } = this.#radio.listener.tuning;
    this.#isTyping = false;
    this.#tuneTo({ frequency: roundTo(frequency, MODES[mode].step) + steps * MODES[mode].step });
  }

  /** The next that has room at this frequency. */
  nextMode() {
    const [{ frequency, mode }, modes] = [this.#radio.listener.tuning, Object.keys(MODES)];
    const after = [...modes, ...modes].slice(modes.indexOf(mode) + 1);
    this.#radio.listener.tune({ mode: after.find((next) => this.#radio.coverage.fits(frequency, next)) ?? mode });
  }

  /**
   * @param {{ frequency: number, mode: string | null, passband?: number[] }} place With no mode, it gets the usual one.
   * @param {number[]} [view]
   */
  goTo({ frequency, mode, passband }, view) {
    const chosen = mode ?? this.#radio.coverage.usualMode(frequency) ?? this.#radio.listener.tuning.mode;
    const tuning = { frequency, mode: chosen, passband: passband ?? MODES[chosen].passband };
    if (!view) return this.#tuneTo(tuning);
    this.wake();
    this.#radio.open({ ...tuning, view });
  }

  toggleSound() {
    this.#setSound(!this.#isAudible);
  }

  /** Whoever tunes wants to hear, unless they have muted the page. */
  wake() {
    this.#setSound(this.#isAudible ?? true);
  }

  show() {
    const { frequency, mode, passband } = this.#radio.listener.tuning;
    if (!this.#radio.status) return;
    const dial = dialReading(frequency);
    if (!this.#isTyping && this.#frequency.value !== dial) {
      this.#frequency.value = dial;
      if (document.activeElement === this.#frequency) this.#frequency.select();
    }
    const title = `${withUnit(frequency, 10)} ${mode.toUpperCase()} · ${this.#radio.status.station.name || "ozyd"}`;
    if (document.title !== title) document.title = title;
    for (const key of byId("modes").querySelectorAll("button")) key.ariaPressed = `${key.value === mode}`;
    setText("passband-text", `${signed(passband[0])} to ${signed(passband[1])} Hz`);
    this.#showReceivers();
  }

  #showReceivers() {
    const [{ receiver }, { receivers }] = [this.#radio, this.#radio.coverage];
    const listed = receivers.findIndex((one) => isSameReceiver(receiver, one));
    const describe = (/** @type {Receiver} */ { source, name, span }) =>
      `${source} ${name} · ${span.map((edge) => Number((edge / 1e6).toFixed(3))).join(" – ")} MHz`;
    const texts = [...receivers, ...(receiver && listed < 0 ? [receiver] : [])].map(describe);
    if (this.#receivers.textContent !== texts.join("")) {
      this.#receivers.replaceChildren(
        ...texts.map((text, n) => element("option", { disabled: n === receivers.length }, text)),
      );
    }
    const selected = listed < 0 ? receivers.length : listed;
    if (this.#receivers.dataset.shown !== texts[selected]) this.#receivers.selectedIndex = selected;
    this.#receivers.dataset.shown = texts[selected];
  }

  /** A frequency in another part of the band plan brings that part's mode. */
  #enter() {
    const [radio, typed] = [this.#radio, this.#isTyping ? this.#frequency.value.trim() : ""];
    const frequency = parseFrequency(typed, (hertz) => Boolean(radio.coverage.covering(hertz)));
    this.#isTyping = false;
    if (frequency !== undefined) {
      const { tuning } = radio.listener;
      const isElsewhere =
        segmentAt(radio.coverage.plan, frequency) !== segmentAt(radio.coverage.plan, tuning.frequency);
      this.#tuneTo({ frequency, mode: (isElsewhere && radio.coverage.usualMode(frequency)) || tuning.mode });
    } else if (typed) tell(`“${typed.slice(0, 40)}” is no frequency. Try 7074, 7.074 or 7074 kHz.`);
    this.show();
  }

  /** @param {Partial<Tuning> & { frequency: number }} change */
  #tuneTo(change) {
    const [{ listener, receiver, viewport }, { frequency }] = [this.#radio, change];
    this.wake();
    listener.tune(change);
    if (receiver && covers(receiver, frequency)) viewport.reveal(frequency);
  }

  /** @param {boolean} isAudible */
  #setSound(isAudible) {
    this.#isAudible = isAudible;
    this.#radio.listener.setVolume(isAudible ? 2 * this.#volume.valueAsNumber ** 2 : 0);
    byId("listen").ariaPressed = `${isAudible}`;
    setText("listen", isAudible ? "Mute" : "Listen");
  }
}
