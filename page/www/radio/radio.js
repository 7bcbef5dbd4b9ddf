// The receiver on the screen and the streams from it, kept going through reconnections and reloads.

import { OwnBookmarks } from "../club/bookmarks.js";
import { Rows } from "../scope/rows.js";
import { Viewport } from "../scope/viewport.js";
import { clamp } from "../units.js";
import { Admission } from "./admission.js";
import { CloseUp } from "./close-up.js";
import { Connection } from "./connection.js";
import { Coverage } from "./coverage.js";
import { Listener } from "./listener.js";
import { Monitor } from "./monitor.js";
import { RELOADED, explain } from "./refusals.js";
import { RETRY_MS, Retreat } from "./retreat.js";
import { covers, fullName, isSameReceiver } from "./status.js";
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

/** A zoom has the server compute the history anew, so it waits for the hand to rest. */
const SETTLE_MS = 200;

export class Radio {
  monitor = new Monitor((status, earlier) => this.#statusCame(status, earlier));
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
  /** @type {number[] | undefined} A link's view, until the receiver that it lies on is known. */
  #linkedView;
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
        void this.#retreat.refused(answer, tuning);
      },
      mayRewind: () => this.session.past || (screen.tell("This is live, since the past is for members."), false),
      onChange: screen.onChange,
    });
    this.#view = new View(this.#connection, this.rows, {
      onRefused: (answer) => this.#viewRefused(answer),
      onRow: (frame) => {
        this.monitor.noteLife(frame);
        screen.onChange();
      },
    });
    this.closeUp = new CloseUp(this.#connection);
    setInterval(() => this.#watch(), 1000);
  }

  get status() {
    return this.monitor.status;
  }

  get coverage() {
    return new Coverage(this.status, this.session.spare_receivers);
  }

  get session() {
    return this.#admission.session;
  }

  /** A guest's, in seconds. */
  get timeLeft() {
    return this.#isStarted ? this.#admission.timeLeft : undefined;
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

  /** Connects anew: in another role, or after having been sent away. */
  rejoin() {
    this.#admission.askAgain();
    this.#connection.reconnectNow();
  }

  /** @param {Link} link */
  open(link) {
    const { receiver, tuning } = this.coverage.complete(link);
    if (receiver) this.#show(receiver);
    this.listener.listenFrom(undefined, tuning);
    const isOnScreen = receiver && covers(receiver, tuning.frequency);
    this.#linkedView = isOnScreen ? undefined : link.view;
    if (link.view && isOnScreen) this.viewport.put(link.view[0], 0.5, link.view[1]);
    else if (receiver && !this.viewport.isWhole) this.viewport.showAll();
  }

  /** @returns {Link} What would open the page as it is now. */
  get link() {
    const { listener, viewport, receiver } = this;
    const view = viewport.isWhole ? undefined : [Math.round(viewport.center), viewport.span];
    const usual = this.coverage.covering(listener.tuning.frequency);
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
    const receiver = [this.receiver, ...this.coverage.receivers].find(suits);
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

  /**
   * @param {Status} [status]
   * @param {Status} [earlier]
   */
  #statusCame(status, earlier) {
    if (status && this.#connection.isOpen && !this.#isStarted) this.#start(earlier ? this.link : this.#screen.link());
    else if (status && earlier && this.#isStarted && layoutOf(status) !== layoutOf(earlier)) this.#followReload();
    this.#edited();
  }

  /**
   * @param {boolean} isOpen
   * @param {string} [dismissal]
   */
  #connectionChanged(isOpen, dismissal) {
    this.#isStarted = false;
    if (isOpen) void this.monitor.refreshAnew();
    else this.listener.hangUp();
    if (dismissal) this.#admission.dismissed(dismissal);
    this.#screen.onChange();
  }

  /** @param {string} name */
  async #happened(name) {
    if (name !== "configured") return this.monitor.refreshSoon();
    await Promise.all([this.monitor.refreshAnew(), this.#admission.refresh()]);
    if (this.#isStarted && !this.listener.isOpen) this.#followReload();
    this.#screen.onChange();
  }

  /**
   * The daemon may have restarted with other receivers, and counts its rows afresh if so.
   * @param {Link} link
   */
  #start(link) {
    [this.#isStarted, this.receiver, this.#retreat.silence] = [true, undefined, ""];
    this.monitor.noteLife();
    this.open(link);
    this.reshape(0);
  }

  /** Stays on the frequency if that can still be heard, and otherwise goes where the receiver has gone. */
  #followReload() {
    const { link, receiver } = this;
    const isUntouched = this.coverage.receivers.some((one) => isSameReceiver(receiver, one));
    if (isUntouched && this.listener.isOpen) return this.reshape(0);
    const wasListed = receiver && this.coverage.named(fullName(receiver));
    const canStay = this.coverage.covering(this.listener.tuning.frequency) || (this.coverage.hasSpares && !wasListed);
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
    const listed = this.coverage.receivers.find((one) => isSameReceiver(this.receiver, one));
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
    // A spare receiver that has moved has gone with the listener, so the view can follow at once.
    this.reshape(code === "moved" ? SETTLE_MS : RETRY_MS);
  }

  #watch() {
    if (!this.#connection.isOpen) return;
    const isDead = this.monitor.watch(this.condition.state === "running", 1000 * this.rows.interval);
    if (isDead && this.#isStarted) this.#connection.reconnect();
  }
}

/** @type {(status: Status) => string} Which receivers there are, and what they show. */
const layoutOf = (status) =>
  JSON.stringify(Object.entries(status.sources).map(([name, it]) => [name, it.sample_rate, it.receivers]));
