// What /api/status says, as far as the page uses it.

/** @typedef {{ name: string, center: number, span: number[], covers: number[] }} ReceiverStatus */
/** @typedef {ReceiverStatus & { source: string }} Receiver */
/**
 * @typedef {object} SourceStatus
 * @property {string} state
 * @property {string} device
 * @property {number} sample_rate
 * @property {ReceiverStatus[]} receivers
 * @property {string} oldest
 * @property {string} utc
 * @property {string[][]} [held]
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
 * @property {boolean} paused
 * @property {boolean} failing
 * @property {number} files
 * @property {number} bytes
 * @property {number} lost_samples
 * @property {number} runs
 * @property {number} failed_runs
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
 */

/** @typedef {{ ok: boolean, verdict: string }} Health */

const PATIENCE_MS = 10_000;

/**
 * Throws the server's own words for a refusal.
 * @param {string} path Relative, since a proxy may put the page in any folder.
 */
export async function get(path) {
  // A link may carry a password, which `fetch` refuses; the browser remembers it.
  const url = new URL(path, location.origin + location.pathname);
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (response.ok) return response;
  const isOurs = response.headers.get("content-type") === "application/json";
  throw new Error(isOurs ? (await response.json()).error : `HTTP ${response.status}`);
}

/** @returns {Promise<Status>} */
export async function fetchStatus() {
  return (await get("api/status")).json();
}

/** @returns {Promise<Health>} */
export async function fetchHealth() {
  return (await get("api/health")).json();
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
export const isSameReceiver = (a, b) => a?.source === b.source && a.name === b.name && a.center === b.center;

/** @type {(receiver: Receiver) => string} As a link names it. */
export const fullName = ({ source, name }) => `${source}.${name}`;
