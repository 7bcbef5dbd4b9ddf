// Gets the waterfall's rows by two streams: the live one shows at once, while the other fills in the past below it.

/** @import { Rows } from "../scope/rows.js" */
/** @import { Answer, Connection, Keys } from "./connection.js" */
/** @import { Frame } from "./frames.js" */
/** @typedef {Keys & { frequency: number, span: number, pixels: number, interval: number }} Shape */
/**
 * @typedef {object} Host
 * @property {(frame: Frame) => void} onRow
 * @property {(answer: Answer) => void} onRefused
 */

export class View {
  /** @type {Shape | undefined} */
  #shape;
  /** @type {string | undefined} How far back to fill, until that is done. */
  #history;
  /** The index of the first live row of this shape. */
  #firstLive = Infinity;
  #rows;
  #host;
  #sends;

  /**
   * @param {Connection} connection
   * @param {Rows} rows
   * @param {Host} host
   */
  constructor(connection, rows, host) {
    this.#rows = rows;
    this.#host = host;
    const live = this.#addStream(
      connection,
      () => ({}),
      ({ index }) => (this.#firstLive = Math.min(this.#firstLive, index)),
    );
    const past = this.#addStream(
      connection,
      () => (this.#history ? { history: this.#history } : undefined),
      ({ index }) => {
        rows.filledTo(index < this.#firstLive ? index : Infinity);
        if (index < this.#firstLive || !this.#history) return;
        this.#history = undefined;
        past();
      },
    );
    this.#sends = [live, past];
  }

  /**
   * @param {Shape} shape
   * @param {number} seconds Of the past.
   */
  ask(shape, seconds) {
    [this.#shape, this.#history, this.#firstLive] = [shape, `${Math.ceil(seconds)}s`, Infinity];
    this.#rows.filledTo(-1);
    for (const send of this.#sends) send();
  }

  /** Forgets the rows, and ignores those that are under way. */
  clear() {
    this.#shape = undefined;
    this.#rows.clear();
  }

  /**
   * @param {Connection} connection
   * @param {() => Keys | undefined} ownKeys
   * @param {(frame: Frame) => void} onRow
   */
  #addStream(connection, ownKeys, onRow) {
    /** @type {Shape | undefined} */
    let sent;
    /** @type {Shape | undefined} */
    let inForce;
    return connection.addStream({
      keys: () => {
        const own = ownKeys();
        sent = this.#shape;
        return sent && own && { mode: "view", ...sent, ...own };
      },
      onAnswer: (answer) => {
        if (answer.event === "tuned") inForce = sent;
        else if (answer.code) this.#host.onRefused(answer);
      },
      onFrame: (frame) => {
        if (!inForce || inForce !== this.#shape || !fits(frame, inForce)) return;
        this.#rows.add(frame);
        onRow(frame);
        this.#host.onRow(frame);
      },
    });
  }
}

/**
 * Rows of the shape before can follow the answer to a change.
 * @param {Frame} frame
 * @param {Shape} shape
 */
function fits({ frequency, rate, interval, payload }, shape) {
  const middle = frequency + rate / 2 - rate / payload.length / 2;
  return rate === shape.span && interval === shape.interval && Math.abs(middle - shape.frequency) < 0.5;
}
