// Writes an overview's files as docs/overview.md describes them, so that a test need not wait a year for one.

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";

const SCALES = { "20s": 20, "2min": 120, "10min": 600, "1h": 3600, "6h": 21_600 };
const DAY = 86_400;

/** `lists` are the mean, the peak and the floor, in decibels. */
function record(start, end, lists) {
  const bytes = Buffer.alloc(60 + lists.reduce((sum, list) => sum + list.length, 0));
  bytes.write("OZOV\x01", "latin1");
  [start, end].forEach((utc, n) => bytes.writeBigInt64LE(BigInt(1000 * utc), 8 + 8 * n));
  [end - start, NaN].forEach((number, n) => bytes.writeFloatLE(number, 24 + 4 * n));
  let at = 56;
  lists.forEach((levels, n) => {
    const least = Math.min(...levels);
    const step = (Math.max(...levels) - least) / 255;
    [least, step].forEach((number, part) => bytes.writeFloatLE(number, 32 + 8 * n + 4 * part));
    for (const level of levels) bytes[at++] = Math.round((level - least) / step);
  });
  bytes.writeUInt32LE(crc32(bytes.subarray(0, at)), at);
  return bytes;
}

/** Whole days. `heard` gives the noise in a hertz for a row's time, and its peaks, which are each a bin and a level. */
export function writeOverview(archive, { name, bins, bandwidth }, from, to, heard) {
  for (const [scale, step] of Object.entries(SCALES)) {
    const folder = join(archive, "overview", name, scale);
    mkdirSync(folder, { recursive: true });
    for (let day = from; day < to; day += DAY) {
      const rows = Array.from({ length: DAY / step }, (_, n) => {
        const start = day + n * step;
        const { noise, peaks } = heard(start, start + step);
        const mean = Array(bins).fill(noise + 10 * Math.log10(bandwidth));
        const peak = peaks.reduce((levels, [bin, level]) => levels.with(bin, level), mean);
        return record(start, start + step, [mean, peak, Array(bins / 16).fill(noise)]);
      });
      const file = new Date(1000 * day).toISOString().replace(/[-:]|\.000/g, "");
      writeFileSync(join(folder, `${file}.rows`), Buffer.concat(rows));
    }
  }
}
