// The Bookmarks dialog: the listener's own, the station's, and the bands that it can hear.

import { byId, element, patch, setText } from "../dom.js";
import { dialReading, roundTo } from "../units.js";

/** @import { Deck } from "../panel/deck.js" */
/** @import { Radio } from "../radio/radio.js" */
/** @import { Bookmark } from "./bookmarks.js" */

export class BookmarksView {
  #dialog = byId("bookmarks", HTMLDialogElement);
  #name = byId("bookmark-name", HTMLInputElement);
  #radio;
  #deck;

  /**
   * @param {Radio} radio
   * @param {Deck} deck
   */
  constructor(radio, deck) {
    this.#radio = radio;
    this.#deck = deck;
    byId("show-bookmarks").onclick = () => this.open();
    byId("new-bookmark").onsubmit = (event) => {
      event.preventDefault();
      const { tuning } = radio.listener;
      const isKept = radio.bookmarks.add({ ...tuning, name: this.#name.value.trim() || describe(tuning) });
      setText("bookmark-note", isKept ? "" : "This browser stores nothing, so the bookmark lasts until you leave.");
      this.#name.value = "";
      this.#show();
    };
  }

  open() {
    this.#name.placeholder = `A name for ${describe(this.#radio.listener.tuning)}`;
    this.#show();
    this.#dialog.showModal();
  }

  #show() {
    const { bookmarks, status } = this.#radio;
    const own = bookmarks.list.map((bookmark) => {
      const onclick = () => (bookmarks.remove(bookmark), this.#show());
      return this.#line(bookmark, element("button", { ariaLabel: `Remove ${bookmark.name}`, onclick }, "×"));
    });
    const stations = (status?.station.bookmarks ?? []).map((bookmark) => this.#line(bookmark));
    const section = (/** @type {string} */ title, /** @type {HTMLElement[]} */ items, className = "") =>
      items.length > 0 ? [element("h3", {}, title), element("ul", { className }, ...items)] : [];
    patch(byId("bookmark-lists"), [
      ...section("Yours", own),
      ...section("The station's", stations),
      ...section("Bands", this.#bands(), "bands"),
    ]);
  }

  /**
   * @param {Bookmark} bookmark
   * @param {HTMLElement[]} more
   */
  #line(bookmark, ...more) {
    const onclick = () => (this.#dialog.close(), this.#deck.goTo(bookmark));
    const texts = [element("b", {}, bookmark.name), element("span", {}, describe(bookmark))];
    return element("li", {}, element("button", { onclick }, ...texts), ...more);
  }

  /** Each leads to the middle of its widest part that can be heard, with the whole band on the screen. */
  #bands() {
    const [{ plan, receivers, hasSpares }, { session }] = [this.#radio.coverage, this.#radio];
    return [...new Set(plan.map(({ band }) => band))].flatMap((name) => {
      const segments = plan.filter(({ band }) => band === name);
      const within = (/** @type {number[]} */ [bottom, top]) =>
        segments.map((it) => ({ ...it, low: Math.max(it.low, bottom), high: Math.min(it.high, top) }));
      const covered = receivers.flatMap(({ covers }) => within(covers)).filter(({ low, high }) => low < high);
      const reachable = covered.length === 0 && hasSpares && session.spare_receivers ? segments : covered;
      const [widest] = reachable.toSorted((a, b) => b.high - b.low - (a.high - a.low));
      if (!widest) return [];
      const [low, high] = [segments[0].low, segments[segments.length - 1].high];
      const onclick = () => {
        this.#dialog.close();
        const frequency = roundTo((widest.low + widest.high) / 2, 1000);
        this.#deck.goTo({ frequency, mode: null }, [(low + high) / 2, 1.1 * (high - low)]);
      };
      return [element("li", {}, element("button", { onclick }, name))];
    });
  }
}

/** @type {(tuning: { frequency: number, mode: string | null }) => string} */
const describe = ({ frequency, mode }) => `${dialReading(frequency)} kHz ${mode?.toUpperCase() ?? ""}`.trim();
