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
  /** It counts the visitor's requests to be let in. An answer from before a sign-in says nothing of the new role. */
  #round = 0;

  /** In seconds, or undefined if there is no limit. */
  get timeLeft() {
    const { time_left } = this.session;
    return time_left === null ? undefined : Math.max(0, time_left - (performance.now() - this.#since) / 1000);
  }

  /** Resolves to the code of why a socket would not be let in, if it would not. */
  async refresh() {
    try {
      const [round, session] = [this.#round, await fetchSession()];
      if (round === this.#round) [this.session, this.#since] = [session, performance.now()];
      return session.refusal?.code;
    } catch (error) {
      return codeOf(error);
    }
  }

  async mayConnect() {
    const [round, refusal] = [this.#round, await this.refresh()];
    if (this.#isHeld || round !== this.#round) return false;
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
    this.#round++;
  }
}
