// The keyboard. The help dialog and docs/page.md list these.

import { byId } from "../dom.js";
import { MODES } from "../radio/modes.js";
import { roundTo } from "../units.js";

/** @import { Radio } from "../radio/radio.js" */
/** @import { Scope } from "../scope/scope.js" */
/** @import { Deck } from "./deck.js" */

const SKIP_SECONDS = 5;

/**
 * @param {Radio} radio
 * @param {Deck} deck
 * @param {Scope} scope
 */
export function bindKeys({ listener, viewport, rows }, deck, scope) {
  const skip = (/** @type {number} */ seconds) => {
    const utc = listener.playhead + seconds;
    deck.wake();
    listener.listenFrom(utc < (rows.now ?? 0) - 1 ? utc : undefined);
  };
  // A sideband keeps the edge that is nearer to the carrier.
  const widen = (/** @type {number} */ factor) => {
    const [low, high] = listener.tuning.passband;
    const anchor = low > 0 ? low : Math.min(high, 0);
    listener.setPassband([low, high].map((edge) => anchor + roundTo((edge - anchor) * factor, 10)));
  };
  const modes = Object.keys(MODES);
  /** @type {Record<string, (event: KeyboardEvent) => void>} */
  const actions = {
    arrowleft: ({ shiftKey }) => deck.step(shiftKey ? -10 : -1),
    arrowright: ({ shiftKey }) => deck.step(shiftKey ? 10 : 1),
    arrowup: () => skip(SKIP_SECONDS),
    arrowdown: () => skip(-SKIP_SECONDS),
    "+": () => scope.zoom(1 / 2),
    "=": () => scope.zoom(1 / 2),
    "-": () => scope.zoom(2),
    home: () => viewport.showAll(),
    "[": () => widen(0.8),
    "]": () => widen(1.25),
    m: () => listener.tune({ mode: modes[(modes.indexOf(listener.tuning.mode) + 1) % modes.length] }),
    l: () => listener.listenFrom(undefined),
    " ": () => deck.toggleSound(),
    escape: () => scope.box.discard(),
    "?": () => byId("help", HTMLDialogElement).showModal(),
  };
  document.onkeydown = (event) => {
    const key = event.key.toLowerCase();
    const isTaken = `dialog *, #frequency${key === " " || key.startsWith("arrow") ? ", input, select" : ""}${key === " " ? ", button" : ""}`;
    // AltGr, which many layouts need for brackets, can read as Ctrl and Alt.
    const isShortcut = (event.ctrlKey || event.altKey || event.metaKey) && !event.getModifierState("AltGraph");
    if (isShortcut || document.activeElement?.matches(isTaken)) return;
    if (/^\d$/.test(key)) byId("frequency").focus();
    if (!actions[key]) return;
    event.preventDefault();
    actions[key](event);
  };
}
