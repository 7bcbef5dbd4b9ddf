// The listener's own bookmarks, which stay in this browser.

import { isMode } from "../radio/modes.js";
import { recall, remember } from "../stored.js";

/** @typedef {{ name: string, frequency: number, mode: string | null, passband?: number[] }} Bookmark */

export class OwnBookmarks {
  /** @type {Bookmark[]} From the lowest frequency up. */
  list = load();
  #onChange;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
    // Another tab has changed them.
    addEventListener("storage", () => {
      this.list = load();
      onChange();
    });
  }

  /**
   * It takes the place of one on the same frequency. Returns whether it will outlast the page.
   * @param {Bookmark} bookmark
   */
  add(bookmark) {
    const others = this.list.filter(({ frequency }) => frequency !== bookmark.frequency);
    return this.#set([...others, bookmark].sort((a, b) => a.frequency - b.frequency));
  }

  /** @param {Bookmark} bookmark */
  remove(bookmark) {
    this.#set(this.list.filter((other) => other !== bookmark));
  }

  /** @param {Bookmark[]} list */
  #set(list) {
    this.list = list;
    this.#onChange();
    return remember("bookmarks", list);
  }
}

/** @returns {Bookmark[]} */
function load() {
  const stored = recall("bookmarks");
  const isWhole = (/** @type {Bookmark | null} */ it) =>
    typeof it?.name === "string" && Number.isFinite(it.frequency) && isMode(`${it.mode}`);
  return Array.isArray(stored) ? stored.filter(isWhole) : [];
}
