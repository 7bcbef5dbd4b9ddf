// What the page remembers in this browser. One that forbids storage simply forgets.

/**
 * @param {string} name
 * @returns {unknown}
 */
export function recall(name) {
  try {
    return JSON.parse(localStorage.getItem(`ozyd.${name}`) ?? "null");
  } catch {
    return null;
  }
}

/**
 * Returns whether it was stored.
 * @param {string} name
 * @param {unknown} value
 */
export function remember(name, value) {
  try {
    localStorage.setItem(`ozyd.${name}`, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}
