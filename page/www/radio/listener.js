// The listener's own chain: what it is tuned to, when, and how strong it is.

import { Player } from "../audio/player.js";
import { dialAfter } from "../scope/signal.js";
import { clamp, isoTime } from "../units.js";
import { FLAGS, audioOf } from "./frames.js";
import { MODES } from "./modes.js";

/** @import { Reading } from "../panel/meter.js" */
/** @import { Answer, Connection, Keys } from "./connection.js" */
/** @import { Frame } from "./frames.js" */
/** @typedef {{ frequency: number, mode: string, passband: number[] }} Tuning */
/**
 * @typedef {object} Host
 * @property {(tuning: Tuning) => Keys} seatFor The source and receiver to ask for, if any.
 * @property {(answer: Answer) => void} onTuned
 * @property {(answer: Answer, tuning: Tuning) => void} onRefused
 * @property {() => boolean} mayRewind
 * @property {() => void} onChange
 */

const NARROWEST_HZ = 50;

export class Listener {
  /** @type {Tuning} What was last asked for. A refusal puts it back. */
  tuning = { frequency: 0, mode: "usb", passband: MODES.usb.passband };
  isLive = true;
  /** Whether the server is sending this chain. */
  isOpen = false;
  /** @type {number | undefined} A moment that was asked for, until it plays. */
  #sought;
  /** @type {{ tuning: Tuning, start?: number }} */
  #sent = { tuning: this.tuning };
  #accepted = this.#sent;
  #arrivedUntil = 0;
  /** @type {(Reading & { utc: number })[]} They wait until their audio is heard. */
  #readings = [];
  /** @type {Player | undefined} */
  #player;
  #host;
  #send;

  /**
   * @param {Connection} connection
   * @param {Host} host
   */
  constructor(connection, host) {
    this.#host = host;
    this.#send = connection.addStream({
      keys: () => this.#keys(),
      onAnswer: (answer, isLatest) => this.#answered(answer, isLatest),
      onFrame: (frame) => this.#receive(frame),
    });
  }

  /** The UTC of what is being heard. */
  get playhead() {
    return this.#sought ?? this.#arrivedUntil - (this.#player?.delay ?? 0);
  }

  /** Whether the server has agreed to the last tuning. */
  get isSettled() {
    return this.isOpen && this.tuning === this.#accepted.tuning;
  }

  /** @returns {Reading | undefined} */
  get reading() {
    return this.#readings[0];
  }

  /** @param {number} gain The first call must come from a click or a key. */
  setVolume(gain) {
    (this.#player ??= new Player()).setVolume(gain);
  }

  /** @param {Partial<Tuning>} change A new mode brings its own passband, and keeps a signal that was clicked. */
  tune(change) {
    const { mode = this.tuning.mode } = change;
    const passband = mode === this.tuning.mode ? this.tuning.passband : MODES[mode].passband;
    const isNewMode = mode !== this.tuning.mode && change.frequency === undefined;
    const frequency = isNewMode ? dialAfter(this.tuning, { mode, passband }) : this.tuning.frequency;
    this.tuning = { ...this.tuning, frequency, passband, ...change };
    this.#send();
    this.#host.onChange();
  }

  /** @param {number[]} passband It is kept within what the mode allows. */
  setPassband([low, high]) {
    const [bottom, top] = MODES[this.tuning.mode].limits;
    const [oldLow, oldHigh] = this.tuning.passband;
    const newLow = low === oldLow ? low : clamp(low, bottom, Math.min(high, top) - NARROWEST_HZ);
    this.tune({ passband: [newLow, high === oldHigh ? high : clamp(high, newLow + NARROWEST_HZ, top)] });
  }

  /**
   * @param {number | undefined} utc Or live.
   * @param {Partial<Tuning>} change
   */
  listenFrom(utc, change = {}) {
    const start = utc !== undefined && this.#host.mayRewind() ? utc : undefined;
    [this.#sought, this.isLive] = [start, start === undefined];
    this.tune(change);
  }

  /** The connection is gone. */
  hangUp() {
    [this.isOpen, this.isLive, this.#sought, this.#readings] = [false, true, undefined, []];
  }

  /** @returns {Keys} */
  #keys() {
    const start = this.isLive ? undefined : this.playhead;
    this.#sent = { tuning: this.tuning, start };
    const past = start === undefined ? {} : { start: isoTime(start), pace: "real" };
    return { ...this.tuning, ...this.#host.seatFor(this.tuning), format: "s16", ...past };
  }

  /**
   * @param {Answer} answer
   * @param {boolean} isLatest
   */
  #answered(answer, isLatest) {
    if (answer.event === "tuned") {
      if (this.#sent.start !== undefined || this.#accepted.start !== undefined) {
        this.#player?.flush();
        [this.#arrivedUntil, this.#readings] = [this.#sent.start ?? this.#arrivedUntil, []];
      }
      [this.#accepted, this.isOpen] = [this.#sent, true];
      if (!isLatest) return;
      this.#sought = undefined;
      this.#host.onTuned(answer);
    } else if (answer.event === "closed") {
      this.hangUp();
      this.#host.onRefused(answer, this.tuning);
    } else if (isLatest) {
      const refused = this.tuning;
      [this.#sought, this.isLive] = [undefined, !this.isOpen || this.#accepted.start === undefined];
      if (answer.code === "not_held") this.listenFrom(undefined);
      else if (this.isOpen) this.tuning = this.#accepted.tuning;
      this.#host.onRefused(answer, refused);
    }
    this.#host.onChange();
  }

  /** @param {Frame} frame */
  #receive(frame) {
    const [{ utc, level, noise, flags, rate }, samples] = [frame, audioOf(frame)];
    this.#player?.play(samples, rate);
    this.#arrivedUntil = utc + samples.length / rate;
    this.#readings.push({ utc, level: flags & FLAGS.gap ? NaN : level, noise, isDbm: Boolean(flags & FLAGS.dBm) });
    const heard = this.#arrivedUntil - (this.#player?.delay ?? 0);
    this.#readings.splice(
      0,
      this.#readings.findLastIndex((reading) => reading.utc <= heard),
    );
  }
}
