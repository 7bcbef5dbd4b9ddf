// The lamp, the clock, and what the page has to say.

import { byId, setText } from "../dom.js";
import { duration, isoTime } from "../units.js";

/** @import { Radio } from "../radio/radio.js" */

const TOAST_MS = 6000;
/** @type {Record<string, string>} */
const TROUBLES = {
  offline: "The connection to ozyd is lost. Trying again…",
  starting: "The radio is starting…",
  down: "The radio is down. The page goes on when it is back.",
  failed: "The radio has failed. The daemon's log says why.",
  finished: "The source has ended.",
};

let toastTimer = 0;

/** @param {string} text */
export function tell(text) {
  setText("toast", text);
  byId("toast").hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), TOAST_MS);
}

/** @param {Radio} radio */
export function showCondition({ condition: { state, reason }, listener, rows: { now } }) {
  const lamp = state !== "running" ? state : listener.isLive ? "live" : "replay";
  byId("lamp").dataset.state = lamp;
  setText("lamp", lamp);
  byId("trouble").hidden = !TROUBLES[state];
  setText("trouble", `${TROUBLES[state] ?? ""}${reason && ` (${reason})`}`);
  setText("clock", now ? `${isoTime(now).slice(0, 19).replace("T", " ")} UTC` : "");
  byId("live").hidden = listener.isLive;
  // Rows come in steps, and a figure that lay on an edge would flicker.
  const behind = (now ?? 0) - listener.playhead;
  const shown = byId("behind").dataset;
  if (listener.isLive || Math.abs(behind - Number(shown.seconds ?? 0)) < 1) return;
  shown.seconds = behind.toFixed(0);
  setText("behind", `${duration(Math.max(behind, 0))} behind`);
}
