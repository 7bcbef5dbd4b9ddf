// The status, as tables.

import { byId, element, setText } from "../dom.js";
import { duration, kilohertz, signed, withUnit } from "../units.js";

/** @import { Health, Status } from "../radio/status.js" */

/** @type {(value: number) => string} */
const count = (value) => value.toLocaleString("en");

/** @param {Health} health */
export function showHealth({ ok, verdict }) {
  for (const id of ["verdict", "show-status"]) byId(id).dataset.ok = String(ok);
  setText("verdict", verdict[0].toUpperCase() + verdict.slice(1));
  setText("show-status", ok ? "Status" : "Status ⚠");
  byId("show-status").title = verdict;
}

/** @param {Status} status */
export function showStatus(status) {
  showHealth(status.health);
  const [sources, chains, servers] = [
    Object.entries(status.sources),
    Object.entries(status.chains),
    Object.entries(status.servers),
  ];
  const tiles = {
    "Back end": status.backend.toUpperCase(),
    Up: duration(status.uptime),
    Chains: count(chains.length),
    Clients: count(servers.reduce((sum, [, server]) => sum + server.clients, 0)),
    "Lost samples": count(sources.reduce((sum, [, source]) => sum + source.lost_samples, 0)),
    Version: status.version,
  };
  const tile = (/** @type {string[]} */ [name, value]) =>
    element("div", { className: "well" }, element("dt", {}, name), element("dd", {}, value));
  const body = byId("status-body");
  const scrolled = Array.from(body.children, (child) => child.scrollLeft);
  body.replaceChildren(
    element("dl", { className: "tiles" }, ...Object.entries(tiles).map(tile)),
    ...table("Sources", sources, {
      State: (source) => source.state,
      Rate: (source) => withUnit(source.sample_rate, 7),
      Load: (source) => `${(100 * source.load).toFixed(1)}%`,
      Streams: (source) => count(source.client_streams),
      Gaps: (source) => count(source.gaps),
      "Lost samples": (source) => count(source.lost_samples),
      Overloaded: (source) => count(source.overloaded_samples),
      Device: (source) => source.device,
    }),
    ...table("Servers", servers, {
      Clients: (server) => count(server.clients),
      "Turned away": (server) => count(server.refused),
    }),
    ...table(
      "Recordings and decoders",
      status.outputs.map((output) => [output.owner, output]),
      {
        State: (output) => (output.paused ? "paused" : output.failing ? "failing" : "running"),
        Files: (output) => count(output.files),
        Written: (output) => `${(output.bytes / 1e6).toFixed(1)} MB`,
        "Lost samples": (output) => count(output.lost_samples),
        Runs: (output) => count(output.runs),
        Failed: (output) => count(output.failed_runs),
      },
    ),
    ...table("Chains", chains, {
      Source: (chain) => chain.source,
      Frequency: (chain) => `${kilohertz(chain.frequency, 3)} kHz`,
      Mode: (chain) => chain.mode.toUpperCase(),
      Rate: (chain) => withUnit(chain.sample_rate, 7),
      Level: (chain) => (chain.level_dbfs === null ? "" : `${signed(chain.level_dbfs, 1)} dBFS`),
    }),
  );
  scrolled.forEach((left, n) => left && body.children[n]?.scrollTo({ left }));
}

/**
 * @template T
 * @param {string} title
 * @param {[string, T][]} items
 * @param {Record<string, (item: T) => string>} columns
 */
function table(title, items, columns) {
  if (items.length === 0) return [];
  const line = (/** @type {"th" | "td"} */ tag, /** @type {string[]} */ cells) =>
    element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const lines = items.map(([name, item]) => line("td", [name, ...Object.values(columns).map((cell) => cell(item))]));
  const whole = element("table", {}, line("th", ["Name", ...Object.keys(columns)]), ...lines);
  return [element("h3", {}, title), element("div", { className: "scrolls" }, whole)];
}
