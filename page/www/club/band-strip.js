// The band plan, as a strip along the spectrum's axis.

import { byId, element, patch } from "../dom.js";
import { clamp } from "../units.js";

/** @import { Radio } from "../radio/radio.js" */

const LETTER_PIXELS = 6;

let drawn = "";

/** @param {Radio} radio */
export function drawBands({ coverage, viewport, receiver, edition }) {
  const strip = byId("bands");
  const drawing = [viewport.low, viewport.span, strip.clientWidth, edition].join();
  if (!receiver || drawing === drawn) return;
  drawn = drawing;
  const segments = coverage.plan.flatMap(({ band, mode, low, high }) => {
    const [left, right] = [low, high].map((edge) => clamp(viewport.placeOf(edge), 0, 1));
    if (left === right) return [];
    const fits = (/** @type {string} */ text) => (text.length + 1) * LETTER_PIXELS < (right - left) * strip.clientWidth;
    const text = [`${band} · ${mode.toUpperCase()}`, mode.toUpperCase()].find(fits) ?? "";
    const segment = element("span", { className: mode }, text);
    Object.assign(segment.style, { left: `${100 * left}%`, width: `${100 * (right - left)}%` });
    return [segment];
  });
  patch(strip, segments);
}
