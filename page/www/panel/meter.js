// The S-meter.

import { byId, element, setText } from "../dom.js";
import { clamp, signed } from "../units.js";

/** @typedef {{ level: number, noise: number, isDbm: boolean }} Reading */

const [S0_DBM, S9_DBM, TOP_DBM] = [-127, -73, -13];
const S_UNIT_DB = 6;
/** Above 30 MHz, S9 is -93 dBm. */
const [VHF_HZ, VHF_DB] = [30e6, 20];
const FALL_DB = 1.5;

/** @type {(dbm: number) => string} */
const along = (dbm) => `${(100 * (dbm - S0_DBM)) / (TOP_DBM - S0_DBM)}%`;

export class Meter {
  #shown = -Infinity;

  constructor() {
    const mark = (/** @type {string} */ text, /** @type {number} */ dbm) => {
      const span = element("span", { className: dbm > S9_DBM ? "over" : "" }, text);
      span.style.left = along(dbm);
      return span;
    };
    byId("meter-scale").append(
      ...[1, 3, 5, 7, 9].map((s) => mark(s === 1 ? "S1" : `${s}`, S0_DBM + s * S_UNIT_DB)),
      ...[20, 40, 60].map((over) => mark(`+${over}`, S9_DBM + over)),
    );
  }

  /**
   * Without a calibration, the radio's full scale is the meter's.
   * @param {Reading | undefined} reading
   * @param {number} frequency
   * @param {number} bandwidth
   */
  show(reading, frequency, bandwidth) {
    const bar = byId("meter-bar");
    if (!reading || !Number.isFinite(reading.level)) {
      bar.style.removeProperty("--level");
      for (const id of ["meter-s", "meter-level", "meter-snr"]) setText(id, "");
      this.#shown = -Infinity;
      return;
    }
    const level = (this.#shown = Math.max(reading.level, this.#shown - FALL_DB));
    const dbm = clamp(level + (reading.isDbm ? (frequency > VHF_HZ ? VHF_DB : 0) : TOP_DBM), S0_DBM, TOP_DBM);
    const overNoise = level - reading.noise - 10 * Math.log10(bandwidth);
    bar.style.setProperty("--level", along(dbm));
    bar.ariaValueNow = dbm.toFixed(0);
    const over = Math.round(dbm - S9_DBM);
    setText("meter-s", over > 0 ? `S9 +${over}` : `S${Math.round((dbm - S0_DBM) / S_UNIT_DB)}`);
    setText("meter-level", `${signed(level)} ${reading.isDbm ? "dBm" : "dBFS"}`);
    setText("meter-snr", Number.isFinite(overNoise) ? `${Math.max(0, Math.round(overNoise))} dB over noise` : "");
  }
}
