// The Spots view in Chromium, with a script for a decoder.

import assert from "node:assert/strict";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathBetween, placeOf } from "../www/spots/globe.js";
import { atEnd, hearTone, launchBrowser, linkHolds, makeFolder, openPage, start, startDaemon } from "./rig.js";

const HOSTILE = "<img src=x onerror=alert(1)>";
const DECODER = `#!/bin/sh
echo '000000 -10  0.1 1500 +  CQ K1ABC FN42'
echo '000000 -15  0.2 2500 +  CQ VK2ABC QF56'
echo '000000 -20  0.3 3000 +  ${HOSTILE}'`;

test("London to New York is 5570 km, to the west-north-west", () => {
  const { km, bearing } = pathBetween(placeOf("IO91wm"), placeOf("FN20xr"));
  assert.ok(Math.abs(km - 5570) < 10 && Math.abs((bearing * 180) / Math.PI + 71.7) < 0.3, `${km} ${bearing}`);
});

test("spots come live into the table, the map and the waterfall, and a click replays one", async (t) => {
  const sim = await start(t, "sim --listen 127.0.0.1:0 --tone 14.0815M", "listens on");
  const config = `[station]\nlocator = 'JO51xl'\n[source.hf]\ntype = 'hpsdr'\nsample_rate = 48000
    address = '${/listens on (\S+)/.exec(sim.log)[1]}'\n[skimmer.all]\nmodes = 'ft4'\nbands = '20m'\n[server.http]\nlisten = 0`;
  const folder = makeFolder(t, { "ozyd.toml": config, jt9: DECODER });
  chmodSync(join(folder, "jt9"), 0o755);
  process.env.PATH = `${folder}:${process.env.PATH}`;
  const [daemon, browser] = [await startDaemon(t, folder), await launchBrowser()];
  atEnd(t, () => browser.close());
  const page = await openPage(t, browser, daemon.url);

  await page.click("#show-spots");
  await page.getByText("The last 6 spots, from 2 stations").waitFor();
  assert.equal(await page.locator("#spot-rows tr:nth-child(3) button").innerText(), HOSTILE);
  await page.getByText(/2 located, the farthest at 16\d\d\d km/).waitFor();
  await page.fill("#spot-call", "k1abc");
  await page.getByText(/1 located, the farthest at 6\d\d\d km/).waitFor();
  assert.equal(await page.locator("#spot-rows tr", { hasNotText: "K1ABC" }).count(), 0);
  await page.locator("#spot-hours td[title*='spots in']").first().waitFor();
  await page.keyboard.press("Escape");

  await page.locator("#spot-labels button", { hasText: "K1ABC" }).last().dispatchEvent("click");
  await linkHolds(page, (keys) => keys.frequency === "14080500");
  await page.waitForSelector("#lamp[data-state=replay]");
  await hearTone(page, 1000);
});
