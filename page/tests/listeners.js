// Measures what listeners cost the daemon: OZYD=target/release/ozyd node page/tests/listeners.js [COUNT]
//
// Each asks the demo for what the page does, on a frequency of its own. Half of them have zoomed in.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import WebSocket from "ws";
import { frames } from "../www/radio/frames.js";
import { Unpacker } from "../www/radio/packed.js";
import { eventually, makeFolder, startDaemon } from "./rig.js";

const COUNT = Number(process.argv[2] ?? 200);
const SECONDS = 20;
const MODES = ["lsb", "usb", "cw", "am", "sam"];
const SPANS = [384_000, 96_000, 384_000, 24_000];
const TICKS_A_SECOND = 100;

function cpuSeconds(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(" ").slice(13, 15).map(Number);
  return (user + system) / TICKS_A_SECOND;
}

function listen(url, n) {
  const socket = new WebSocket(`${url.replace("http", "ws")}api/socket?packed=true`);
  const unpacker = new Unpacker();
  const tune = (keys) => socket.send(JSON.stringify({ command: "tune", ...keys }));
  const [frequency, span] = [6_970_000 + Math.round((260_000 * n) / COUNT), SPANS[n % SPANS.length]];
  const got = { samples: 0, rows: 0, flags: 0, socket };
  socket.binaryType = "arraybuffer";
  socket.onopen = () => {
    tune({ id: 0, frequency, mode: MODES[n % MODES.length], format: "s16" });
    tune({ id: 1, frequency: span === 384_000 ? 7_100_000 : frequency, mode: "view", span, pixels: 1920 });
  };
  socket.onmessage = ({ data }) => {
    if (typeof data === "string") return assert.equal(JSON.parse(data).event, "tuned", data);
    for (const { stream, payload, flags } of frames(unpacker.unpack(data))) {
      if (stream === 0) got.samples += payload.length / 2;
      else got.rows += 1;
      got.flags |= flags;
    }
  };
  return got;
}

test(`${COUNT} listeners get all their audio and rows`, async (t) => {
  const config = "backend = 'cpu'\n[source.demo]\ntype = 'demo'\nsample_rate = 384000\n[server.http]\nlisten = 0";
  const daemon = await startDaemon(t, makeFolder(t, { "ozyd.toml": config }));
  const listeners = Array.from({ length: COUNT }, (_, n) => listen(daemon.url, n));
  await eventually("every stream", () => listeners.every(({ samples, rows }) => samples > 12_000 && rows > 10));

  for (const got of listeners) Object.assign(got, { samples: 0, rows: 0, flags: 0 });
  const [cpu, since] = [cpuSeconds(daemon.pid), performance.now()];
  await sleep(1000 * SECONDS);
  const cores = (1000 * (cpuSeconds(daemon.pid) - cpu)) / (performance.now() - since);
  t.diagnostic(`the daemon, with the demo radio, took ${cores.toFixed(3)} of a core`);
  for (const { socket } of listeners) socket.onmessage = null;
  for (const { samples, rows, flags } of listeners) {
    assert.equal(flags, 0);
    assert.ok(samples > 12_000 * (SECONDS - 1) && rows > 10 * (SECONDS - 1), `${samples} samples, ${rows} rows`);
  }
});
