// The keyboard. The help dialog and docs/page.md list these.

import { byId } from "../dom.js";
import { nextPassband } from "../radio/filter-widths.js";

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
    const [{ held }, wanted] = [scope.timeline, listener.playhead + seconds];
    // A step back stops where the past ends. A guest who may have none of it is told so by the listener.
    const utc = held.isAllowed ? held.firstFrom(wanted) : wanted;
    deck.wake();
    listener.listenFrom(utc < (rows.now ?? 0) - 1 ? utc : undefined);
  };
  const widen = (/** @type {boolean} */ isWider) => listener.tune({ passband: nextPassband(listener.tuning, isWider) });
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
    "[": () => widen(false),
    "]": () => widen(true),
    m: () => deck.nextMode(),
    b: () => byId("show-bookmarks").click(),
    l: () => listener.listenFrom(undefined),
    " ": () => deck.toggleSound(),
    escape: () => scope.box.discard(),
    "?": () => byId("help", HTMLDialogElement).showModal(),
  };
  document.onkeydown = (event) => {
    const key = event.key.toLowerCase();
    // Space is never a button's here, or it would press the last one again. Enter still presses it.
    const isTaken = `dialog[open], dialog[open] *, #frequency${key.startsWith("arrow") ? ", input, select" : ""}`;
    // AltGr, which many layouts need for brackets, can read as Ctrl and Alt.
    const isShortcut = (event.ctrlKey || event.altKey || event.metaKey) && !event.getModifierState("AltGraph");
    if (isShortcut || document.activeElement?.matches(isTaken)) return;
    if (/^\d$/.test(key)) byId("frequency").focus();
    if (!actions[key]) return;
    event.preventDefault();
    actions[key](event);
  };
  // Some browsers press a button when Space is let go, whatever became of its going down.
  document.onkeyup = (event) => {
    if (event.key === " " && !document.activeElement?.matches("dialog[open] *")) event.preventDefault();
  };
}
