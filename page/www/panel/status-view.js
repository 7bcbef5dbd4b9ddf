// The status: the verdict and its reasons first, and then the figures.

import { byId, element, patch, setText } from "../dom.js";
import { duration, kilohertz, signed, withUnit } from "../units.js";
import { graded, table } from "./table.js";

/** @import { Fault, Health, OutputStatus, SourceStatus, Status } from "../radio/status.js" */

/** Above this share of its time, an engine has little to spare. */
const HIGH_LOAD = 0.85;

/** @type {(value: number) => string} */
const count = (value) => value.toLocaleString("en");

/** @type {(value: number) => HTMLElement} A count that ought to be zero. */
const mishaps = (value) => graded(count(value), value > 0 ? "poor" : "");

/** @type {(text: string) => string} */
const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

/** @param {Health} health */
export function showHealth({ ok, verdict }) {
  byId("show-status").dataset.ok = String(ok);
  setText("show-status", ok ? "Status" : "Status ⚠");
  byId("show-status").title = verdict;
}

/**
 * @param {Status | undefined} status
 * @param {number | undefined} staleFor The seconds since it came, if no newer one can be had.
 */
export function showStatus(status, staleFor) {
  const isStale = staleFor !== undefined || !status;
  byId("verdict").dataset.ok = String(!isStale && status.health.ok);
  byId("status-body").classList.toggle("stale", isStale);
  const age = status ? `The figures below are ${duration(staleFor ?? 0)} old.` : "";
  const headline = [element("b", {}, "No answer from ozyd"), element("p", {}, age)];
  patch(byId("verdict"), isStale ? headline : verdict(status.health));
  if (status) patch(byId("status-body"), [tiles(status), ...tables(status, isStale)]);
}

/** @param {Health} health */
function verdict({ ok, faults, unlisted }) {
  if (ok) return [element("b", {}, "Healthy"), element("p", {}, "Nothing is being lost, late or failing.")];
  const reasons = faults.map(({ owner, reason }) => `${owner}: ${reason}.`);
  const lines = [...reasons, ...(unlisted ? [`And ${count(unlisted)} more.`] : [])];
  return [element("b", {}, "Unhealthy"), ...lines.map((line) => element("p", {}, line))];
}

/** @param {Status} status */
function tiles({ sources, outputs, chains, servers, backend, uptime, version }) {
  const sum = (/** @type {number[]} */ counts) => counts.reduce((a, b) => a + b, 0);
  const [input, output] = [Object.values(sources), outputs].map((parts) => sum(parts.map((it) => it.lost_samples)));
  const where = input + output > 0 ? `${count(input)} in sources, ${count(output)} in outputs` : "";
  const figures = {
    "Lost samples": graded(count(input + output), where ? "poor" : "", where),
    Clients: count(sum(Object.values(servers).map(({ clients }) => clients))),
    Chains: count(Object.keys(chains).length),
    Up: duration(uptime),
    "Back end": backend.toUpperCase(),
    Version: version,
  };
  const tile = (/** @type {[string, string | Node]} */ [name, value]) =>
    element("div", { className: "well" }, element("dt", {}, name), element("dd", {}, value));
  return element("dl", { className: "tiles" }, ...Object.entries(figures).map(tile));
}

/**
 * @param {Status} status
 * @param {boolean} isStale
 */
function tables({ sources, outputs, servers, chains, health }, isStale) {
  /** @type {(usual: string, fault: Fault | null | undefined, detail?: string) => HTMLElement} */
  const state = (usual, fault, detail = "") => {
    if (isStale) return graded("unknown", "");
    if (fault) return graded(fault.state, "bad", `${sentence(fault.reason)} ${detail}`);
    return graded(usual, ["down", "failed"].includes(usual) ? "bad" : usual === "starting" ? "poor" : "good");
  };
  const faultOf = (/** @type {string} */ table) =>
    health.faults.find(({ owner, stage }) => owner === table && stage !== "output");
  const load = (/** @type {SourceStatus} */ { load }) =>
    graded(`${(100 * load).toFixed(1)}%`, load > HIGH_LOAD ? "poor" : "");
  return [
    ...table("Sources", Object.entries(sources), {
      Name: ([name]) => name,
      State: ([name, source]) => state(source.state, faultOf(`source.${name}`)),
      "Lost samples": ([, source]) => mishaps(source.lost_samples),
      Gaps: ([, source]) => mishaps(source.gaps),
      Overloaded: ([, source]) => mishaps(source.overloaded_samples),
      Load: ([, source]) => load(source),
      Rate: ([, source]) => withUnit(source.sample_rate, 7),
      Streams: ([, source]) => count(source.client_streams),
      Device: ([, source]) => source.device,
    }),
    ...table("Recordings and decoders", named(outputs), {
      Name: ({ owner, what }) => graded(owner, "", what),
      State: ({ fault, run_seconds }) =>
        run_seconds
          ? state("decoding", fault, `It has been on one file for ${duration(run_seconds)}.`)
          : state("running", fault),
      "Lost samples": (output) => mishaps(output.lost_samples),
      Failed: (output) => (output.program ? mishaps(output.failed_runs) : ""),
      "Timed out": (output) => (output.program ? mishaps(output.timed_out_runs) : ""),
      Skipped: (output) => (output.program ? mishaps(output.skipped_files) : ""),
      Runs: (output) => (output.program ? count(output.runs) : ""),
      Files: (output) => (output.contents ? count(output.files) : ""),
      Written: (output) => `${(output.bytes / 1e6).toFixed(1)} MB`,
    }),
    ...table("Servers", Object.entries(servers), {
      Name: ([name]) => name,
      State: ([name]) => state("listening", faultOf(`server.${name}`)),
      Clients: ([, server]) => count(server.clients),
      "Turned away": ([, server]) => count(server.refused),
    }),
    ...table("Chains", Object.entries(chains), {
      Name: ([name]) => name,
      Frequency: ([, chain]) => `${kilohertz(chain.frequency, 3)} kHz`,
      Mode: ([, chain]) => chain.mode.toUpperCase(),
      Level: ([, chain]) => (chain.level_dbfs === null ? "" : `${signed(chain.level_dbfs, 1)} dBFS`),
      Rate: ([, chain]) => withUnit(chain.sample_rate, 7),
      Source: ([, chain]) => chain.source,
    }),
  ];
}

/**
 * With what tells each from its owner's others, and those in trouble first.
 * @param {OutputStatus[]} outputs
 */
function named(outputs) {
  /** @type {Map<string, number>} */
  const seen = new Map();
  const all = outputs.map((output) => {
    const { owner, type, contents, program } = output;
    const kind = [contents && `${contents} files`, program].filter(Boolean).join(" → ") || type;
    const number = (seen.get(owner + kind) ?? 0) + 1;
    seen.set(owner + kind, number);
    return { ...output, what: number > 1 ? `${kind} (${number})` : kind };
  });
  return all.sort((a, b) => Number(!a.fault) - Number(!b.fault));
}
