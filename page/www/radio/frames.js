// Reads frames, as docs/frame.md describes them.

export const FLAGS = { gap: 1, overload: 2, dBm: 64 };

/**
 * @typedef {object} Frame
 * @property {number} stream
 * @property {number} index
 * @property {number} utc In seconds.
 * @property {number} frequency
 * @property {number} rate
 * @property {number} scale
 * @property {number} flags
 * @property {number} interval In seconds.
 * @property {number} level
 * @property {number} noise
 * @property {Uint8Array} payload
 */

/**
 * @param {ArrayBuffer} message
 * @returns {Generator<Frame>}
 */
export function* frames(message) {
  for (let at = 0; at < message.byteLength;) {
    const header = new DataView(message, at);
    const integer = (/** @type {number} */ byte) => Number(header.getBigInt64(byte, true));
    const payload = new Uint8Array(message, at + header.getUint8(5), header.getUint32(8, true));
    yield {
      stream: header.getUint32(12, true),
      index: integer(16),
      utc: integer(24) / 1e9,
      frequency: integer(32) / 1e6,
      rate: integer(40) / 1e6,
      scale: header.getFloat32(48, true),
      flags: header.getUint32(52, true),
      interval: integer(64) / 1e9,
      level: header.getFloat32(72, true),
      noise: header.getFloat32(76, true),
      payload,
    };
    at = payload.byteOffset + payload.length;
  }
}

/** @param {Frame} frame Of `s16` audio. */
export function audioOf({ payload, scale }) {
  return Float32Array.from(new Int16Array(payload.buffer, payload.byteOffset, payload.length / 2), (it) => it * scale);
}
