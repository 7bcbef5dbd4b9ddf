// The real daemon, named by OZYD, and the Chromium on PATH. Everything stays on loopback.

import assert from "node:assert/strict";
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { chromium } from "playwright-core";

const DEADLINE_MS = 40_000;
export const HTTP = "[server.http]\nlisten = '127.0.0.1:0'\n";
export const DEMO = "[source.demo]\ntype = 'demo'\nsample_rate = 384000\ncenter = 7100000\n";

export async function eventually(what, find) {
  for (const end = Date.now() + DEADLINE_MS; Date.now() < end; await sleep(50)) {
    const found = await find();
    if (found) return found;
  }
  assert.fail(`timed out waiting for ${what}`);
}

const cleanUps = new WeakMap();

/** Like `test.after`, but the last comes first, so that a daemon has stopped writing before its folder is removed. */
export function atEnd(test, cleanUp) {
  if (!cleanUps.has(test)) test.after(() => cleanUps.get(test)());
  const earlier = cleanUps.get(test);
  cleanUps.set(test, () => Promise.resolve().then(cleanUp).finally(earlier));
}

export function makeFolder(test, files) {
  const folder = mkdtempSync(join(tmpdir(), "ozyd-page-"));
  atEnd(test, () => rmSync(folder, { recursive: true }));
  for (const [name, contents] of Object.entries(files)) writeFileSync(join(folder, name), contents);
  return folder;
}

/** Starts ozyd, and waits until it logs `greeting`. */
export async function start(test, commandLine, greeting, folder) {
  const child = spawn(resolve(process.env.OZYD), commandLine.split(" "), { cwd: folder });
  const ended = once(child, "exit");
  const running = { log: "", pid: child.pid, stop: () => (child.kill(), ended) };
  for (const pipe of [child.stdout, child.stderr]) pipe.on("data", (text) => (running.log += text));
  atEnd(test, running.stop);
  await eventually(greeting, () => (assert.equal(child.exitCode, null, running.log), running.log.includes(greeting)));
  return running;
}

/** Runs the folder's ozyd.toml, or else the demo. */
export async function startDaemon(test, folder) {
  const daemon = await start(test, folder ? "run ozyd.toml" : "run", "INFO ready", folder);
  daemon.port = Number(/server.http: listening on \S+:(\d+)/.exec(daemon.log)[1]);
  daemon.url = /the page is at (\S+)/.exec(daemon.log)[1];
  daemon.status = async () => (await fetch(`http://127.0.0.1:${daemon.port}/api/status`)).json();
  daemon.reload = (config) => {
    writeFileSync(join(folder, "ozyd.toml"), config);
    return promisify(execFile)(process.env.OZYD, ["reload", `${daemon.pid}`]);
  };
  return daemon;
}

export const runConfig = (test, config) => startDaemon(test, makeFolder(test, { "ozyd.toml": config }));

/** Passes connections on to the port `to`, as a proxy does. */
export async function startRelay(test) {
  const upstreams = new Set();
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ port: relay.to, host: "127.0.0.1", noDelay: true });
    upstreams.add(far);
    near.pipe(far).pipe(near);
    near.on("error", () => far.destroy());
    far.on("error", () => near.destroy()).on("close", () => upstreams.delete(far));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  atEnd(test, () => (server.close(), upstreams.forEach((far) => far.destroy())));
  const relay = { port: server.address().port, to: 0 };
  return relay;
}

export function launchBrowser() {
  return chromium.launch({
    executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
    args: [
      ...["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"],
      ...["--disable-component-update", "--disable-sync", "--no-proxy-server"],
      // A name other than localhost is what makes a page insecure, as on a LAN.
      "--host-resolver-rules=MAP radio.lan 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
}

/** Runs in the page: everything bound for the speakers also passes `window.ear`. */
export function eavesdrop() {
  const { connect } = AudioNode.prototype;
  AudioNode.prototype.connect = function (target) {
    if (target instanceof AudioDestinationNode) {
      connect.call(this, (window.ear = new AnalyserNode(this.context, { fftSize: 8192, smoothingTimeConstant: 0 })));
    }
    return connect.call(this, target);
  };
}

/** Fails the test on any error in the page, and on any request to another host. It waits for the element `ready`. */
export async function openPage(test, browser, url, { ready = "#clock:not(:empty)", ...options } = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
  const faults = [];
  page.setDefaultTimeout(DEADLINE_MS);
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("request", (request) => new URL(request.url()).host === new URL(url).host || faults.push(request.url()));
  atEnd(test, async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.addInitScript(eavesdrop);
  await page.goto(url);
  await page.waitForSelector(ready, { state: "attached" });
  return page;
}

/** Runs in the page: whether the speakers play a loud, clean tone of this pitch. */
export function isHeard(hertz) {
  if (!window.ear) return false;
  const levels = new Float32Array(window.ear.frequencyBinCount);
  window.ear.getFloatFrequencyData(levels);
  const isNear = (bin) => Math.abs((bin * window.ear.context.sampleRate) / window.ear.fftSize - hertz) < 30;
  const [tone, rest] = [true, false].map((near) => Math.max(...levels.filter((_, bin) => isNear(bin) === near)));
  return tone > -40 && tone > rest + 30;
}

export const hearTone = (page, hertz) => page.waitForFunction(isHeard, hertz, { polling: 30 });

/** For a tone of a second or two, which a stall of the machine can swallow. `replay` is repeated until it is heard. */
export function hearBurst(page, hertz, replay) {
  return eventually(`a burst of ${hertz} Hz`, async () => {
    await replay();
    return page.waitForFunction(isHeard, hertz, { polling: 30, timeout: 5000 }).catch(() => false);
  });
}

/** Waits until the address has these keys, and returns all of them. */
export function linkHolds(page, isRight) {
  return eventually(`the link to satisfy ${isRight}`, () => {
    const keys = Object.fromEntries(new URLSearchParams(new URL(page.url()).hash.slice(1)));
    return keys.frequency && isRight(keys) && keys;
  });
}

export async function drag(page, from, to) {
  await page.mouse.move(from.x, from.y);
  await page.mouse.down();
  await page.mouse.move(to.x, to.y, { steps: 4 });
  await page.mouse.up();
}

/** The first and last of the waterfall's rows that are bright at a place from 0 to 1, as heights in the window. */
export function brightRows(page, place) {
  return page.locator("#waterfall").evaluate((canvas, place) => {
    const { data } = canvas.getContext("2d").getImageData(Math.round(place * canvas.width) - 1, 0, 3, canvas.height);
    const isBright = (row) => [1, 5, 9].some((green) => data[12 * row + green] > 190);
    const rows = [...Array(canvas.height).keys()].filter(isBright);
    const { y, height } = canvas.getBoundingClientRect();
    const [top, bottom] = [rows[0], rows.at(-1) + 1].map((row) => y + (row * height) / canvas.height);
    return rows.length > 0 && { top, bottom, first: rows[0], count: rows.length };
  }, place);
}
