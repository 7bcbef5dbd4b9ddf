// The main scenarios in WebKitGTK, which only its own WebDriver can steer. docs/page.md says how to run it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { DEMO, HTTP, eavesdrop, eventually, isHeard, runConfig } from "./rig.js";

/** The test runs in a network namespace of its own, so the port is free. */
const PORT = 4444;
const [ENTER, ESCAPE] = ["\uE007", "\uE00C"];

async function openWebKit(t) {
  const driver = spawn("WebKitWebDriver", [`--port=${PORT}`], { stdio: "ignore" });
  const send = async (path, body, method = body ? "POST" : "GET") => {
    const { value } = await (
      await fetch(`http://127.0.0.1:${PORT}/${path}`, { method, body: JSON.stringify(body) })
    ).json();
    assert.ok(!value?.error, JSON.stringify(value));
    return value;
  };
  await eventually("the driver", () => send("status").catch(() => false));
  const session = `session/${(await send("session", { capabilities: {} })).sessionId}`;
  t.after(() => send(session, undefined, "DELETE").finally(() => driver.kill()));
  const run = (script, ...args) =>
    send(`${session}/execute/sync`, { script: `return (${script})(...arguments)`, args });
  const find = async (value) => Object.values(await send(`${session}/element`, { using: "css selector", value }))[0];
  const strokes = (text) => [...text].flatMap((value) => ["keyDown", "keyUp"].map((type) => ({ type, value })));
  const textOf = (selector) => run((it) => document.querySelector(it)?.textContent ?? "", selector);
  return {
    run,
    send: (path, body) => send(`${session}/${path}`, body),
    click: async (selector) => send(`${session}/element/${await find(selector)}/click`, {}),
    type: (text) => send(`${session}/actions`, { actions: [{ type: "key", id: "keys", actions: strokes(text) }] }),
    shows: (selector, pattern) =>
      eventually(`${pattern} in ${selector}`, async () => pattern.test(await textOf(selector))),
  };
}

test("in WebKit it signs in, tunes, plays, goes back, follows a reload, and shows Status and the listeners", async (t) => {
  const rest = `${HTTP}password = 'guest'\nowner_password = 'owner'`;
  const [daemon, page] = [await runConfig(t, DEMO + rest), await openWebKit(t)];
  await page.send("url", { url: daemon.url });
  await page.shows("#standing", /needs a password/);
  await page.type(`owner${ENTER}`);
  await page.shows("#lamp", /live/);
  await page.run(eavesdrop);
  await page.type(`7.049.00${ENTER}`);
  await eventually("the carrier", () => page.run(isHeard, 1000));
  await page.click("#step-up");
  await page.type(" ");
  await page.shows("#listen", /Listen/);
  await page.shows("title", /7.0491 MHz USB/);
  await page.send("back", {});
  await page.shows("title", /7.1 MHz LSB/);
  await daemon.reload(DEMO.replace("384000", "192000") + rest);
  await page.shows("#resolution", /192 kHz/);
  if (process.env.SCREENSHOT) writeFileSync(process.env.SCREENSHOT, await page.send("screenshot"), "base64");
  await page.click("#show-listeners");
  await page.shows("#listeners-body", /owner.*7\s100.00 kHz LSB/);
  await page.type(ESCAPE);
  await page.click("#show-status");
  await page.shows("#status-body", /192 kHz/);
});
