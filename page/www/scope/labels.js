// Bookmarks and configured chains, as labels that tune to them.

import { byId, element, patch } from "../dom.js";
import { MODES, isMode } from "../radio/modes.js";
import { clamp } from "../units.js";

/** @import { Radio } from "../radio/radio.js" */
/** @import { ChainStatus } from "../radio/status.js" */
/** @typedef {Pick<ChainStatus, "frequency" | "mode" | "passband">} Target */

const [LANE_HEIGHT, LETTER_WIDTH, WIDEST] = [21, 6.5, 150];
/** The pixels that labels leave for the axis and the band plan, as far as two to four lanes allow. */
const KEPT_CLEAR = 48;

/**
 * Where more crowd together than fit, the others appear on zooming in. Bookmarks come first, and chains of I/Q last.
 * @param {Radio} radio
 * @param {(target: Target) => void} onChoose
 */
export function placeLabels(radio, onChoose) {
  const { clientWidth, clientHeight } = byId("upper");
  const bookmarks = [...radio.bookmarks.list, ...(radio.status?.station.bookmarks ?? [])].map((bookmark) => {
    const mode = bookmark.mode ?? radio.coverage.usualMode(bookmark.frequency) ?? "";
    return { passband: MODES[mode]?.passband, ...bookmark, mode, className: "bookmark" };
  });
  const chains = radio.coverage
    .chainsOf(radio.receiver?.source)
    .map(([name, chain]) => ({ ...chain, name, className: "" }));
  chains.sort((a, b) => Number(isMode(b.mode)) - Number(isMode(a.mode)) || a.frequency - b.frequency);
  /** @type {number[][][]} The stretches that are taken in each. */
  const lanes = Array.from({ length: clamp(Math.floor((clientHeight - KEPT_CLEAR) / LANE_HEIGHT), 2, 4) }, () => []);
  const labels = [...bookmarks, ...chains].flatMap((target) => {
    const { name, mode, frequency, className } = target;
    const x = radio.viewport.placeOf(frequency) * clientWidth;
    const end = x + Math.min(name.length * LETTER_WIDTH + 20, WIDEST);
    const lane = lanes.findIndex((taken) => taken.every(([from, to]) => to <= x || end <= from));
    if (lane < 0 || x < 0 || x > clientWidth) return [];
    lanes[lane].push([x, end]);
    const title = `${name} ${mode.toUpperCase()}`.trim();
    const label = element("button", { className, title, onclick: () => onChoose(target) }, name);
    Object.assign(label.style, { left: `${x - 1}px`, top: `${6 + lane * LANE_HEIGHT}px` });
    return [label];
  });
  patch(byId("labels"), labels);
}
