// A shared receiver in a browser: signing in, guests, the owner's list, bookmarks, and what a listener costs.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, before, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { audioOf, frames } from "../www/radio/frames.js";
import { Unpacker } from "../www/radio/packed.js";
import { DEMO, HTTP, eventually, hearTone, launchBrowser, linkHolds, openPage, runConfig } from "./rig.js";

const PASSWORDS = "member_password = 'm-secret'\nowner_password = 'ö secret'\n";
const STATION = `[station]\nname = 'Hilltop <b>ARC</b>'\nplace = 'Brocken'\nantenna = '1 m loop'
  bookmarks = [{ name = 'Beacon', frequency = '7.03 MHz' }]\n`;

let browser;
before(async () => (browser = await launchBrowser()));
after(() => browser.close());

const isLive = (page) => page.waitForSelector("#lamp[data-state=live]");
const says = (page, hasText) => page.locator("#trouble", { hasText }).waitFor();

async function signIn(page, password) {
  if (!(await page.isVisible("#password"))) await page.click("#show-sign-in");
  await page.fill("#password", password);
  await page.keyboard.press("Enter");
}

describe("a club's page", { concurrency: 2 }, () => {
  test("asks for the password itself, and the owner then sees, disconnects and bans a guest", async (t) => {
    const daemon = await runConfig(t, `${STATION}${DEMO}${HTTP}${PASSWORDS}password = 'g-secret'`);
    const [guest, owner] = await Promise.all(
      [0, 1].map(() => openPage(t, browser, daemon.url, { ready: "#station[open]" })),
    );
    await guest.keyboard.press("Escape");
    await says(guest, "This receiver needs a password");
    await signIn(guest, "wrong");
    await guest.getByText("That password is wrong").waitFor();
    await signIn(guest, "g-secret");
    await isLive(guest);
    await guest.click("#show-station");
    await guest.locator("#station", { hasText: /Hilltop <b>ARC<\/b>.*Brocken.*1 m loop.*You are a guest/s }).waitFor();
    await guest.keyboard.press("Escape");
    assert.ok(await guest.isHidden("#show-listeners"));

    await signIn(owner, "ö secret");
    await isLive(owner);
    await owner.reload();
    await owner.click("#show-listeners");
    const row = owner.locator("#listeners tr", { hasText: /127.0.0.1guesthttp7\s100.00 kHz LSB.*UTC.*%[1-9]\d+ kbit/ });
    await row.getByRole("button", { name: "Disconnect" }).click();
    await says(guest, "The owner has disconnected you");
    await guest.click("#rejoin");
    owner.on("dialog", (dialog) => dialog.accept());
    await row.getByRole("button", { name: "Ban" }).click();
    await says(guest, "The owner has banned your address");
    await isLive(owner);
    await owner.getByRole("button", { name: "Lift" }).click();
    await isLive(guest);
    assert.doesNotMatch(owner.url() + daemon.log + (await owner.evaluate(() => document.cookie)), /secret/);
  });

  test("keeps a guest from the past, ends their time, and lets a member on", async (t) => {
    const config = `${DEMO}${HTTP}${PASSWORDS}[server.http.guests]\npast = false\n`;
    const daemon = await runConfig(t, `${config}time_limit = '10 min'`);
    const page = await openPage(t, browser, daemon.url);
    await isLive(page);
    await page.locator("#time-left", { hasText: "10 min left" }).waitFor();
    await page.keyboard.press("ArrowDown");
    await page.locator("#toast", { hasText: "the past is for members" }).waitFor();
    assert.ok(await page.isHidden("#box-tool"));
    await daemon.reload(`${config}time_limit = '0.2 s'`);
    await says(page, "Your time as a guest is up. You can come back in 60 min.");
    await signIn(page, "m-secret");
    await isLive(page);
    await eventually("a past", async () => (await daemon.status()).sources.demo.samples > 6 * 384_000);
    await page.keyboard.press("ArrowDown");
    await page.waitForSelector("#lamp[data-state=replay]");
  });

  test("has the station's bookmarks and one's own, and a band plan that picks the mode", async (t) => {
    const page = await openPage(t, browser, (await runConfig(t, STATION + DEMO + HTTP)).url);
    await page.locator("#bands", { hasText: "40 m · CW" }).waitFor();
    await page.locator("#labels button", { hasText: "Beacon" }).click();
    await linkHolds(page, (keys) => keys.frequency === "7030000" && keys.mode === "cw");
    for (const [kilohertz, mode] of [
      [7150, "lsb"],
      [7230, "am"],
      [7049, "usb"],
    ]) {
      await page.keyboard.type(`${kilohertz}\n`);
      await linkHolds(page, (keys) => keys.frequency === `${kilohertz}000` && keys.mode === mode);
    }
    await page.keyboard.press("b");
    await page.fill("#bookmark-name", "<i>carrier");
    await page.keyboard.press("Enter");
    await page.getByRole("button", { name: "41 m broadcast" }).click();
    await linkHolds(page, (keys) => keys.mode === "am");
    await page.reload();
    await isLive(page);
    await page.keyboard.press("Home");
    await page.locator("#labels button", { hasText: "<i>carrier" }).click();
    await hearTone(page, 1000);
  });

  test("costs a listener at most 110 kbit/s on the wire, at 1920 pixels, any zoom and any speed", async (t) => {
    const daemon = await runConfig(t, DEMO + HTTP);
    const page = await openPage(t, browser, `${daemon.url}#frequency=7049000&mode=usb`, {
      viewport: { width: 1920, height: 500 },
    });
    assert.equal(await page.locator("#waterfall").getAttribute("width"), "1920");
    // The seconds of audio and of rows that have come, and the shape of the last row.
    const got = { audio: 0, rows: 0, shape: "" };
    page.on("websocket", (socket) => {
      const unpacker = new Unpacker();
      socket.on("framereceived", ({ payload }) => {
        if (typeof payload === "string") return;
        for (const frame of frames(unpacker.unpack(Uint8Array.from(payload).buffer))) {
          if (frame.interval) [got.rows, got.shape] = [got.rows + frame.interval, `${frame.rate} ${frame.interval}`];
          else got.audio += audioOf(frame).length / frame.rate;
        }
      });
    });
    await page.reload();
    await isLive(page);
    // The kernel's own counts for the daemon's connections, with Ethernet's, IP's and TCP's headers on every packet.
    const sent = () => {
      const sockets = execFileSync("ss", ["-HOtin", `sport = :${daemon.port}`], { encoding: "utf8" });
      // A connection that has been closed no longer has counts.
      const open = sockets.split("\n").filter((line) => line.includes("bytes_sent"));
      const bitsByPeer = open.map((line) => {
        const [bytes, packets] = [/bytes_sent:(\d+)/, / segs_out:(\d+)/].map((count) => line.match(count)[1]);
        return [line.split(/\s+/)[4], 8 * (Number(bytes) + 66 * Number(packets))];
      });
      return { bits: new Map(bitsByPeer), at: performance.now() / 1000, ...got };
    };
    for (const [span, interval] of [
      [384_000, 0.1],
      [12_000, 0.1],
      [12_000, 0.05],
    ]) {
      await page.evaluate((span) => (location.hash = `frequency=7049000&mode=usb&view=7050000,${span}`), span);
      await page.selectOption("#speed", `${interval}`);
      await eventually("the view", () => got.shape === `${span} ${interval}`);
      const kilobits = await eventually("four steady seconds", async () => {
        if ((await daemon.status()).sources.demo.client_streams !== 2) return;
        // The packer takes a few rows to find its step.
        const settled = got.rows + 0.8;
        await eventually("the first rows", () => got.rows > settled);
        const before = sent();
        await sleep(4000);
        const [after, since] = [sent(), (key) => after[key] - before[key]];
        // A stall at either end would move signal into or out of the measurement.
        const isSteady = ["audio", "rows"].every((key) => Math.abs(since(key) - since("at")) < 0.12);
        const bits = [...after.bits].reduce((sum, [peer, bits]) => sum + bits - (before.bits.get(peer) ?? 0), 0);
        return isSteady && bits / since("at") / 1000;
      });
      t.diagnostic(`${span} Hz wide, ${1 / interval} rows a second: ${kilobits.toFixed(1)} kbit/s`);
      assert.ok(70 < kilobits && kilobits <= 110, `${kilobits} kbit/s`);
    }
  });
});
