// Keeps the daemon's status fresh, and notices a connection that has died.

import { FLAGS } from "./frames.js";
import { fetchStatus } from "./status.js";

/** @import { Frame } from "./frames.js" */
/** @import { Status } from "./status.js" */

/** With thousands of chains the status is large, so it is asked for often only when something looks wrong. */
const [STATUS_MS, WORRIED_STATUS_MS] = [60_000, 2000];
/** Silence from a running radio for this long means that the connection is dead. */
const DEAD_MS = 10_000;

const since = (/** @type {number} */ then) => performance.now() - then;

export class Monitor {
  /** @type {Status | undefined} */
  status;
  /** @type {Promise<void> | undefined} */
  #asking;
  /** The last request for the status has failed. */
  #isUnanswered = false;
  #isOutdated = false;
  /** By `performance.now()`: the last request for the status, its last answer, sign of life, and row with a signal. */
  #last = { asked: 0, status: 0, life: 0, signal: 0 };
  #onAnswer;

  /** @param {(status?: Status, earlier?: Status) => void} onAnswer The status is missing if the request has failed. */
  constructor(onAnswer) {
    this.#onAnswer = onAnswer;
  }

  /** The seconds since the status came. */
  get age() {
    return since(this.#last.status) / 1000;
  }

  /** A request that is under way serves every caller. */
  refresh() {
    return (this.#asking ??= this.#ask().finally(() => (this.#asking = undefined)));
  }

  /** For a status from after this moment. */
  async refreshAnew() {
    await this.#asking;
    await this.refresh();
  }

  /** Health may come and go many times a minute, so it waits for its turn. */
  refreshSoon() {
    this.#isOutdated = true;
  }

  /** @param {Frame} [row] Without one, the streams have only just been started. */
  noteLife(row) {
    this.#last.life = performance.now();
    if (!row || !(row.flags & FLAGS.gap)) this.#last.signal = performance.now();
  }

  /**
   * To be called every second while connected. Returns whether the connection is dead.
   * @param {boolean} isRunning Whether rows should be coming.
   * @param {number} rowMs
   */
  watch(isRunning, rowMs) {
    const isWorried = this.#isOutdated || !isRunning || since(this.#last.signal) > WORRIED_STATUS_MS + rowMs;
    if (since(this.#last.asked) > (isWorried ? WORRIED_STATUS_MS : STATUS_MS)) void this.refresh();
    if (!isRunning && !this.#isUnanswered) this.#last.life = performance.now();
    return since(this.#last.life) > DEAD_MS + rowMs;
  }

  async #ask() {
    this.#isOutdated = false;
    const [earlier, status] = [this.status, await fetchStatus().catch(() => undefined)];
    [this.#isUnanswered, this.#last.asked] = [!status, performance.now()];
    if (status) [this.status, this.#last.status] = [status, performance.now()];
    this.#onAnswer(status, earlier);
  }
}
