// What the page does when its tuning is refused, so that it never sits silent without a word.

import { MODES } from "./modes.js";
import { RELOADED, explain } from "./refusals.js";
import { whyNotTuned } from "./why-not.js";

/** @import { Answer } from "./connection.js" */
/** @import { Tuning } from "./listener.js" */
/** @import { Radio } from "./radio.js" */

export const RETRY_MS = 3000;

export class Retreat {
  /** Why nothing at all can be heard, as a refusal's code. It is for the caller to clear once something can. */
  silence = "";
  /** When it last went to the station's own frequency, by `performance.now()`. */
  #lastGaveUp = -Infinity;
  #radio;
  #tell;

  /**
   * @param {Radio} radio
   * @param {(text: string) => void} tell
   */
  constructor(radio, tell) {
    this.#radio = radio;
    this.#tell = tell;
  }

  /**
   * With nothing playing, it asks for less until something is accepted: the usual filter, the usual mode, and then the
   * station's own frequency.
   * @param {Answer} answer
   * @param {Tuning} tuning
   */
  async refused({ event, code = "" }, tuning) {
    const [radio, { listener }] = [this.#radio, this.#radio];
    const retry = () => void setTimeout(() => listener.isOpen || listener.tune({}), RETRY_MS);
    if (event === "closed" && RELOADED.includes(code)) return retry();
    // A reload has taken a right away, and the same tuning may still be heard live.
    if (event === "closed" && code === "members") {
      this.#tell(explain(code));
      return listener.tune({});
    }
    // A reload may have overtaken the request. The page then follows that, and must not explain the old receivers.
    if (code === "uncovered" && !listener.isOpen) {
      await radio.monitor.refreshAnew();
      if (listener.tuning !== tuning) return;
    }
    // Only the first of a row of refusals is about what the listener asked for.
    if (!this.silence) this.#tell(whyNotTuned(code, tuning, radio.coverage));
    if (listener.isOpen || code === "not_held") return;
    this.silence = code;
    const { frequency, mode, passband } = tuning;
    const usual = radio.coverage.usualMode(frequency) ?? "usb";
    if (["busy", "limit", "ended"].includes(code)) retry();
    else if (`${passband}` !== `${MODES[mode].passband}`) listener.tune({ passband: MODES[mode].passband });
    else if (radio.coverage.covering(frequency) && mode !== usual && radio.coverage.fits(frequency, usual))
      listener.tune({ mode: usual });
    else if (performance.now() - this.#lastGaveUp < RETRY_MS) retry();
    else {
      this.#lastGaveUp = performance.now();
      radio.open({});
    }
  }
}
