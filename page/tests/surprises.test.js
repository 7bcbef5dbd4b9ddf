// What would trip a new user up: Status, reloads, small screens, links, typed frequencies, keys and wording.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { DEMO, HTTP, eventually, hearTone, launchBrowser, linkHolds, openPage, runConfig } from "./rig.js";

const PHONE = { viewport: { width: 360, height: 640 }, hasTouch: true };
const chain = (name, keys) => `[chain.${name}]\n${keys}\noutput = { type = 'tcp', listen = 0 }\n`;

let browser;
before(async () => (browser = await launchBrowser()));
after(() => browser.close());

const shows = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
const isAt = (page, frequency) => linkHolds(page, (keys) => keys.frequency === `${frequency}`);
const dialReads = (page, pattern) => eventually(pattern, async () => pattern.test(await page.inputValue("#frequency")));

/** Runs in the page: `window.told` collects every notice. */
function keepNotices() {
  window.told = new Set();
  const note = () => window.told.add(document.getElementById("toast").textContent);
  new MutationObserver(note).observe(document.getElementById("toast"), { childList: true });
}

describe("the page", { concurrency: 2 }, () => {
  test("opens Status on the verdict, tells a hung decoder from its neighbours, and says when ozyd has stopped", async (t) => {
    const output = (n, then) => `{ type = 'file', path = '${n}/%M%S.wav', every = 1, timeout = 600, then = ${then} }`;
    const outputs = ["['sh', '-c', 'sleep 600']", "['false']", "['true']"].map((then, n) => output(n, then));
    const slow = "[chain.b]\nfrequency = 7100000\noutput = { type = 'exec', command = ['false'] }\n";
    const daemon = await runConfig(
      t,
      `${DEMO}[chain.a]\nfrequency = 7100000\nmode = 'usb'\noutput = [${outputs}]\n${slow}${HTTP}`,
    );
    const page = await openPage(t, browser, daemon.url, PHONE);
    await page.getByRole("button", { name: "Status ⚠" }).click();
    await shows(page, "#verdict", /Unhealthy.*chain.a: its decoder's last run failed/);
    await shows(page, "#verdict", "chain.b: its program does not stay up");
    const stateOf = (program, grade) =>
      page.locator("#status tr", { hasText: `wav files → ${program}` }).locator(grade);
    await stateOf("sh", ".bad")
      .getByText(/It has been on one file for \d+ s/)
      .waitFor();
    await stateOf("false", ".bad").getByText("failed or timed out").waitFor();
    await stateOf("true", ".good").waitFor();
    await shows(page, "#status .tiles .poor", /[1-9][\d,]* in outputs/);
    const isOnScreen = (cells) => cells.every((cell) => cell.getBoundingClientRect().right <= innerWidth);
    assert.ok(await page.locator("#status td").evaluateAll(isOnScreen));

    await daemon.stop();
    await shows(page, "#verdict", "No answer from ozyd");
    assert.doesNotMatch(await page.textContent("#status-body"), /running/);
  });

  test("follows reloads of the chains, the rate and the band", async (t) => {
    const daemon = await runConfig(t, DEMO + HTTP);
    const page = await openPage(t, browser, `${daemon.url}#frequency=7049000&mode=usb`);
    await page.evaluate(keepNotices);
    await page.keyboard.press("Space");
    await daemon.reload(DEMO + chain("fresh", "frequency = 7110000") + HTTP);
    await page.locator("#labels button", { hasText: "fresh" }).waitFor({ timeout: 10_000 });

    await daemon.reload(DEMO.replace("384000", "192000") + HTTP);
    await shows(page, "#resolution", "192 kHz");
    await page.keyboard.press("ArrowRight");
    await hearTone(page, 900);
    assert.deepEqual(await page.evaluate(() => [...window.told]), []);

    for (const [rate, center] of [
      ["48000", "7100000"],
      ["48000", "14200000"],
    ]) {
      await daemon.reload(DEMO.replace("384000", rate).replace("7100000", center) + HTTP);
      await isAt(page, center);
      await shows(page, "#resolution", "48 kHz");
      await page.waitForSelector("#lamp[data-state=live]");
    }
    assert.match(await page.textContent("#receivers"), /14.176 – 14.224 MHz/);
    assert.deepEqual(await page.evaluate(() => [...window.told]), ["The owner has moved the receiver."]);
  });

  test("plays something for a link that is refused, and says why in its own words", async (t) => {
    const daemon = await runConfig(t, DEMO + HTTP);
    for (const [link, why, frequency] of [
      ["frequency=7049000&mode=usb&passband=900,100", "The receiver cannot make that filter.", 7_049_000],
      ["frequency=7049000&mode=wfm&passband=-200000,200000", "the WFM passband reaches past", 7_049_000],
      ["frequency=14074000", "No receiver covers 14.074 MHz. This station hears 6.909 to 7.291 MHz.", 7_100_000],
    ]) {
      const page = await openPage(t, browser, `${daemon.url}#${link}`, PHONE);
      await shows(page, "#toast", why);
      await linkHolds(page, (keys) => keys.frequency === `${frequency}` && !keys.passband);
      await shows(page, "#meter-level", "dBFS");
      await page.close();
    }
  });

  test("keeps its waterfall on a small phone either way up, with the label that Getting started names", async (t) => {
    const chains = [
      chain("voice", "frequency = 7150000\nmode = 'lsb'"),
      chain("broadcast", "frequency = 7200000"),
      chain("music", "frequency = 7200000\nmode = 'sam'"),
    ];
    const station = "[station]\nname = 'Hilltop Radio Club'\n";
    const overview = "[source.demo.archive]\npath = 'archive'\nkeep = 0\nmin_free = 0\n";
    const daemon = await runConfig(t, station + DEMO + overview + chains.join("") + HTTP);
    const page = await openPage(t, browser, daemon.url, PHONE);
    await page.getByRole("button", { name: "music" }).click();
    await isAt(page, 7_200_000);
    await eventually("a past", async () => (await daemon.status()).sources.demo.samples > 3 * 384_000);
    // The second step asks for more than is held, and must not end in the present.
    for (const key of ["ArrowDown", "ArrowDown"]) await page.keyboard.press(key);
    await page.click("#more-tools");
    for (const [width, height] of [
      [667, 375],
      [568, 320],
      [320, 568],
    ]) {
      await page.setViewportSize({ width, height });
      const heightOf = async (id) => (await page.locator(id).boundingBox()).height;
      const room = await heightOf("#lower");
      assert.ok(room > height / 3, `${room} px of ${width} × ${height}`);
      await eventually(
        "the waterfall to fill its room",
        async () => Math.abs((await heightOf("#waterfall")) - room) <= 2,
      );
      for (const id of ["#listen", "#frequency", "#modes", "#meter"]) {
        const box = await page.locator(id).boundingBox();
        assert.ok(box.x + box.width <= width && box.y + box.height <= height && box.width > 40, id);
      }
      // A trial fails if anything covers the button.
      await page.getByRole("button", { name: "Back to live" }).click({ trial: true });
      const isWhole = (name) => name.clientWidth > 0 && name.scrollWidth <= name.clientWidth;
      assert.ok(await page.locator("#station-name").evaluate(isWhole), `the name at ${width} px`);
    }
    await daemon.stop();
    await shows(page, "#trouble", "The connection to ozyd is lost");
    const failure = await page.evaluate(async () =>
      (await import("./radio/status.js")).get("api/download").catch(String),
    );
    assert.match(failure, /The connection to ozyd is lost/);
  });

  test("shows the station of a link or of Back, and no timer undoes either", async (t) => {
    const { url } = await runConfig(t, DEMO + HTTP);
    const page = await openPage(t, browser, `${url}#frequency=7049000&mode=usb&view=7050000,12000`);
    await shows(page, "#resolution", "12 kHz");
    await page.waitForSelector("#lamp[data-state=live]");
    // The timer comes due while the page is busy, before the event for the new address.
    await page.evaluate(() => {
      for (const end = performance.now() + 500; performance.now() < end;);
      location.hash = "frequency=7200000&mode=sam";
    });
    await shows(page, "#resolution", "384 kHz");
    await dialReads(page, /^7\s200/);
    await page.keyboard.type("7150\n");
    await isAt(page, 7_150_000);
    await page.evaluate(() => history.back());
    await dialReads(page, /^7\s200/);
    await page.evaluate(() => history.back());
    await dialReads(page, /^7\s049/);
    await shows(page, "#resolution", "12 kHz");
    await page.evaluate(() => history.go(2));
    await dialReads(page, /^7\s150/);
    await shows(page, "#resolution", "384 kHz");
  });

  test("reads frequencies as people type them, and its keys do what they say", async (t) => {
    const { url } = await runConfig(t, DEMO.replace("384000", "192000") + HTTP);
    const page = await openPage(t, browser, url);
    for (const [typed, frequency] of [
      ["7,074 kHz", 7_074_000],
      ["7.075.00", 7_075_000],
    ]) {
      await page.keyboard.type(`${typed}\n`);
      await isAt(page, frequency);
    }
    await page.keyboard.type("71");
    await page.keyboard.press("Escape");
    await dialReads(page, /^7\s075.00$/);
    await page.click("#frequency");
    await page.mouse.wheel(0, -100);
    await dialReads(page, /^7\s075.10$/);

    await page.getByRole("button", { name: "FM", exact: true }).click();
    await page.keyboard.press("m");
    await linkHolds(page, (keys) => keys.mode === "lsb");
    await page.getByRole("button", { name: "CW" }).click();
    for (const key of "[[[[[[[[]]]]]]") await page.keyboard.press(key);
    await shows(page, "#passband-text", "−250 to 250 Hz");

    await page.click("#step-up");
    await page.keyboard.press("Space");
    await shows(page, "#listen", "Listen");
    await isAt(page, 7_075_110);
    await page.locator("#volume").fill("0.2");
    await page.reload();
    await page.waitForSelector("#lamp[data-state=live]");
    assert.equal(await page.inputValue("#volume"), "0.2");
    await dialReads(page, /^7\s075.11$/);
  });
});
