// The daemon as the page knows it: its status, the receiver on the screen, and the streams from it.

import { Rows } from "../scope/rows.js";
import { Viewport } from "../scope/viewport.js";
import { clamp } from "../units.js";
import { CloseUp } from "./close-up.js";
import { Connection } from "./connection.js";
import { FLAGS } from "./frames.js";
import { Listener } from "./listener.js";
import { MODES, isMode } from "./modes.js";
import { covers, fetchStatus, fullName, isSameReceiver, receiversOf } from "./status.js";
import { View } from "./view.js";

/** @import { Answer, Keys } from "./connection.js" */
/** @import { Link } from "../link.js" */
/** @import { Tuning } from "./listener.js" */
/** @import { Receiver, Status } from "./status.js" */
/**
 * @typedef {object} Screen
 * @property {() => { pixels: number, interval: number } & import("./view.js").Times} shape Of the waterfall.
 * @property {() => Link} link
 * @property {(text: string) => void} tell
 * @property {() => void} onChange
 */

/** Where a radio with nothing but spare receivers starts. */
const FT8_HZ = 7_074_000;
/** A zoom has the server compute the history anew, so it waits for the hand to rest. */
const SETTLE_MS = 200;
const RETRY_MS = 3000;
/** With thousands of chains the status is large, so it is asked for often only when something looks wrong. */
const [STATUS_MS, WORRIED_STATUS_MS] = [60_000, 2000];
/** Silence from a running radio for this long means that the connection is dead. */
const DEAD_MS = 10_000;

export class Radio {
  /** @type {Status | undefined} */
  status;
  /** @type {Receiver | undefined} */
  receiver;
  rows = new Rows();
  viewport = new Viewport(() => this.reshape());
  #screen;
  #connection = new Connection((isOpen) => this.#connectionChanged(isOpen));
  #isStarted = false;
  #isAsking = false;
  /** Why the status could not be had. */
  #failure = "";
  /** By `performance.now()`: the last status, the last sign of life, and the last row with a signal in it. */
  #last = { status: 0, life: 0, signal: 0 };
  #viewTimer = 0;
  #view;

  /** @param {Screen} screen */
  constructor(screen) {
    this.#screen = screen;
    this.listener = new Listener(this.#connection, {
      seatFor: (tuning) => this.#seatFor(tuning),
      onTuned: ({ source, receiver }) => this.#show({ ...receiver, source }),
      onRefused: (answer) => this.#chainRefused(answer),
      onChange: screen.onChange,
    });
    this.#view = new View(this.#connection, this.rows, {
      onRefused: (answer) => this.#viewRefused(answer),
      onRow: (frame) => {
        this.#last.life = performance.now();
        if (!(frame.flags & FLAGS.gap)) this.#last.signal = performance.now();
        screen.onChange();
      },
    });
    this.closeUp = new CloseUp(this.#connection);
    setInterval(() => this.#watch(), 1000);
  }

  get receivers() {
    return this.status ? receiversOf(this.status) : [];
  }

  /** The configured chains of the source on the screen. */
  get chains() {
    return Object.entries(this.status?.chains ?? {}).filter(([, chain]) => chain.source === this.receiver?.source);
  }

  /** `connecting`, `offline`, or the state of the source, and the reason for being offline if the server gave one. */
  get condition() {
    if (!this.#isStarted)
      return { state: this.#failure || this.status ? "offline" : "connecting", reason: this.#failure };
    const sources = this.status?.sources ?? {};
    return { state: (sources[this.receiver?.source ?? ""] ?? Object.values(sources)[0])?.state ?? "down", reason: "" };
  }

  /** @param {number} frequency */
  covering(frequency) {
    return this.receivers.find((one) => covers(one, frequency));
  }

  async refreshStatus() {
    if (this.#isAsking) return;
    this.#isAsking = true;
    try {
      [this.status, this.#failure] = [await fetchStatus(), ""];
    } catch (error) {
      this.#failure = /** @type {Error} */ (error).message;
    }
    [this.#isAsking, this.#last.status] = [false, performance.now()];
    if (!this.#failure && this.#connection.isOpen && !this.#isStarted) this.#start();
    this.#screen.onChange();
  }

  /** @param {Link} link What it leaves out is taken from the receiver's first audio chain. */
  open(link) {
    const named = this.receivers.filter((one) => fullName(one) === link.receiver);
    const { frequency: wanted = NaN } = link;
    const receiver = named[0] ?? this.covering(wanted) ?? this.receivers[0];
    if (receiver) this.#show(receiver);
    const [, chain] =
      this.chains.find(([, { mode, frequency }]) => isMode(mode) && receiver && covers(receiver, frequency)) ?? [];
    const middle = receiver ? Math.round((receiver.covers[0] + receiver.covers[1]) / 2) : FT8_HZ;
    const frequency = link.frequency ?? chain?.frequency ?? middle;
    const mode = link.mode ?? (chain?.frequency === frequency ? chain.mode : "usb");
    this.listener.listenFrom(undefined, { frequency, mode, passband: link.passband ?? MODES[mode].passband });
    if (link.view && receiver && covers(receiver, frequency)) this.viewport.put(link.view[0], 0.5, link.view[1]);
  }

  /**
   * Puts a receiver of this source on the screen, so that the next tuning is on it.
   * @param {string} source
   * @param {number} frequency
   */
  showSource(source, frequency) {
    const suits = (/** @type {Receiver | undefined} */ one) => one?.source === source && covers(one, frequency);
    const receiver = [this.receiver, ...this.receivers].find(suits);
    if (receiver) this.#show(receiver);
    this.viewport.reveal(frequency);
  }

  /**
   * The view that the screen needs has changed.
   * @param {number} afterMs
   */
  reshape(afterMs = SETTLE_MS) {
    clearTimeout(this.#viewTimer);
    this.#viewTimer = setTimeout(() => this.receiver && this.#isStarted && this.#askForView(), afterMs);
    this.#screen.onChange();
  }

  /** @param {boolean} isOpen */
  #connectionChanged(isOpen) {
    this.#isStarted = false;
    if (!isOpen) this.listener.hangUp();
    void this.refreshStatus();
    this.#screen.onChange();
  }

  /** The daemon may have restarted with other receivers, and counts its rows afresh if so. */
  #start() {
    const link = this.#screen.link();
    [this.#isStarted, this.receiver] = [true, undefined];
    this.#last.life = this.#last.signal = performance.now();
    this.open(link);
    this.reshape(0);
  }

  /** @param {Receiver} receiver */
  #show(receiver) {
    if (!isSameReceiver(this.receiver, receiver)) {
      this.receiver = receiver;
      this.#view.clear();
      this.viewport.showAll(receiver.span);
    }
  }

  /**
   * Names the receiver on the screen, unless it is a spare one or the frequencies have left it.
   * @param {number[]} frequencies
   * @returns {Keys}
   */
  seat(frequencies) {
    const listed = this.receivers.find((one) => isSameReceiver(this.receiver, one));
    const stays = listed && frequencies.every((frequency) => covers(listed, frequency));
    return stays ? { source: listed.source, receiver: listed.name } : {};
  }

  /** @param {Tuning} tuning */
  #seatFor({ frequency, passband }) {
    return this.seat(passband.map((edge) => frequency + edge));
  }

  #askForView() {
    const { pixels, interval, ...times } = this.#screen.shape();
    const [bottom, top] = this.receiver?.covers ?? [];
    // A view's middle must be covered, though its edges need not be.
    const frequency = Math.round(clamp(this.viewport.center, bottom + 1, top - 1));
    const span = this.viewport.span + 2 * Math.floor(Math.abs(frequency - this.viewport.center));
    this.#view.ask({ frequency, span, pixels, interval, ...this.seat([]) }, times);
  }

  /** @param {Answer} answer */
  #viewRefused({ code, error = "" }) {
    if (code !== "moved") this.#screen.tell(error);
    this.reshape(RETRY_MS);
  }

  /** @param {Answer} answer */
  #chainRefused({ code, error = "" }) {
    this.#screen.tell(code === "not_held" ? "That moment has left the history, so this is live." : error);
    if (this.listener.isOpen) return;
    const { frequency } = this.listener.tuning;
    if (code === "uncovered" && this.receiver && !covers(this.receiver, frequency)) this.open({});
    else if (code !== "invalid") setTimeout(() => this.listener.isOpen || this.listener.tune({}), RETRY_MS);
  }

  #watch() {
    const since = (/** @type {number} */ then) => performance.now() - then;
    const rowMs = 1000 * this.rows.interval;
    const isRunning = this.condition.state === "running";
    const isWorried = !isRunning || since(this.#last.signal) > WORRIED_STATUS_MS + rowMs;
    if (this.#connection.isOpen && since(this.#last.status) > (isWorried ? WORRIED_STATUS_MS : STATUS_MS))
      void this.refreshStatus();
    if (!isRunning && !this.#failure) this.#last.life = performance.now();
    if (this.#isStarted && since(this.#last.life) > DEAD_MS + rowMs) this.#connection.reconnect();
  }
}
