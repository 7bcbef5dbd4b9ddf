// The daemon as the page knows it: its status, the receiver on the screen, and the streams from it.

import { bandPlan, segmentAt } from "../club/band-plan.js";
import { OwnBookmarks } from "../club/bookmarks.js";
import { Rows } from "../scope/rows.js";
import { Viewport } from "../scope/viewport.js";
import { clamp, roundTo } from "../units.js";
import { Admission } from "./admission.js";
import { CloseUp } from "./close-up.js";
import { Connection } from "./connection.js";
import { FLAGS } from "./frames.js";
import { Listener } from "./listener.js";
import { MODES, isMode } from "./modes.js";
import { RELOADED, explain } from "./refusals.js";
import { RETRY_MS, Retreat } from "./retreat.js";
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
  bookmarks = new OwnBookmarks(() => this.#edited());
  /** It counts the changes of the status and of the bookmarks. */
  edition = 0;
  #screen;
  /** @type {Retreat} */
  #retreat;
  #admission = new Admission();
  #connection = new Connection({
    mayConnect: () => this.#admission.mayConnect(),
    onChange: (isOpen, dismissal) => this.#connectionChanged(isOpen, dismissal),
    onEvent: (name) => this.#happened(name),
  });
  #isStarted = false;
  /** @type {Promise<void> | undefined} */
  #asking;
  /** The last request for the status has failed. */
  #isUnanswered = false;
  #isOutdated = false;
  /** @type {number[] | undefined} A link's view, until the receiver that it lies on is known. */
  #linkedView;
  /** By `performance.now()`: the last request for the status, its last answer, sign of life, and row with a signal. */
  #last = { asked: 0, status: 0, life: 0, signal: 0 };
  #viewTimer = 0;
  #view;

  /** @param {Screen} screen */
  constructor(screen) {
    this.#screen = screen;
    this.#retreat = new Retreat(this, screen.tell);
    this.listener = new Listener(this.#connection, {
      seatFor: (tuning) => this.#seatFor(tuning),
      onTuned: ({ source, receiver }) => this.#tuned({ ...receiver, source }),
      onRefused: (answer, tuning) => {
        this.#linkedView = undefined;
        this.#retreat.refused(answer, tuning);
      },
      mayRewind: () => this.session.past || (screen.tell("This is live, since the past is for members."), false),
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

  get hasSpares() {
    return Object.values(this.status?.sources ?? {}).some((source) => source.spare_receivers > 0);
  }

  get plan() {
    return bandPlan(this.status?.station);
  }

  get session() {
    return this.#admission.session;
  }

  /** A guest's, in seconds. */
  get timeLeft() {
    return this.#isStarted ? this.#admission.timeLeft : undefined;
  }

  /** The seconds since the status came. */
  get statusAge() {
    return (performance.now() - this.#last.status) / 1000;
  }

  /**
   * The state is `connecting`, `offline`, the code of why the visitor is kept out, or the source's state. It is
   * `silent` if the source runs but no tuning is accepted, and the reason is then that refusal's code.
   */
  get condition() {
    if (!this.#isStarted) return { state: this.#admission.state, reason: "" };
    const sources = this.status?.sources ?? {};
    const state = (sources[this.receiver?.source ?? ""] ?? Object.values(sources)[0])?.state ?? "down";
    if (state !== "running" || this.listener.isOpen) return { state, reason: "" };
    return { state: this.#retreat.silence ? "silent" : "tuning", reason: this.#retreat.silence };
  }

  /** @param {number} frequency */
  covering(frequency) {
    return this.receivers.find((one) => covers(one, frequency));
  }

  /**
   * Whether a mode's usual passband has room at a frequency, on a receiver that is there or on a spare one.
   * @param {number} frequency
   * @param {string} mode
   */
  fits(frequency, mode) {
    const [low, high] = MODES[mode].passband;
    const hasRoom = (/** @type {Receiver} */ one) => covers(one, frequency + low) && covers(one, frequency + high);
    const sources = Object.values(this.status?.sources ?? {});
    const canBorrow = sources.some((source) => source.spare_receivers > 0 && source.sample_rate > high - low);
    return this.receivers.some(hasRoom) || (canBorrow && this.session.spare_receivers);
  }

  /**
   * The band plan's, if that fits.
   * @param {number} frequency
   */
  usualMode(frequency) {
    const mode = segmentAt(this.plan, frequency)?.mode;
    return mode && this.fits(frequency, mode) ? mode : undefined;
  }

  /** Connects anew: in another role, or after having been sent away. */
  rejoin() {
    this.#admission.askAgain();
    this.#connection.reconnectNow();
  }

  /** A request that is under way serves every caller. */
  refreshStatus() {
    return (this.#asking ??= this.#askForStatus().finally(() => (this.#asking = undefined)));
  }

  /** @param {Link} link What it leaves out is taken from the receiver's first audio chain, or from the band plan. */
  open(link) {
    const { frequency: wanted = NaN } = link;
    const named = this.receivers.find((one) => fullName(one) === link.receiver);
    const receiver = named ?? this.covering(wanted) ?? this.receivers[0];
    if (receiver) this.#show(receiver);
    const [, chain] =
      this.chains.find(([, { mode, frequency }]) => isMode(mode) && receiver && covers(receiver, frequency)) ?? [];
    const middle = receiver ? roundTo((receiver.covers[0] + receiver.covers[1]) / 2, 100) : FT8_HZ;
    const frequency = link.frequency ?? chain?.frequency ?? middle;
    const mode = link.mode ?? (chain?.frequency === frequency ? chain.mode : (this.usualMode(frequency) ?? "usb"));
    this.listener.listenFrom(undefined, { frequency, mode, passband: link.passband ?? MODES[mode].passband });
    const isOnScreen = receiver && covers(receiver, frequency);
    this.#linkedView = isOnScreen ? undefined : link.view;
    if (link.view && isOnScreen) this.viewport.put(link.view[0], 0.5, link.view[1]);
    else if (receiver && !this.viewport.isWhole) this.viewport.showAll();
  }

  /** @returns {Link} What would open the page as it is now. */
  get link() {
    const { listener, viewport, receiver } = this;
    const view = viewport.isWhole ? undefined : [Math.round(viewport.center), viewport.span];
    const usual = this.covering(listener.tuning.frequency);
    const isUnusual = receiver && usual && fullName(usual) !== fullName(receiver);
    return { ...listener.tuning, view, receiver: isUnusual ? fullName(receiver) : undefined };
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

  #edited() {
    this.edition++;
    this.#screen.onChange();
  }

  async #askForStatus() {
    this.#isOutdated = false;
    const [earlier, status] = [this.status, await fetchStatus().catch(() => undefined)];
    [this.#isUnanswered, this.#last.asked] = [!status, performance.now()];
    if (status) [this.status, this.#last.status] = [status, performance.now()];
    if (status && this.#connection.isOpen && !this.#isStarted) this.#start(earlier ? this.link : this.#screen.link());
    else if (status && earlier && this.#isStarted && layoutOf(status) !== layoutOf(earlier)) this.#followReload();
    this.#edited();
  }

  /** For a status from after this moment. */
  async #refreshAnew() {
    await this.#asking;
    await this.refreshStatus();
  }

  /**
   * @param {boolean} isOpen
   * @param {string} [dismissal]
   */
  #connectionChanged(isOpen, dismissal) {
    this.#isStarted = false;
    if (isOpen) void this.#refreshAnew();
    else this.listener.hangUp();
    if (dismissal) this.#admission.dismissed(dismissal);
    this.#screen.onChange();
  }

  /** @param {string} name */
  async #happened(name) {
    // Health may come and go many times a minute, so it waits for its turn.
    if (name !== "configured") return void (this.#isOutdated = true);
    await Promise.all([this.#refreshAnew(), this.#admission.refresh()]);
    if (this.#isStarted && !this.listener.isOpen) this.#followReload();
    this.#screen.onChange();
  }

  /**
   * The daemon may have restarted with other receivers, and counts its rows afresh if so.
   * @param {Link} link
   */
  #start(link) {
    [this.#isStarted, this.receiver, this.#retreat.silence] = [true, undefined, ""];
    this.#last.life = this.#last.signal = performance.now();
    this.open(link);
    this.reshape(0);
  }

  /** Stays on the frequency if that can still be heard, and otherwise goes where the receiver has gone. */
  #followReload() {
    const { link, receiver } = this;
    const isUntouched = this.receivers.some((one) => isSameReceiver(receiver, one));
    if (isUntouched && this.listener.isOpen) return this.reshape(0);
    const wasListed = receiver && this.receivers.find((one) => fullName(one) === fullName(receiver));
    const canStay = this.covering(this.listener.tuning.frequency) || (this.hasSpares && !wasListed);
    if (!canStay) this.#screen.tell("The owner has moved the receiver.");
    this.listener.hangUp();
    this.#start(canStay ? link : { receiver: wasListed && fullName(wasListed) });
  }

  /** @param {Receiver} receiver */
  #tuned(receiver) {
    this.#show(receiver);
    if (this.#linkedView) this.viewport.put(this.#linkedView[0], 0.5, this.#linkedView[1]);
    [this.#retreat.silence, this.#linkedView] = ["", undefined];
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
  #viewRefused({ code = "" }) {
    if (![...RELOADED, "moved", "gave_way"].includes(code)) this.#screen.tell(explain(code));
    this.reshape(RETRY_MS);
  }

  #watch() {
    const since = (/** @type {number} */ then) => performance.now() - then;
    const rowMs = 1000 * this.rows.interval;
    const isRunning = this.condition.state === "running";
    const isWorried = this.#isOutdated || !isRunning || since(this.#last.signal) > WORRIED_STATUS_MS + rowMs;
    if (this.#connection.isOpen && since(this.#last.asked) > (isWorried ? WORRIED_STATUS_MS : STATUS_MS))
      void this.refreshStatus();
    if (!isRunning && !this.#isUnanswered) this.#last.life = performance.now();
    if (this.#isStarted && since(this.#last.life) > DEAD_MS + rowMs) this.#connection.reconnect();
  }
}

/** @type {(status: Status) => string} Which receivers there are, and what they show. */
const layoutOf = (status) =>
  JSON.stringify(Object.entries(status.sources).map(([name, it]) => [name, it.sample_rate, it.receivers]));
