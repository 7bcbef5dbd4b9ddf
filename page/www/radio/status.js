// What /api/status says, as far as the page uses it.

import { Refusal } from "./refusals.js";

/** @import { Bookmark } from "../club/bookmarks.js" */
/** @typedef {{ name: string, center: number, span: number[], covers: number[] }} ReceiverStatus */
/** @typedef {ReceiverStatus & { source: string }} Receiver */
/**
 * @typedef {object} SourceStatus
 * @property {string} state
 * @property {string} device
 * @property {number} sample_rate
 * @property {ReceiverStatus[]} receivers
 * @property {number} spare_receivers
 * @property {string} oldest
 * @property {string} utc
 * @property {string[][]} held
 * @property {number} history
 * @property {boolean} archive
 * @property {boolean} overview
 * @property {number} load
 * @property {number} client_streams
 * @property {number} gaps
 * @property {number} lost_samples
 * @property {number} overloaded_samples
 */
/**
 * @typedef {object} ChainStatus
 * @property {string} source
 * @property {number} frequency
 * @property {string} mode
 * @property {number} sample_rate
 * @property {number[]} passband
 * @property {number | null} level_dbfs
 */
/**
 * @typedef {object} OutputStatus
 * @property {string} owner
 * @property {string} type
 * @property {string | null} contents
 * @property {string | null} program
 * @property {Fault | null} fault
 * @property {number | null} run_seconds
 * @property {number} files
 * @property {number} bytes
 * @property {number} lost_samples
 * @property {number} runs
 * @property {number} failed_runs
 * @property {number} timed_out_runs
 * @property {number} skipped_files
 */
/**
 * @typedef {object} StationDetails
 * @property {string} name
 * @property {string} place
 * @property {string} antenna
 * @property {string | null} callsign
 * @property {string | null} locator
 * @property {number | null} itu_region
 * @property {Bookmark[]} bookmarks
 */
/**
 * @typedef {object} Skimming
 * @property {string | null} callsign
 * @property {string | null} locator
 * @property {string[]} bands
 * @property {Record<string, number>} modes With the seconds of a slot.
 */
/**
 * @typedef {object} Status
 * @property {string} version
 * @property {string} backend
 * @property {number} uptime
 * @property {Health} health
 * @property {Record<string, SourceStatus>} sources
 * @property {Record<string, ChainStatus>} chains
 * @property {Record<string, { clients: number, refused: number }>} servers
 * @property {OutputStatus[]} outputs
 * @property {Skimming | null} skimming
 * @property {StationDetails} station
 */

/** @typedef {{ owner: string, stage: string, state: string, reason: string }} Fault */
/** @typedef {{ ok: boolean, verdict: string, faults: Fault[], unlisted: number }} Health */

const PATIENCE_MS = 10_000;

/**
 * Throws a `Refusal`, whose message is fit to be shown.
 * @param {string} path Relative, since a proxy may put the page in any folder.
 * @param {string} [method]
 * @param {object} [json]
 */
export async function get(path, method, json) {
  // A link may carry a user's name, which `fetch` refuses.
  const url = new URL(path, location.origin + location.pathname);
  // The first tells the server that the page has a sign-in of its own.
  const headers = { "x-requested-with": "ozyd", ...(json && { "content-type": "application/json" }) };
  const asked = fetch(url, { method, headers, body: JSON.stringify(json), signal: AbortSignal.timeout(PATIENCE_MS) });
  const response = await asked.catch(() => undefined);
  if (response?.ok) return response;
  const problem = await response?.json().catch(() => undefined);
  throw new Refusal(problem?.code ?? "offline");
}

/** @returns {Promise<Status>} */
export async function fetchStatus() {
  return (await get("api/status")).json();
}

/**
 * All but the spare ones.
 * @param {Status} status
 * @returns {Receiver[]}
 */
export function receiversOf(status) {
  return Object.entries(status.sources).flatMap(([source, { receivers }]) =>
    receivers.map((one) => ({ ...one, source })),
  );
}

/** @type {(receiver: Receiver, frequency: number) => boolean} */
export const covers = ({ covers: [low, high] }, frequency) => low <= frequency && frequency <= high;

/** @type {(a: Receiver | undefined, b: Receiver) => boolean} */
export const isSameReceiver = (a, b) => a?.source === b.source && a.name === b.name && `${a.span}` === `${b.span}`;

/** @type {(receiver: Receiver) => string} As a link names it. */
export const fullName = ({ source, name }) => `${source}.${name}`;
