// The jitter buffer between two made-up clocks.

import assert from "node:assert/strict";
import { test } from "node:test";
import { JitterBuffer } from "../www/audio/jitter-buffer.js";
import { Resampler } from "../www/audio/resampler.js";

const [RATE, FRAME] = [12_000, 1280];

/** Sends a tone of 1 kHz, by a clock that is `ppm` fast, over a network that stalls for `stall` seconds in every 7. */
function listen({ seconds, ppm, stall, outputRate }) {
  const buffer = new JitterBuffer(RATE, outputRate);
  const heard = { starts: 0, longestDelay: 0, pieces: [] };
  for (let now = 0, sent = 0, end = 0; now < seconds; now += 0.01) {
    while (now % 7 < 7 - stall && sent + FRAME <= now * RATE * (1 + ppm / 1e6)) {
      buffer.push(Float32Array.from({ length: FRAME }, () => Math.sin((2 * Math.PI * sent++) / 12)));
    }
    const samples = buffer.pull(Math.max(0, end - now));
    if (!samples) continue;
    if (end <= now) [end, heard.starts] = [now, heard.starts + 1];
    end += samples.length / outputRate;
    heard.delay = end - now + buffer.seconds;
    heard.longestDelay = Math.max(heard.longestDelay, heard.delay);
    if (seconds < 60) heard.pieces.push(...samples);
  }
  return heard;
}

for (const ppm of [-1000, 1000]) {
  test(`stalls of 200 ms and ${ppm} ppm of drift neither break the sound nor delay it, in four minutes`, () => {
    const { starts, longestDelay } = listen({ seconds: 240, ppm, stall: 0.2, outputRate: RATE });
    assert.equal(starts, 1);
    assert.ok(longestDelay < 0.5, `${longestDelay} s`);
  });
}

test("a tone stays pure across the pieces", () => {
  const { pieces } = listen({ seconds: 10, ppm: 1000, stall: 0.2, outputRate: 48_000 });
  // A sine obeys this recurrence, and a click or an image does not.
  const twiceCosine = 2 * Math.cos((2 * Math.PI) / 48);
  const worst = pieces
    .slice(2)
    .reduce((most, next, n) => Math.max(most, Math.abs(next - twiceCosine * pieces[n + 1] + pieces[n])), 0);
  assert.ok(pieces.length > 9 * 48_000 && pieces.some((sample) => sample > 0.99) && worst < 0.003, `${worst}`);
});

test("the widest passband comes through, and a whistle at half the rate does not", () => {
  const [edge, whistle] = [5000, 6000].map((hertz) => {
    const resampler = new Resampler();
    resampler.push(Float32Array.from({ length: 1200 }, (_, n) => Math.cos((2 * Math.PI * hertz * n) / 12_000)));
    return Math.max(...resampler.read(4000, 0.25));
  });
  assert.ok(Math.abs(edge - 1) < 0.01 && whistle < 0.01, `${edge}, ${whistle}`);
});

test("after a stall of seconds it skips to the present", () => {
  const { starts, delay } = listen({ seconds: 10, ppm: 0, stall: 3, outputRate: RATE });
  assert.ok(starts === 2 && delay < 0.5, `${starts} starts, ${delay} s`);
});
