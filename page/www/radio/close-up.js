// A few rows of a narrow view, from a stream that is open only while they come.

/** @import { Connection, Keys } from "./connection.js" */
/** @import { Frame } from "./frames.js" */

/** For the first row, and then for the rest, which come only at the speed of the air where there is no past. */
const [FIRST_MS, REST_MS] = [3000, 400];

export class CloseUp {
  /** @type {{ keys: Keys, count: number, rows: Frame[], resolve: (rows: Frame[]) => void } | undefined} */
  #wanted;
  /** @type {Keys | undefined} */
  #sent;
  /** @type {Keys | undefined} */
  #inForce;
  #timer = 0;
  #send;

  /** @param {Connection} connection */
  constructor(connection) {
    this.#send = connection.addStream({
      keys: () => (this.#sent = this.#wanted?.keys),
      onAnswer: ({ event, code }, isLatest) => {
        this.#inForce = event === "tuned" ? this.#sent : undefined;
        if (code && isLatest) this.#finish();
      },
      onFrame: (frame) => {
        if (!this.#wanted || this.#wanted.keys !== this.#inForce) return;
        const count = this.#wanted.rows.push(frame);
        if (count === this.#wanted.count) this.#finish();
        else if (count === 1) this.#finishAfter(REST_MS);
      },
    });
  }

  /**
   * Resolves to fewer if they are slow or refused, or if others are asked for.
   * @param {Keys} keys
   * @param {number} count
   * @returns {Promise<Frame[]>}
   */
  take(keys, count) {
    this.#wanted?.resolve([]);
    return new Promise((resolve) => {
      this.#wanted = { keys: { mode: "view", ...keys }, count, rows: [], resolve };
      this.#finishAfter(FIRST_MS);
      this.#send();
    });
  }

  /** @param {number} ms */
  #finishAfter(ms) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#finish(), ms);
  }

  #finish() {
    if (!this.#wanted) return;
    this.#wanted.resolve(this.#wanted.rows);
    this.#wanted = undefined;
    this.#send();
  }
}
