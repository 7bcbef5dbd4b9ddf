// The front panel's controls: receiver, frequency, mode and sound.

import { byId, element, setText } from "../dom.js";
import { MODES } from "../radio/modes.js";
import { covers, fullName, isSameReceiver } from "../radio/status.js";
import { dialReading, parseFrequency, roundTo, signed, withUnit } from "../units.js";
import { tell } from "./notices.js";

/** @import { Radio } from "../radio/radio.js" */
/** @import { Receiver } from "../radio/status.js" */

export class Deck {
  #frequency = byId("frequency", HTMLInputElement);
  #volume = byId("volume", HTMLInputElement);
  #receivers = byId("receivers", HTMLSelectElement);
  /** @type {boolean | undefined} Undefined until the listener has chosen. */
  #isAudible;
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
    this.#frequency.onchange = () => this.#enter();
    this.#frequency.onblur = () => this.show();
    byId("listen").onclick = () => this.toggleSound();
    this.#volume.oninput = () => this.#setSound(true);
    this.#receivers.onchange = () => {
      const receiver = radio.receivers[this.#receivers.selectedIndex];
      const tuning = covers(receiver, radio.listener.tuning.frequency) ? radio.listener.tuning : {};
      radio.open({ ...tuning, receiver: fullName(receiver) });
    };
  }

  /** @param {number} steps */
  step(steps) {
    const { frequency, mode } = this.#radio.listener.tuning;
    this.#tuneTo(roundTo(frequency, MODES[mode].step) + steps * MODES[mode].step);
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
    if (document.activeElement !== this.#frequency && this.#frequency.value !== dial) this.#frequency.value = dial;
    const title = `${withUnit(frequency, 10)} ${mode.toUpperCase()} · ozyd`;
    if (document.title !== title) document.title = title;
    for (const key of byId("modes").querySelectorAll("button")) key.ariaPressed = `${key.value === mode}`;
    setText("passband-text", `${signed(passband[0])} to ${signed(passband[1])} Hz`);
    this.#showReceivers();
  }

  #showReceivers() {
    const { receiver, receivers } = this.#radio;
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

  #enter() {
    const typed = this.#frequency.value;
    const frequency = parseFrequency(typed, (hertz) => Boolean(this.#radio.covering(hertz)));
    if (frequency !== undefined) this.#tuneTo(frequency);
    else if (typed.trim()) tell(`“${typed.slice(0, 40)}” is no frequency. Try 7074, 7.074 or 7074 kHz.`);
  }

  /** @param {number} frequency */
  #tuneTo(frequency) {
    const { listener, receiver, viewport } = this.#radio;
    this.wake();
    listener.tune({ frequency });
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
