// What the station can hear, by one status: its receivers, and which modes have room at a frequency.

import { bandPlan, segmentAt } from "../club/band-plan.js";
import { roundTo } from "../units.js";
import { MODES, isMode } from "./modes.js";
import { covers, fullName, receiversOf } from "./status.js";

/** @import { Link } from "../link.js" */
/** @import { Receiver, Status } from "./status.js" */

/** Where a radio with nothing but spare receivers starts. */
const FT8_HZ = 7_074_000;

export class Coverage {
  #status;
  #mayBorrow;

  /**
   * @param {Status | undefined} status
   * @param {boolean} mayBorrow Whether the visitor may have a spare receiver.
   */
  constructor(status, mayBorrow) {
    this.#status = status;
    this.#mayBorrow = mayBorrow;
  }

  get receivers() {
    return this.#status ? receiversOf(this.#status) : [];
  }

  get hasSpares() {
    return this.#sourcesWithSpares.length > 0;
  }

  get plan() {
    return bandPlan(this.#status?.station);
  }

  /** @param {string | undefined} source */
  chainsOf(source) {
    return Object.entries(this.#status?.chains ?? {}).filter(([, chain]) => chain.source === source);
  }

  /** @param {number} frequency */
  covering(frequency) {
    return this.receivers.find((one) => covers(one, frequency));
  }

  /** @param {string | undefined} name A full one. */
  named(name) {
    return this.receivers.find((one) => fullName(one) === name);
  }

  /**
   * Whether a mode's usual passband has room at a frequency, on a receiver that is there or on a spare one.
   * @param {number} frequency
   * @param {string} mode
   */
  fits(frequency, mode) {
    const [low, high] = MODES[mode].passband;
    const hasRoom = (/** @type {Receiver} */ one) => covers(one, frequency + low) && covers(one, frequency + high);
    const canBorrow = this.#mayBorrow && this.#sourcesWithSpares.some((source) => source.sample_rate > high - low);
    return this.receivers.some(hasRoom) || canBorrow;
  }

  /**
   * The band plan's, if that fits.
   * @param {number} frequency
   */
  usualMode(frequency) {
    const mode = segmentAt(this.plan, frequency)?.mode;
    return mode && this.fits(frequency, mode) ? mode : undefined;
  }

  /** @param {Link} link What it leaves out is taken from the receiver's first audio chain, or from the band plan. */
  complete(link) {
    /** @type {Receiver | undefined} */
    const receiver = this.named(link.receiver) ?? this.covering(link.frequency ?? NaN) ?? this.receivers[0];
    const chains = this.chainsOf(receiver?.source).map(([, chain]) => chain);
    const chain = chains.find(({ mode, frequency }) => isMode(mode) && covers(receiver, frequency));
    const middle = receiver ? roundTo((receiver.covers[0] + receiver.covers[1]) / 2, 100) : FT8_HZ;
    const frequency = link.frequency ?? chain?.frequency ?? middle;
    const mode = link.mode ?? (chain?.frequency === frequency ? chain.mode : (this.usualMode(frequency) ?? "usb"));
    return { receiver, tuning: { frequency, mode, passband: link.passband ?? MODES[mode].passband } };
  }

  get #sourcesWithSpares() {
    return Object.values(this.#status?.sources ?? {}).filter((source) => source.spare_receivers > 0);
  }
}
