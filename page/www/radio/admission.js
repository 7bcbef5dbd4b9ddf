// Whether the visitor is let in, and why not.

import { codeOf } from "./refusals.js";
import { UNKNOWN_SESSION, fetchSession } from "./session.js";

/** After these, the page comes back only when it is asked to, or an unattended tab would take a place for ever. */
const FINAL = ["disconnected", "time_up"];

export class Admission {
  session = UNKNOWN_SESSION;
  /** `connecting`, `offline`, or the code of why the visitor is kept out. */
  state = "connecting";
  #isHeld = false;
  /** When the session came, by `performance.now()`. */
  #since = 0;

  /** In seconds, or undefined if there is no limit. */
  get timeLeft() {
    const { time_left } = this.session;
    return time_left === null ? undefined : Math.max(0, time_left - (performance.now() - this.#since) / 1000);
  }

  /** Resolves to the code of why a socket would not be let in, if it would not. */
  async refresh() {
    try {
      [this.session, this.#since] = [await fetchSession(), performance.now()];
      return this.session.refusal?.code;
    } catch (error) {
      return codeOf(error);
    }
  }

  async mayConnect() {
    const refusal = await this.refresh();
    if (this.#isHeld) return false;
    // One who has given way is waiting for a place like any other, but should go on seeing why.
    if (this.state !== "gave_way" || refusal !== "busy") this.state = refusal ?? "connecting";
    return !refusal;
  }

  /** @param {string} code */
  dismissed(code) {
    this.#isHeld = FINAL.includes(code);
    this.state = code === "ended" ? "offline" : code;
  }

  askAgain() {
    [this.#isHeld, this.state] = [false, "connecting"];
  }
}
