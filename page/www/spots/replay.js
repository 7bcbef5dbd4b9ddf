// Plays the very transmission that a spot came from.

import { tell } from "../panel/notices.js";

/** @import { Radio } from "../radio/radio.js" */
/** @import { Spot } from "./feed.js" */

const PITCH_HZ = 1000;
/** Around FT4, the widest, and few of its neighbours. */
const PASSBAND = [PITCH_HZ - 50, PITCH_HZ + 130];
/** The history moves on while the request is under way. */
const MARGIN_SECONDS = 1;

/** @type {(radio: Radio, spot: Spot) => number} */
export const slotSeconds = (radio, spot) => radio.status?.skimming?.modes[spot.mode] ?? 0;

/**
 * From its start, or from as much of it as is held. Resolves to whether any is.
 * @param {Radio} radio
 * @param {Spot} spot
 */
export async function replay(radio, spot) {
  await radio.monitor.refresh();
  const oldest = Date.parse(radio.status?.sources[spot.source]?.oldest ?? "") / 1000;
  const start = Math.max(spot.utc, oldest + MARGIN_SECONDS);
  if (!(start < spot.utc + slotSeconds(radio, spot))) {
    tell("That transmission has left the history.");
    return false;
  }
  radio.showSource(spot.source, spot.frequency);
  radio.listener.listenFrom(start, { frequency: spot.frequency - PITCH_HZ, mode: "usb", passband: PASSBAND });
  return true;
}
