// The waterfall in time: the overview, the way from it to the samples, the noise floor, and what a click means.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { writeOverview } from "./overview-files.js";
import { brightRows, drag, eventually, hearBurst, hearTone, launchBrowser, linkHolds } from "./rig.js";
import { HTTP, makeFolder, openPage, startDaemon, startRelay } from "./rig.js";

const [HOUR, DAY] = [3600, 86_400];
/** 2024-06-01. */
const START = 19_875 * DAY;

let browser;
before(async () => (browser = await launchBrowser()));
after(() => browser.close());

/** Half a second of faint noise as cf32, to be looped, with tones that are each a frequency and an amplitude. */
function air(rate, tones) {
  const values = new Float32Array(rate);
  for (let n = 0, seed = 1; n < values.length; n++) {
    values[n] = ((seed = (seed * 48_271) % 2_147_483_647) / 2 ** 31 - 0.5) / 300;
    for (const [hertz, size] of tones)
      values[n] += size * Math.cos(2 * Math.PI * ((hertz * (n >> 1)) / rate - (n % 2) / 4));
  }
  return values;
}

function looped(rate, keys = "") {
  const file = "[source.air]\ntype = 'file'\npath = 'air.cf32'\nloop = true\ncenter = 7100000\n";
  return `${file}sample_rate = ${rate}\nstart_time = 2024-06-01T00:00:00Z\n${keys}\n${HTTP}`;
}

async function waitForSeconds(daemon, seconds) {
  const source = async () => (await (await fetch(`http://127.0.0.1:${daemon.port}/api/status`)).json()).sources.air;
  await eventually(`${seconds} s of signal`, async () => Date.parse((await source()).utc) / 1000 > START + seconds);
}

/** The time that the pointer's tip names at a point. */
async function tipAt(page, x, y) {
  await page.mouse.move(x + 1, y);
  await page.mouse.move(x, y);
  await page.evaluate(() => new Promise(requestAnimationFrame));
  return page.textContent("#pointer-tip");
}

describe("side by side", { concurrency: 2 }, () => {
  test("a year, a day with its burst, the noise before and after, a PNG, and the way back to the samples", async (t) => {
    const archive = "history = '20 s'\n[source.air.archive]\npath = 'archive'\nkeep = 0\nmin_free = 0";
    const folder = makeFolder(t, { "air.cf32": air(48_000, [[-12_000, 0.03]]), "ozyd.toml": looped(48_000, archive) });
    // A carrier 300 days ago; a burst on 20 May at 06:00; and 12 dB less noise from 21 May on.
    const [burst, mended] = [START - 12 * DAY + 6 * HOUR, START - 11 * DAY];
    const heard = (start, end) => ({
      noise: start < mended ? -108 : -120,
      peaks: [...(start <= burst && burst < end ? [[48, -40]] : []), ...(end < START - 290 * DAY ? [[40, -40]] : [])],
    });
    const tuning = { name: "rx1_7076000_48000_64", bins: 64, bandwidth: 1500 };
    writeOverview(join(folder, "archive"), tuning, START - 301 * DAY, START - 299 * DAY, heard);
    writeOverview(join(folder, "archive"), tuning, START - 13 * DAY, START, heard);
    const daemon = await startDaemon(t, folder);
    const page = await openPage(t, browser, `${daemon.url}#frequency=7100000&mode=usb`);
    const lower = await page.locator("#lower").boundingBox();

    await page.selectOption("#speed", { label: "1 year" });
    const carrier = await eventually("the old carrier", () => brightRows(page, 40 / 64));
    assert.match(await tipAt(page, 800, carrier.top + 1), /Aug 2023 .*: cannot be heard/);

    await page.keyboard.press("g");
    await page.fill("#go-to-date", "2024-05-20");
    const asked = Date.now();
    await page.keyboard.press("Enter");
    await page.locator("#shown-date", { hasText: "20 May 2024" }).waitFor();
    const seen = await eventually("the burst", async () => {
      const rows = await brightRows(page, 48 / 64);
      return rows.count <= 4 && rows.top > lower.y + lower.height / 2 && rows;
    });
    t.diagnostic(`a day appeared in ${Date.now() - asked} ms`);
    assert.match(await tipAt(page, 960, seen.top + 1), /20 May 2024 0(5:5|6:0)/);
    const [picture] = await Promise.all([page.waitForEvent("download"), page.click("#save-png")]);
    assert.equal(picture.suggestedFilename(), "overview_20240520T000000Z.png");
    assert.equal(readFileSync(await picture.path()).readUInt32BE(20), 720 + 108);

    // The wheel on the time axis zooms about the pointer, and a drag there scrolls.
    await page.mouse.move(30, seen.top + 1);
    for (let n = 0; n < 2; n++) await page.mouse.wheel(0, -120);
    await eventually("six hours", async () => (await page.inputValue("#speed")) === "6 hours");
    await drag(page, { x: 30, y: seen.top }, { x: 30, y: seen.top - 200 });
    await eventually(
      "the burst to follow",
      async () => Math.abs((await brightRows(page, 0.75)).top - seen.top + 200) < 8,
    );

    await page.keyboard.press("n");
    await page.fill("#noise-start", "2024-05-21T00:00");
    await page.fill("#noise-end", "2024-05-22T00:00");
    await page.getByRole("button", { name: "The one before" }).click();
    await page.locator("#noise-summary", { hasText: /−120.0 dBFS\/Hz.*−108.0 dBFS\/Hz.*12.0 dB quieter/ }).waitFor();
    const [table] = await Promise.all([page.waitForEvent("download"), page.click("#noise-csv")]);
    const lines = readFileSync(await table.path(), "utf8").split("\n");
    assert.deepEqual(
      [lines.length, lines[1]],
      [722, "2024-05-21T00:00:00Z,-120.00,2024-05-20T00:00:00Z,-108.00,-12.00"],
    );
    await page.keyboard.press("Escape");

    // A click on what is too old says so. Near the present, the same zoom comes to the samples, and plays.
    await page.mouse.click(400, lower.y + 200);
    await page.locator("#toast", { hasText: "cannot be heard" }).waitFor();
    await waitForSeconds(daemon, 8);
    await page.keyboard.press("End");
    await page.selectOption("#speed", "0.1");
    const tone = await eventually("the tone", async () => {
      const rows = await brightRows(page, 0.25);
      return rows.count > 60 && rows;
    });
    const isGreen = (canvas) =>
      canvas.getContext("2d").getImageData(600, 0, 10, canvas.height).data.join().includes("95,220,139,255");
    await eventually("the line at the end of what can be heard", () => page.locator("#marks").evaluate(isGreen));
    await page.mouse.click(320, tone.top + 40);
    await hearTone(page, 1600);
    assert.equal(await page.textContent("#lamp"), "replay");
  });

  test("last night's burst is found in its day, zoomed into the archive's samples, and heard", async (t) => {
    const archive = "[source.air.archive]\npath = 'archive'\nmin_free = 0";
    const [quiet, loud] = [air(48_000, []), air(48_000, [[12_000, 0.03]])].map(({ buffer }) => Buffer.from(buffer));
    // Half seconds: the burst lasts from 21 s to 23 s, where the overview knows only that it lies between 20 s and 25 s.
    const night = Buffer.concat(Array.from({ length: 80 }, (_, n) => (42 <= n && n < 46 ? loud : quiet)));
    const recorded = looped(48_000, archive)
      .replace("air.cf32'\nloop = true", "night.cf32'")
      .replace("06-01T00", "05-31T22");
    const files = {
      "air.cf32": quiet,
      "night.cf32": night,
      "night.toml": recorded,
      "ozyd.toml": looped(48_000, archive),
    };
    const folder = makeFolder(t, files);
    execFileSync(process.env.OZYD, ["process", "night.toml"], { cwd: folder, stdio: "pipe" });
    const daemon = await startDaemon(t, folder);
    const page = await openPage(t, browser, `${daemon.url}#frequency=7100000&mode=usb`);

    await page.selectOption("#speed", "1 day");
    const burst = await eventually("the burst in its day", () => brightRows(page, 0.75));
    await drag(page, { x: 640, y: burst.top - 2 }, { x: 1279, y: burst.bottom + 2 });
    await page.click("#box-zoom");
    await linkHolds(page, (keys) => keys.view);
    await page.keyboard.press("Home");
    await page.keyboard.press("g");
    await page.fill("#go-to-date", "2024-05-31");
    await page.fill("#go-to-time", "22:00");
    await page.keyboard.press("Enter");
    await page.selectOption("#speed", "0.2");
    const samples = await eventually("the burst's own two seconds", async () => {
      const rows = await brightRows(page, 0.75);
      return 10 <= rows.count && rows.count <= 12 && rows;
    });
    assert.match(await tipAt(page, 960, samples.bottom - 3), /Listen from 31 May 2024 22:00:21/);
    await hearBurst(page, 1600, () => page.mouse.click(960, samples.bottom - 3));
    await page.locator("#behind", { hasText: /^(1 h 59|2 h 0) min/ }).waitFor();
  });

  test("a click lands on its signal where a pixel is a kilohertz, and every mode keeps it", async (t) => {
    // A carrier, AM with a tone of 1 kHz, and a lower sideband of 7040 kHz with the harmonics of a voice.
    const voice = [280, 420, 560, 700, 840, 980, 1260, 1540, 1820, 2100].map((pitch) => [-60_000 - pitch, 0.01]);
    const tones = [[50_346, 0.03], [120_000, 0.05], [119_000, 0.012], [121_000, 0.012], ...voice];
    const daemon = await startDaemon(
      t,
      makeFolder(t, { "air.cf32": air(384_000, tones), "ozyd.toml": looped(384_000) }),
    );
    await waitForSeconds(daemon, 2);
    const phone = { viewport: { width: 384, height: 760 }, hasTouch: true, isMobile: true };
    const page = await openPage(t, browser, `${daemon.url}#frequency=7100000&mode=usb`, phone);
    await eventually("the signals", () => brightRows(page, 312.5 / 384));
    const { y, height } = await page.locator("#upper").boundingBox();
    const tap = (kilohertz) => page.touchscreen.tap(kilohertz - 6908, y + height / 2);
    const holds = (mode, hertz, within) =>
      linkHolds(page, (keys) => keys.mode === mode && Math.abs(keys.frequency - hertz) <= within).catch(() =>
        assert.fail(`${page.url()} is not ${hertz} Hz in ${mode}`),
      );
    const choose = (name) => page.getByRole("button", { name, exact: true }).tap();

    // The signal is measured in pixels of 20 Hz, and a sideband's dial is rounded to 100 Hz.
    await tap(7153);
    await holds("usb", 7_150_346 - 1600, 60);
    for (const [name, offset, within] of [
      ["CW", 0, 10],
      ["LSB", 1600, 60],
      ["AM", 0, 10],
      ["CW", 0, 10],
    ]) {
      await choose(name);
      await holds(name.toLowerCase(), 7_150_346 + offset, within);
    }
    await tap(7217);
    await holds("cw", 7_220_000, 10);
    await choose("SAM");
    await holds("sam", 7_220_000, 10);
    await tap(7037);
    await holds("sam", 7_039_000, 1200);
    await choose("LSB");
    await holds("lsb", 7_040_000, 0);

    // A frequency that was typed stays.
    await page.fill("#frequency", "7074");
    await page.keyboard.press("Enter");
    await holds("usb", 7_074_000, 0);
    await choose("CW");
    await holds("cw", 7_074_000, 0);

    // A finger scrolls in time, and an upright pinch zooms it.
    await page.selectOption("#speed", "0.01");
    await waitForSeconds(daemon, 8);
    const session = await page.context().newCDPSession(page);
    const touch = async (...moves) => {
      for (const [n, heights] of [...moves, []].entries()) {
        const type = n === 0 ? "touchStart" : heights.length ? "touchMove" : "touchEnd";
        await session.send("Input.dispatchTouchEvent", {
          type,
          touchPoints: heights.map((y, id) => ({ id, x: 200, y })),
        });
      }
    };
    await touch([420], [380], [300]);
    await page.locator("#show-present").waitFor();
    await touch([260, 460], [310, 410]);
    await eventually("more time", async () => (await page.inputValue("#speed")) === "0.05");
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 384);
  });

  test("at 30 rows a minute a click near the top rewinds; a box is cut to the history, and ends with its daemon", async (t) => {
    const relay = await startRelay(t);
    const folder = makeFolder(t, {
      "air.cf32": air(48_000, [[12_000, 0.03]]),
      "ozyd.toml": looped(48_000, "history = '9 s'"),
    });
    const daemon = await startDaemon(t, folder);
    relay.to = daemon.port;
    const page = await openPage(t, browser, `http://127.0.0.1:${relay.port}/#frequency=7100000&mode=usb`);
    const { y } = await page.locator("#lower").boundingBox();
    await waitForSeconds(daemon, 13);

    await drag(page, { x: 500, y: y + 30 }, { x: 500, y: y + 60 });
    await page.locator("#box-text", { hasText: /^2.8 kHz × / }).waitFor();
    // A stall of the machine can take the whole box out of so short a history.
    const download = await eventually("a download", async () => {
      await drag(page, { x: 900, y: y + 5 }, { x: 1000, y: y + 125 });
      await page.locator("#box-text", { hasText: "can be saved" }).waitFor();
      const patience = { timeout: 5000 };
      const steps = Promise.all([page.waitForEvent("download", patience), page.click("#box-wav", patience)]);
      return (await steps.catch(() => []))[0];
    });
    const seconds = readFileSync(await download.path()).length / 8 / 4700;
    assert.ok(2 < seconds && seconds < 9, `${seconds} s`);

    await page.selectOption("#speed", "2");
    await page.mouse.click(960, y + 2);
    await page.locator("#behind", { hasText: /^[3-9] s behind/ }).waitFor();
    await hearTone(page, 1600);

    await daemon.stop();
    writeFileSync(join(folder, "ozyd.toml"), looped(48_000));
    relay.to = (await startDaemon(t, folder)).port;
    await page.locator("#box").waitFor({ state: "hidden" });
  });
});
