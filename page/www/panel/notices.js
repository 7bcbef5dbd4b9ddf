// The lamp, the clock, and what the page has to say.

import { byId, setText } from "../dom.js";
import { explain } from "../radio/refusals.js";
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
  busy: "Every place is taken. The page goes on when one is free.",
  gave_way: "A member needed your place. The page goes on when one is free.",
  limit: "Too many are listening from your address. The page goes on when one leaves.",
  members: "Only members may listen here.",
};

/** States that need no notice. */
const CALM = ["running", "connecting", "tuning"];
/** States in which the visitor is kept out. Signing in may help with any of them. */
const KEPT_OUT = ["password", "banned", "members", "busy", "limit", "gave_way", "time_up", "disconnected"];

let toastTimer = 0;

/** @param {string} text */
export function tell(text) {
  setText("toast", text);
  byId("toast").hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), TOAST_MS);
}

/** @param {Radio} radio */
export function showCondition({ condition: { state, reason }, listener, session, rows: { now } }) {
  const isOut = KEPT_OUT.includes(state) || state === "forbidden";
  const lamp = isOut ? "offline" : state !== "running" ? state : listener.isLive ? "live" : "replay";
  byId("lamp").dataset.state = lamp;
  setText("lamp", lamp);
  byId("trouble").hidden = CALM.includes(state);
  const wait = session.come_back_in ? ` You can come back in ${Math.ceil(session.come_back_in / 60)} min.` : "";
  const trouble = reason
    ? `Nothing can be heard. ${explain(reason)} Trying again…`
    : (TROUBLES[state] ?? explain(state));
  setText("trouble-text", CALM.includes(state) ? "" : trouble + wait);
  byId("trouble-sign-in").hidden = !KEPT_OUT.includes(state) || !session.has_passwords;
  byId("rejoin").hidden = !["disconnected", "time_up"].includes(state) || Boolean(session.refusal);
  setText("clock", now ? `${isoTime(now).slice(0, 19).replace("T", " ")} UTC` : "");
  byId("live").hidden = listener.isLive;
  // Rows come in steps, and a figure that lay on an edge would flicker.
  const behind = (now ?? 0) - listener.playhead;
  const shown = byId("behind").dataset;
  if (listener.isLive || Math.abs(behind - Number(shown.seconds ?? 0)) < 1) return;
  shown.seconds = behind.toFixed(0);
  setText("behind", `${duration(Math.max(behind, 0))} behind`);
}
