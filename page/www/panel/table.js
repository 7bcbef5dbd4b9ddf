// Tables in a dialog. On a phone, each row becomes a card in which every cell has its column's name.

import { element } from "../dom.js";

/**
 * A heading and its table, or nothing if there are no items.
 * @template T
 * @param {string} title
 * @param {T[]} items
 * @param {Record<string, (item: T) => string | Node>} columns The first names the row.
 */
export function table(title, items, columns) {
  if (items.length === 0) return [];
  const cell = (/** @type {string} */ name, /** @type {string | Node} */ contents) => {
    const made = element("td", {}, ...(contents ? [contents] : []));
    made.dataset.name = name;
    return made;
  };
  const heads = element("tr", {}, ...Object.keys(columns).map((name) => element("th", {}, name)));
  const lines = items.map((item) =>
    element("tr", {}, ...Object.entries(columns).map(([name, contents]) => cell(name, contents(item)))),
  );
  return [element("h3", {}, title), element("div", { className: "listing" }, element("table", {}, heads, ...lines))];
}

/**
 * @param {string} text
 * @param {"good" | "poor" | "bad" | ""} grade
 * @param {string} [reason]
 */
export function graded(text, grade, reason) {
  return element("span", { className: grade }, text, ...(reason ? [element("small", {}, reason)] : []));
}
