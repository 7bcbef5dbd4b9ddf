// Turns a packed socket's messages back into frames, as docs/packed.md describes them.

import { clamp } from "../units.js";
import { RowUnpacker } from "./packed-rows.js";

const HEADER_BYTES = 80;
const [S16, U8] = [5, 7];
/** IMA's steps, and how each code moves among them. */
const STEPS = [
  7, 8, 9, 10, 11, 12, 13, 14, 16, 17, 19, 21, 23, 25, 28, 31, 34, 37, 41, 45, 50, 55, 60, 66, 73, 80, 88, 97, 107, 118,
  130, 143, 157, 173, 190, 209, 230, 253, 279, 307, 337, 371, 408, 449, 494, 544, 598, 658, 724, 796, 876, 963, 1060,
  1166, 1282, 1411, 1552, 1707, 1878, 2066, 2272, 2499, 2749, 3024, 3327, 3660, 4026, 4428, 4871, 5358, 5894, 6484,
  7132, 7845, 8630, 9493, 10442, 11487, 12635, 13899, 15289, 16818, 18500, 20350, 22385, 24623, 27086, 29794, 32767,
];
const MOVES = [-1, -1, -1, -1, 2, 4, 6, 8];

/** For one socket. It must see every binary message, in order. */
export class Unpacker {
  /** @type {Map<number, { header: Uint8Array, rows: RowUnpacker }>} */
  #streams = new Map();

  /**
   * @param {ArrayBuffer} message
   * @returns {ArrayBuffer} One frame.
   */
  unpack(message) {
    const [id, bytes] = [new DataView(message).getUint32(0, true), new Uint8Array(message, 4)];
    const stream = this.#streams.get(id) ?? { header: new Uint8Array(HEADER_BYTES), rows: new RowUnpacker() };
    this.#streams.set(id, stream);
    let at = HEADER_BYTES / 8;
    for (let n = 0; n < HEADER_BYTES; n++) if (bytes[n >> 3] & (1 << (n & 7))) stream.header[n] = bytes[at++];

    const word = (/** @type {number} */ byte) => new DataView(stream.header.buffer).getUint32(byte, true);
    const frame = new Uint8Array(HEADER_BYTES + word(8));
    const [format, packed] = [stream.header[7], bytes.subarray(at)];
    frame.set(stream.header);
    if (format === S16) decodeAdpcm(packed, word(16), new Int16Array(frame.buffer, HEADER_BYTES));
    else if (format === U8) stream.rows.unpack(packed, frame.subarray(HEADER_BYTES));
    else frame.set(packed, HEADER_BYTES);
    return frame.buffer;
  }
}

/**
 * @param {Uint8Array} packed The decoder's state, and then four bits a sample.
 * @param {number} random The seed of the noise that the server has added to the samples.
 * @param {Int16Array} samples
 */
function decodeAdpcm(packed, random, samples) {
  let [sample, index] = [((packed[0] | (packed[1] << 8)) << 16) >> 16, packed[2]];
  for (let n = 0; n < samples.length; n++) {
    const [code, step] = [packed[3 + (n >> 1)] >> (4 * (n & 1)), STEPS[index]];
    const size = (step >> 3) + (code & 1 && step >> 2) + (code & 2 && step >> 1) + (code & 4 && step);
    sample = clamp(code & 8 ? sample - size : sample + size, -32768, 32767);
    random = (Math.imul(random, 1_664_525) + 1_013_904_223) | 0;
    samples[n] = clamp(sample - (((random >> 16) * (step >> 3)) >> 15), -32768, 32767);
    index = clamp(index + MOVES[code & 7], 0, STEPS.length - 1);
  }
}
