// Configured chains, as labels that tune to them.

import { byId, element } from "../dom.js";

/** @import { ChainStatus } from "../radio/status.js" */
/** @import { Viewport } from "./viewport.js" */

const [LANE_HEIGHT, LANES, LETTER_WIDTH, WIDEST] = [21, 2, 6.5, 150];

/**
 * Where more crowd together than fit, the others appear on zooming in.
 * @param {[string, ChainStatus][]} chains
 * @param {Viewport} viewport
 * @param {(chain: ChainStatus) => void} onChoose
 */
export function placeLabels(chains, viewport, onChoose) {
  const { clientWidth } = byId("upper");
  const takenUntil = Array(LANES).fill(0);
  const labels = [];
  for (const [name, chain] of [...chains].sort(([, a], [, b]) => a.frequency - b.frequency)) {
    const x = viewport.placeOf(chain.frequency) * clientWidth;
    const lane = takenUntil.findIndex((end) => end <= x);
    if (lane < 0 || x > clientWidth) continue;
    takenUntil[lane] = x + Math.min(name.length * LETTER_WIDTH + 20, WIDEST);
    const label = element("button", { title: `${name}, ${chain.mode}`, onclick: () => onChoose(chain) }, name);
    Object.assign(label.style, { left: `${x - 1}px`, top: `${6 + lane * LANE_HEIGHT}px` });
    labels.push(label);
  }
  byId("labels").replaceChildren(...labels);
}
