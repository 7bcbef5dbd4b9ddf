// Steers Debian's own Firefox or WebKitGTK, which Playwright cannot, by the WebDriver standard.
//
// Firefox calls home and the drivers' port is fixed, so run this in a network namespace.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { atEnd, eventually, makeFolder } from "./rig.js";

const PORT = 4444;
export const [ENTER, ESCAPE] = ["\uE007", "\uE00C"];

/** The driver of each, and what to ask it for. */
const BROWSERS = {
  firefox: () => {
    const binary = execFileSync("sh", ["-c", "command -v firefox-esr"], { encoding: "utf8" }).trim();
    return ["geckodriver", { "moz:firefoxOptions": { binary, args: ["-headless"] } }];
  },
  webkit: () => ["WebKitWebDriver", {}],
};

/** Firefox plays nothing without a sound card. Resolves to the environment that gives a program this one. */
async function startSoundCard(test) {
  const folder = makeFolder(test, {});
  const socket = join(folder, "sound");
  const env = { ...process.env, HOME: folder, XDG_RUNTIME_DIR: folder, PULSE_SERVER: `unix:${socket}` };
  const modules = ["module-null-sink", `module-native-protocol-unix socket=${socket} auth-anonymous=1`];
  const options = ["-n", "--exit-idle-time=-1", ...modules.map((module) => `--load=${module}`)];
  const server = spawn("pulseaudio", options, { env, stdio: "ignore" });
  const ended = once(server, "exit");
  atEnd(test, () => (server.kill(), ended));
  await eventually("the sound card", () => existsSync(socket));
  return { ...process.env, PULSE_SERVER: env.PULSE_SERVER };
}

export async function openBrowser(test, name) {
  const [program, alwaysMatch] = BROWSERS[name]();
  const driver = spawn(program, [`--port=${PORT}`], { env: await startSoundCard(test), stdio: "ignore" });
  const ask = async (path, body, method = body ? "POST" : "GET") => {
    const headers = { "content-type": "application/json" };
    const response = await fetch(`http://127.0.0.1:${PORT}/${path}`, { method, headers, body: JSON.stringify(body) });
    const { value } = await response.json();
    assert.ok(response.ok, JSON.stringify(value));
    return value;
  };
  let session;
  atEnd(test, () => ask(`session/${session}`, undefined, "DELETE").finally(() => driver.kill()));
  await eventually("the driver", () => ask("status").catch(() => false));
  const { sessionId, capabilities } = await ask("session", { capabilities: { alwaysMatch } });
  session = sessionId;
  test.diagnostic(`${capabilities.browserName} ${capabilities.browserVersion}`);

  const send = (path, body) => ask(`session/${session}/${path}`, body);
  const run = (script, ...args) => send("execute/sync", { script: `return (${script})(...arguments)`, args });
  const find = async (value) => Object.values(await send("element", { using: "css selector", value }))[0];
  const strokes = (text) => [...text].flatMap((value) => ["keyDown", "keyUp"].map((type) => ({ type, value })));
  const textOf = (selector) => run((it) => document.querySelector(it)?.textContent ?? "", selector);
  return {
    send,
    run,
    click: async (selector) => send(`element/${await find(selector)}/click`, {}),
    type: (text) => send("actions", { actions: [{ type: "key", id: "keys", actions: strokes(text) }] }),
    shows: (selector, pattern) =>
      eventually(`${pattern} in ${selector}`, async () => pattern.test(await textOf(selector))),
  };
}
