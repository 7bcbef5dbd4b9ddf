// The packed socket against the plain one, and on a slow link. The page's own reader unpacks it, with no browser.

import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { describe, test } from "node:test";
import WebSocket from "ws";
import { audioOf, frames } from "../www/radio/frames.js";
import { Unpacker } from "../www/radio/packed.js";
import { rowPixels } from "../www/radio/view.js";
import { DEMO, HTTP, atEnd, eventually, makeFolder, runConfig, startDaemon } from "./rig.js";

const AUDIO = { frequency: 7_200_000, mode: "sam", format: "s16" };
const WHOLE = { frequency: 7_100_000, mode: "view", span: 384_000, pixels: 1920 };

/** Tunes a stream for each of `streams`, and collects the frames of each with the time at which they came. */
async function listen(t, port, isPacked, streams) {
  const [socket, unpacker] = [new WebSocket(`ws://127.0.0.1:${port}/api/socket?packed=${isPacked}`), new Unpacker()];
  const got = [];
  socket.binaryType = "arraybuffer";
  socket.onmessage = ({ data }) => {
    if (typeof data === "string") return assert.notEqual(JSON.parse(data).event, "refused", data);
    for (const frame of frames(isPacked ? unpacker.unpack(data) : data))
      got[frame.stream].push({ ...frame, came: performance.now() / 1000, bytes: data.byteLength });
  };
  atEnd(t, (got.close = () => socket.terminate()));
  await once(socket, "open");
  got.tune = (keys) => socket.send(JSON.stringify({ command: "tune", id: got.push([]) - 1, ...keys }));
  streams.forEach(got.tune);
  return got;
}

/** A link to `port` that carries so many bits a second towards the client, and queues the rest without limit. */
async function slowLink(t, port, rate) {
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ port, host: "127.0.0.1", noDelay: true });
    let freeAt = 0;
    near.on("error", () => far.destroy()).pipe(far);
    far.on("error", () => near.destroy());
    far.on("data", (bytes) => {
      freeAt = Math.max(freeAt, performance.now()) + (8000 * bytes.length) / rate;
      setTimeout(() => near.write(bytes), freeAt - performance.now()).unref();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  atEnd(t, () => server.close());
  return server.address().port;
}

/** In decibels, of audio at 12 kS/s. */
function levelAt(audio, hertz) {
  const sum = (wave) => audio.reduce((total, value, n) => total + value * wave((2 * Math.PI * hertz * n) / 12_000), 0);
  return 20 * Math.log10(Math.hypot(sum(Math.cos), sum(Math.sin)));
}

describe("a packed socket", { concurrency: true }, () => {
  test("keeps every strong level, the noise within 3 dB, and the audio", async (t) => {
    const { port } = await runConfig(t, DEMO + HTTP);
    const views = [
      WHOLE,
      { ...WHOLE, frequency: 7_280_000, span: 48_000 },
      { ...WHOLE, frequency: 7_050_000, span: 6000 },
    ];
    const plain = await listen(t, port, false, [...views, { ...AUDIO, gain: 20 }]);
    const packed = await listen(t, port, true, [...views, { ...AUDIO, gain: 20 }]);
    await eventually("4 s of rows", () => packed.every((stream) => stream.length > 40));
    await eventually("the same, plain", () => plain.every((stream, id) => stream.at(-1)?.index > packed[id][40].index));

    for (const [id, { span }] of views.entries()) {
      const errors = packed[id].flatMap(({ index, utc, payload }) => {
        const original = plain[id].find((row) => row.index === index);
        if (!original) return [];
        assert.equal(utc, original.utc);
        const sorted = original.payload.filter((byte) => byte < 255).sort();
        const strong = Math.min(sorted[sorted.length >> 4], sorted[sorted.length >> 1] - 8) - 4;
        const kept = (byte, x) => (byte <= strong || byte === 255 ? payload[x] === byte : true);
        assert.ok(original.payload.every(kept), `row ${index} of ${span} Hz`);
        return Array.from(original.payload, (byte, x) => 0.75 * (byte - payload[x]));
      });
      const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
      t.diagnostic(`${span} Hz wide: ${Math.sqrt(mean(errors.map((error) => error ** 2))).toFixed(2)} dB rms`);
      assert.ok(errors.length > 30 * 1920 && errors.every((error) => Math.abs(error) <= 3));
      assert.ok(Math.abs(mean(errors)) < 0.2, `a bias of ${mean(errors)} dB`);
    }

    const samplesOf = (stream) => stream.flatMap((it) => Array.from(audioOf(it), (value, n) => [it.index + n, value]));
    const original = new Map(samplesOf(plain[3]));
    const pairs = samplesOf(packed[3]).slice(24_000, 45_000);
    const power = (values) => values.reduce((sum, value) => sum + value ** 2, 0);
    const noise = power(pairs.map(([index, value]) => value - original.get(index)));
    const decibels = 10 * Math.log10(power(pairs.map(([, value]) => value)) / noise);
    t.diagnostic(`the audio stands ${decibels.toFixed(1)} dB over ADPCM's noise`);
    assert.ok(decibels > 20, `${decibels} dB`);
  });

  test("adds no second tone to a steady one, whatever its phase", async (t) => {
    const config = "[source.air]\ntype = 'file'\npath = 'air.cf32'\nsample_rate = 48000\ncenter = 7100000\n";
    const carrier = Float32Array.from({ length: 2 * 48_000 * 60 }, (_, n) => (n % 2 ? 0 : 0.03));
    const { port } = await startDaemon(t, makeFolder(t, { "air.cf32": carrier, "ozyd.toml": config + HTTP }));
    // The errors repeat most readily on a simple fraction of the rate. This far off it, the phase turns by 120° in 3 s.
    const pitches = [1000, 2000, 2400, 3000];
    const tuning = { mode: "usb", passband: [200, 3500], format: "s16" };
    const streams = pitches.map((pitch) => ({ ...tuning, frequency: 7_100_000 - pitch - 0.11 }));
    const got = await listen(t, port, true, streams);
    await eventually("4 s of audio", () => got.every((stream) => stream.length > 42));
    for (const [id, pitch] of pitches.entries()) {
      const audio = got[id].flatMap((frame) => [...audioOf(frame)]);
      for (let first = 6000; first < 45_000; first += 1200) {
        const piece = audio.slice(first, first + 2400);
        const others = [0, 2, 3, 4, 5, 6].filter((n) => n * pitch <= 6000).map((n) => levelAt(piece, n * pitch));
        const decibels = levelAt(piece, pitch) - Math.max(...others);
        assert.ok(decibels > 32, `a tone of ${pitch} Hz has another ${decibels} dB under it`);
      }
    }
  });

  test("leaves room for the audio in 110 kbit/s, in the page's rows of every width and speed", async (t) => {
    const daemon = await runConfig(t, DEMO + HTTP);
    await eventually("a past", async () => (await daemon.status()).sources.demo.samples > 5 * 384_000);
    for (const interval of [0.1, 0.05]) {
      for (const span of [384_000, 192_000, 77_000, 24_000, 12_000, 6000, 4000, 1000]) {
        const pixels = rowPixels(1920, span, interval);
        const got = await listen(t, daemon.port, true, [{ ...WHOLE, span, interval, pixels, history: "5s" }]);
        await eventually("the rows", () => got[0].length >= 45);
        got.close();
        // Each has 70 bytes of headers, down to Ethernet's. The audio and its headers take 57 kbit/s.
        const bytes = got[0].slice(20, 45).reduce((sum, row) => sum + row.bytes + 70, 0);
        const kilobits = (8 * bytes) / (25 * interval) / 1000;
        assert.ok(kilobits <= 110 - 57, `${kilobits} kbit/s at ${span} Hz and ${interval} s`);
      }
    }
  });

  test("fills the waterfall over 200 kbit/s without holding the audio up", async (t) => {
    const daemon = await runConfig(t, DEMO + HTTP);
    await eventually("a past", async () => (await daemon.status()).sources.demo.samples > 5 * 384_000);
    const late = await eventually("a trial that the machine has not spoilt", async () => {
      const got = await listen(t, await slowLink(t, daemon.port, 200_000), true, [AUDIO, WHOLE]);
      // The same audio on a free link shows when it was ready, and whether the machine has stalled.
      const free = await listen(t, daemon.port, false, [AUDIO]);
      await eventually("the audio", () => got[0].length > 3);
      // Sent at once, these two would take the link for 2 s.
      for (const span of [96_000, 48_000]) got.tune({ ...WHOLE, span, history: "5s" });
      await eventually("the past", () => got.slice(2).every((rows) => rows.length > 50));
      for (const streams of [got, free]) streams.close();
      const delays = got[0].slice(3).map(({ index, payload, came }) => {
        const ready = free[0].find((frame) => frame.index + frame.payload.length / 2 >= index + payload.length / 2);
        return came - (ready?.came ?? came);
      });
      const hasStalled = free[0].some(({ came }, n) => came - free[0][n - 1]?.came > 0.12);
      return (Math.max(...delays) < 0.25 || !hasStalled) && Math.max(...delays);
    });
    t.diagnostic(`the audio came at most ${(1000 * late).toFixed(0)} ms late`);
    assert.ok(late < 0.25, `${late} s`);
  });
});
