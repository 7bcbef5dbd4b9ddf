// The main scenarios, in the browser that BROWSER names: firefox or webkit. docs/page.md says how to run them.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { DEMO, HTTP, eavesdrop, eventually, isHeard, runConfig } from "./rig.js";
import { ENTER, ESCAPE, openBrowser } from "./webdriver.js";

const REST = `[chain.a]\nfrequency = 7100000\noutput = { type = 'exec', command = ['false'] }
  ${HTTP}password = 'guest'\nowner_password = 'owner'`;

test("it signs in, plays, takes keys, goes back, follows a reload, and shows Status and the listeners", async (t) => {
  const [daemon, page] = [await runConfig(t, DEMO + REST), await openBrowser(t, process.env.BROWSER)];
  await page.send("url", { url: daemon.url });
  await page.shows("#standing", /needs a password/);
  await page.type(`owner${ENTER}`);
  await page.shows("#lamp", /live/);
  await page.run(eavesdrop);
  await page.type(`7,049 kHz${ENTER}`);
  await eventually("the carrier", () => page.run(isHeard, 1000));

  await page.click("#step-up");
  await page.type(` 71${ESCAPE}`);
  await page.shows("#listen", /Listen/);
  await eventually("the link", async () => (await page.send("url")).endsWith("#frequency=7049100&mode=usb"));
  await page.send("back", {});
  await page.shows("title", /^7.1 MHz LSB/);
  await daemon.reload(DEMO.replace("384000", "192000") + REST);
  await page.shows("#resolution", /192 kHz/);

  await page.click("#marks");
  await page.shows("#meter-level", /dBFS/);
  if (process.env.SCREENSHOT) writeFileSync(process.env.SCREENSHOT, await page.send("screenshot"), "base64");
  await page.click("#show-listeners");
  await page.shows("#listeners-body", /127.0.0.1owner.*kHz LSB/);
  await page.type(ESCAPE);
  await page.click("#show-status");
  await page.shows("#verdict", /chain.a: its program does not stay up/);
  await daemon.stop();
  await page.shows("#verdict", /No answer from ozyd/);
  assert.ok(await page.run(() => document.documentElement.scrollWidth <= innerWidth));
});
