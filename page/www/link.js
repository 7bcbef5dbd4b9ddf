// The address holds the tuning, as in #frequency=7074000&mode=usb.

import { MODES, isMode } from "./radio/modes.js";
import { fullName, isSameReceiver } from "./radio/status.js";
import { parseFrequency } from "./units.js";

/** @import { Radio } from "./radio/radio.js" */
/**
 * @typedef {object} Link
 * @property {number} [frequency]
 * @property {string} [mode]
 * @property {number[]} [passband]
 * @property {number[]} [view] Its middle and its span.
 * @property {string} [receiver] As `source.name`.
 */

/**
 * What cannot be read is left out.
 * @param {Radio} radio
 * @returns {Link}
 */
export function readLink(radio) {
  const keys = new URLSearchParams(location.hash.slice(1));
  const pair = (/** @type {string} */ key) => {
    const numbers = keys.get(key)?.split(",").map(Number);
    return numbers?.length === 2 && numbers.every(Number.isFinite) ? numbers : undefined;
  };
  const mode = keys.get("mode")?.toLowerCase() ?? "";
  const typed = keys.get("frequency") ?? "";
  return {
    frequency: /^-?\d+$/.test(typed) ? Number(typed) : parseFrequency(typed, (hertz) => Boolean(radio.covering(hertz))),
    mode: isMode(mode) ? mode : undefined,
    passband: pair("passband"),
    view: pair("view"),
    receiver: keys.get("receiver") ?? undefined,
  };
}

/** @param {Radio} radio */
export function writeLink(radio) {
  const { listener, viewport, receiver } = radio;
  if (!receiver) return;
  const { frequency, mode, passband } = listener.tuning;
  let hash = `#frequency=${Math.round(frequency)}&mode=${mode}`;
  if (`${passband}` !== `${MODES[mode].passband}`) hash += `&passband=${passband}`;
  if (!viewport.isWhole) hash += `&view=${Math.round(viewport.center)},${viewport.span}`;
  const usual = radio.covering(frequency);
  if (usual && !isSameReceiver(usual, receiver)) hash += `&receiver=${encodeURIComponent(fullName(receiver))}`;
  if (hash !== location.hash) history.replaceState(null, "", hash);
}
