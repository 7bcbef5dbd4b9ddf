// The page in Chromium, as a listener uses it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { brightRows, drag, eventually, hearBurst, hearTone, launchBrowser, linkHolds } from "./rig.js";
import { DEMO, HTTP, makeFolder, openPage, start, startDaemon, startRelay } from "./rig.js";

/** Where a frequency is in the demo's whole band, from 0 to 1. */
const inDemo = (frequency) => (frequency - 6_908_000) / 384_000;

let browser;
before(async () => (browser = await launchBrowser()));
after(() => browser.close());

/** Faint noise at 48 kS/s as cf32, with tones of -30 dBFS, each from one second to another. */
function recording(seconds, tones) {
  const values = new Float32Array(2 * 48_000 * seconds);
  for (let n = 0, seed = 1; n < values.length; n++)
    values[n] = ((seed = (seed * 48_271) % 2_147_483_647) / 2 ** 31 - 0.5) / 1000;
  for (const [hertz, from, to] of tones) {
    for (let n = 48_000 * from; n < 48_000 * to; n++) {
      values[2 * n] += 10 ** -1.5 * Math.cos((2 * Math.PI * hertz * n) / 48_000);
      values[2 * n + 1] += 10 ** -1.5 * Math.sin((2 * Math.PI * hertz * n) / 48_000);
    }
  }
  return values;
}

/** Runs in the page. */
function topRowHas(colour) {
  const { data } = document.getElementById("waterfall").getContext("2d").getImageData(0, 0, 12, 1);
  return data.join().includes(`${colour},255,`);
}

test("the demo is tuned by mouse and keyboard, and its carrier is heard and metered", async (t) => {
  const daemon = await startDaemon(t);
  const url = await eventually("the greeting", () => /See and hear it at (\S+)/.exec(daemon.log)?.[1]);
  const page = await openPage(t, browser, url);
  const { y, height } = await page.locator("#upper").boundingBox();

  await page.getByRole("button", { name: "USB" }).click();
  await page.mouse.click(1280 * inDemo(7_050_000), y + height / 2);
  const { frequency } = await linkHolds(page, (keys) => Math.abs(keys.frequency - 7_048_400) < 800);
  await hearTone(page, 7_050_000 - frequency);
  await page.locator("#meter-level", { hasText: "−50 dBFS" }).waitFor();

  await page.keyboard.type("7,049");
  await page.keyboard.press("Enter");
  await hearTone(page, 1000);
  await page.keyboard.press("ArrowRight");
  await hearTone(page, 900);

  for (let n = 0; n < 4; n++) await page.keyboard.press("+");
  await linkHolds(page, (keys) => keys.view?.endsWith(",24000"));
  const edge = await page.locator("#passband [data-edge='1']").boundingBox();
  await drag(page, { x: edge.x + 8, y: edge.y + 8 }, { x: edge.x + 8 - 64, y: edge.y + 8 });
  await linkHolds(page, (keys) => keys.passband === "200,1800" && keys.frequency === "7049100");

  await page.reload();
  await page.getByRole("button", { name: "Listen" }).click();
  await hearTone(page, 900);
  assert.equal(await page.textContent("#passband-text"), "200 to 1800 Hz");

  await page.fill("#frequency", "14074");
  await page.keyboard.press("Enter");
  await page.locator("#toast", { hasText: "no receiver covers" }).waitFor();
  await eventually("the dial to go back", async () => /^7\s049.10$/.test(await page.inputValue("#frequency")));

  await page.keyboard.press("Home");
  await page.getByRole("button", { name: "music" }).click();
  await linkHolds(page, (keys) => keys.frequency === "7200000" && keys.mode === "sam");
});

test("a burst of 200 ms that passed before the page opened is seen, heard and downloaded", async (t) => {
  const source = "[source.air]\ntype = 'file'\npath = 'air.cf32'\nsample_rate = 48000\ncenter = 7100000\n";
  const folder = makeFolder(t, {
    "air.cf32": recording(90, [
      [12_000, 1.5, 1.7],
      [-12_000, 1, 2.5],
    ]),
    "ozyd.toml": `${source}start_time = 2026-01-01T00:00:00Z\n${HTTP}`,
  });
  const daemon = await startDaemon(t, folder);
  const status = async () => (await fetch(`${daemon.url}api/status`)).json();
  await eventually("the bursts to pass", async () => (await status()).sources.air.samples > 4 * 48_000);
  const page = await openPage(t, browser, `${daemon.url}#frequency=7100000&mode=usb`);
  const passed = (place) =>
    eventually("a burst", async () => {
      const rows = await brightRows(page, place);
      return rows.first > 20 && rows;
    });
  assert.ok((await passed(0.75)).count <= 5);

  const clickLong = async () => page.mouse.click(1280 * 0.25, (await passed(0.25)).bottom - 1);
  await clickLong();
  const { frequency } = await linkHolds(page, (keys) => keys.frequency < 7_088_000);
  await hearBurst(page, 7_088_000 - frequency, clickLong);
  assert.equal(await page.textContent("#lamp"), "replay");
  await page.getByRole("button", { name: "Back to live" }).click();
  await page.locator("#lamp", { hasText: "live" }).waitFor();

  const short = await passed(0.75);
  // The burst moves down by ten pixels a second meanwhile.
  await drag(page, { x: 1280 * 0.75 - 32, y: short.bottom + 60 }, { x: 1280 * 0.75 + 96, y: short.top - 10 });
  for (const [button, path] of [
    ["SigMF", "box.sigmf"],
    ["WAV", "box.wav"],
  ]) {
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      page.getByRole("button", { name: button }).click(),
    ]);
    await download.saveAs(join(folder, path));
    const chain = `[chain.burst]\nfrequency = 7112000\nsample_rate = 1000\noutput = { type = 'file', path = '${path}.cf32' }`;
    writeFileSync(join(folder, "box.toml"), `[source.box]\ntype = 'file'\npath = '${path}'\n${chain}`);
    execFileSync(process.env.OZYD, ["process", "box.toml"], { cwd: folder, stdio: "pipe" });
    const values = new Float32Array(Uint8Array.from(readFileSync(join(folder, `${path}.cf32`))).buffer);
    // On its own frequency the burst stands still, so its samples add up: 200 of them at -30 dBFS.
    const sum = (part) => values.reduce((total, value, n) => total + (n % 2 === part ? value : 0), 0);
    const milliseconds = Math.hypot(sum(0), sum(1)) / 10 ** -1.5;
    assert.ok(Math.abs(milliseconds - 200) < 2, `${path} holds ${milliseconds} ms of the burst`);
  }
});

test("over plain HTTP under a sub-path it plays, and outlives a restart", async (t) => {
  const relay = await startRelay(t);
  const folder = makeFolder(t, { "ozyd.toml": `${DEMO}${HTTP}public_url = 'http://radio.lan:${relay.port}/club/hf/'` });
  const daemon = await startDaemon(t, folder);
  relay.to = daemon.port;
  const page = await openPage(t, browser, `${daemon.url}#frequency=7049000&mode=usb`);
  assert.deepEqual(await page.evaluate(() => [isSecureContext, "AudioWorklet" in window]), [false, false]);
  await page.keyboard.press("Space");
  await hearTone(page, 1000);

  await daemon.stop();
  await page.locator("#trouble", { hasText: "connection to ozyd is lost" }).waitFor();
  await page.keyboard.press("ArrowLeft");
  relay.to = (await startDaemon(t, folder)).port;
  await hearTone(page, 1100);
  await page.locator("#trouble").waitFor({ state: "hidden" });
});

test("on a phone, a tap tunes, a pinch zooms to under 1 Hz a pixel, and names stay text", async (t) => {
  const name = "<img src=x>&amp;";
  const config = `${DEMO.replace("7100000", "[7100000, 14100000]")}[chain."${name}"]\nfrequency = 7150000\nmode = 'lsb'\n`;
  const daemon = await startDaemon(
    t,
    makeFolder(t, { "ozyd.toml": `${config}output = { type = 'tcp', listen = 0 }\n${HTTP}` }),
  );
  const page = await openPage(t, browser, daemon.url, {
    viewport: { width: 390, height: 760 },
    hasTouch: true,
    isMobile: true,
  });
  await page.getByRole("button", { name }).waitFor();
  await page.getByRole("button", { name: "Status" }).tap();
  await page.locator("#status").getByText(name).waitFor();
  await page.getByText("running").waitFor();
  assert.equal(await page.locator("img").count(), 1);
  await page.getByRole("button", { name: "Close" }).tap();
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);

  await page.selectOption("#receivers", { index: 1 });
  await linkHolds(page, (keys) => keys.frequency === "14100000");
  await page.touchscreen.tap(390 * inDemo(7_050_000), 150);
  await linkHolds(page, (keys) => Math.abs(keys.frequency - 14_048_400) < 1600);

  const session = await page.context().newCDPSession(page);
  for (let n = 0; n < 4; n++) {
    const fingers = (apart) => [-1, 1].map((id) => ({ id: id + 1, x: 195 + id * apart, y: 400 }));
    await session.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: fingers(25) });
    await session.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints: fingers(150) });
    await session.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  }
  await linkHolds(page, (keys) => keys.view?.split(",")[1] < 390);

  // The carrier is 20 Hz from the middle. A stretched row of the wide view would be bright at both.
  await page.goto(`${daemon.url}#frequency=14049000&mode=usb&view=14049980,400`);
  const isResolved = async () =>
    (await brightRows(page, 0.55)).first === 0 && (await brightRows(page, 0.53)).first !== 0;
  await eventually("a line a few hertz wide", isResolved);
});

test("it says when the radio is down, and draws the gap", async (t) => {
  const command = "['sh', '-c', 'while [ ! -e unplugged ]; do cat air.cf32; sleep 0.1; done; exit 1']";
  const source = `[source.air]\ntype = 'command'\ncommand = ${command}\nformat = 'cf32'\nsample_rate = 48000\ncenter = 7100000\n`;
  const folder = makeFolder(t, { "air.cf32": recording(0.1, []), "ozyd.toml": source + HTTP });
  const page = await openPage(t, browser, (await startDaemon(t, folder)).url);
  writeFileSync(join(folder, "unplugged"), "");
  await page.locator("#trouble", { hasText: "The radio is down" }).waitFor();
  await page.waitForFunction(topRowHas, [84, 88, 98]);
});

test("a typed frequency takes a spare receiver along, and an overload is drawn", async (t) => {
  const radio = await start(
    t,
    "sim --listen 127.0.0.1:0 --tone 14.075M,-30 --tone 21.076M,-30 --tone 3.6M,1",
    "listens on",
  );
  const address = /listens on (\S+)/.exec(radio.log)[1];
  const source = `[source.hf]\ntype = 'hpsdr'\naddress = '${address}'\nsample_rate = 48000\ncenter = 3600000\nspare_receivers = 1\n`;
  const page = await openPage(t, browser, (await startDaemon(t, makeFolder(t, { "ozyd.toml": source + HTTP }))).url);
  await page.waitForFunction(topRowHas, [255, 70, 56]);
  // A spare receiver is centred on the passband, 1.6 kHz above the dial.
  for (const [typed, pitch] of [
    ["14074", 1000],
    ["21.074", 2000],
  ]) {
    await page.keyboard.type(`${typed}\n`);
    await hearTone(page, pitch);
    await eventually("its line", async () => (await brightRows(page, 0.5 + (pitch - 1600) / 48_000)).first === 0);
  }
});
