// Why a tuning was refused, with what the page knows of the station.

import { withUnit } from "../units.js";
import { explain } from "./refusals.js";
import { covers } from "./status.js";

/** @import { Tuning } from "./listener.js" */
/** @import { Coverage } from "./coverage.js" */

/**
 * Why the page is not being heard at this tuning.
 * @param {string} code
 * @param {Tuning} tuning
 * @param {Coverage} coverage
 */
export function whyNotTuned(code, { frequency, mode }, { receivers, hasSpares }) {
  const where = withUnit(Math.round(frequency), 10);
  if (code === "not_held") return "That moment has left the history, so this is live.";
  if (code === "invalid") return "The receiver cannot make that filter.";
  if (code === "members") return `Only members may tune a receiver to ${where}.`;
  if (code === "gave_way") return "A member needed the receiver that you were on.";
  if (code !== "uncovered") return explain(code);
  if (receivers.some((one) => covers(one, frequency)))
    return `At ${where}, the ${mode.toUpperCase()} passband reaches past the receiver's edge.`;
  if (hasSpares) return `No receiver covers ${where}, and no spare one can go there now.`;
  const ranges = receivers.slice(0, 4).map((one) => one.covers.map((edge) => Number((edge / 1e6).toFixed(3))));
  const more = receivers.length > ranges.length ? ", and more" : "";
  return `No receiver covers ${where}. This station hears ${ranges.map((it) => it.join(" to ")).join(", ")} MHz${more}.`;
}
