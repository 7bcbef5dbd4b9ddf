// Reads a view's packed rows, as docs/packed.md describes them. Means and deviations are in 16ths.

import { clamp } from "../units.js";

const [MODELS, DECISIONS] = [7, 12];
const NOTHING = 255;

export class RowUnpacker {
  #means = new Int32Array();
  #deviations = new Int32Array();
  #errors = new Int32Array();
  #chances = new Uint16Array(MODELS * DECISIONS);

  /**
   * @param {Uint8Array} packed
   * @param {Uint8Array} row
   */
  unpack(packed, row) {
    const [step, above, left, median, exactTo] = [
      packed[0] & 127,
      packed[1] >> 4,
      packed[1] & 15,
      packed[2],
      packed[3],
    ];
    if (packed[0] & 128) {
      this.#means = new Int32Array(row.length).fill(16 * median);
      [this.#deviations, this.#errors] = [new Int32Array(row.length), new Int32Array(row.length)];
      this.#chances.fill(2048);
    }
    const read = numbersIn(packed.subarray(4), this.#chances);
    for (let x = 0, news = 0, error = 0; x < row.length; x++) {
      const expected = this.#means[x] + ((above * this.#deviations[x]) >> 4);
      const guess = clamp((expected + ((left * news) >> 4) + 8) >> 4, 0, NOTHING);
      error = this.#errors[x] = read(Math.min(Math.abs(error) + Math.abs(this.#errors[x]), MODELS - 3));
      let byte = guess + error * step;
      const isEmpty = byte + (step >> 1) >= NOTHING;
      if (step > 1 && (byte <= exactTo || isEmpty)) byte += read(MODELS - 2 + Number(isEmpty));
      row[x] = byte;
      news = 16 * byte - expected;
      this.#deviations[x] = 16 * byte - this.#means[x];
      this.#means[x] += (this.#deviations[x] + 4) >> 3;
    }
  }
}

/**
 * The arithmetic decoder. Each call of the result gives the next number, by the model that it names.
 * @param {Uint8Array} bytes
 * @param {Uint16Array} chances
 * @returns {(model: number) => number}
 */
function numbersIn(bytes, chances) {
  let [low, high, code, at] = [0, 2 ** 32 - 1, 0, 0];
  const takeByte = () => (code = ((code << 8) | (bytes[at++] ?? 255)) >>> 0);
  while (at < 4) takeByte();
  const decide = (/** @type {number} */ n) => {
    const middle = low + ((high - low) >>> 12) * chances[n];
    const yes = code <= middle;
    if (yes) high = middle;
    else low = middle + 1;
    chances[n] += yes ? (4096 - chances[n]) >> 5 : -(chances[n] >> 5);
    for (; low >>> 24 === high >>> 24; takeByte()) {
      low = (low << 8) >>> 0;
      high = ((high << 8) | 255) >>> 0;
    }
    return yes;
  };
  return (model) => {
    const first = model * DECISIONS;
    if (!decide(first)) return 0;
    const sign = decide(first + 1) ? -1 : 1;
    let size = 1;
    while (decide(first + Math.min(size + 1, DECISIONS - 1))) size++;
    return sign * size;
  };
}
