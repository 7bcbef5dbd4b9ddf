// The owner's dialog: who is connected to any server, and the bans.

import { byId, element, patch, setText } from "../dom.js";
import { table } from "../panel/table.js";
import { codeOf, explain } from "../radio/refusals.js";
import { get } from "../radio/status.js";
import { dialReading, duration } from "../units.js";

/** @typedef {{ frequency: number, mode: string, replay: boolean, spare_receiver: boolean }} Stream */
/**
 * @typedef {object} Client
 * @property {number} id
 * @property {string} server
 * @property {string} address
 * @property {string} role
 * @property {string} since
 * @property {number} seconds
 * @property {Stream[]} streams
 * @property {number} cores
 * @property {number} bits_per_second
 */
/** @typedef {{ network: string, members_too: boolean, since: string }} Ban */
/** @typedef {{ clients: Client[], bans: Ban[] }} Roster */

/** @type {Record<string, string>} */
const FAILURES = {
  not_found: "That listener has already left.",
  forbidden: "You are no longer signed in as the owner.",
  store: "This holds only until ozyd restarts, since it cannot write its list of bans. Its log says why.",
};

export class ListenersView {
  #dialog = byId("listeners", HTMLDialogElement);

  constructor() {
    byId("show-listeners").onclick = () => {
      setText("listeners-note", "");
      this.#dialog.showModal();
      void this.update();
    };
  }

  /** @param {object} [order] */
  async update(order) {
    if (!this.#dialog.open) return;
    const [note, body] = [byId("listeners-note"), byId("listeners-body")];
    try {
      this.#show(await (await get("api/clients", order && "POST", order)).json());
      // What came of an order stays until the next, but a lost connection only until it is back.
      if (order || body.classList.contains("stale")) note.textContent = "";
      body.classList.remove("stale");
    } catch (error) {
      note.textContent = FAILURES[codeOf(error)] ?? explain(codeOf(error));
      body.classList.toggle("stale", !order);
    }
  }

  /** @param {Roster} roster */
  #show({ clients, bans }) {
    const button = (/** @type {string} */ text, /** @type {() => unknown} */ onclick) =>
      element("button", { onclick }, text);
    const ban = (/** @type {Client} */ { id, address, role }) => {
      const whom = role === "member" ? "guests and members" : "guests";
      const isHit = (/** @type {Client} */ other) => other.address === address && [role, "guest"].includes(other.role);
      const others = clients.filter(isHit).length - 1;
      const more = others > 0 ? ` That ends ${others} more from the same address.` : "";
      if (confirm(`Ban ${whom} at ${address} from every server?${more}`)) void this.update({ ban: id });
    };
    const actions = (/** @type {Client} */ client) => [
      button("Disconnect", () => this.update({ disconnect: client.id })),
      button("Ban", () => ban(client)),
    ];
    patch(byId("listeners-body"), [
      ...table(`${clients.length} connected`, clients, {
        Address: (client) => client.address,
        Role: (client) => client.role,
        Server: (client) => client.server,
        "Tuned to": (client) => tuning(client.streams),
        Since: (client) => `${client.since.slice(11, 16)} UTC, ${duration(client.seconds)}`,
        CPU: (client) => `${(100 * client.cores).toFixed(1)}%`,
        Network: (client) => `${Math.round(client.bits_per_second / 1000)} kbit/s`,
        "": (client) => (client.role === "owner" ? "" : element("span", {}, ...actions(client))),
      }),
      ...table("Banned", bans, {
        Address: ({ network }) => network.replace(/^([\d.]+)\/32$/, "$1"),
        Who: (one) => (one.members_too ? "guests and members" : "guests"),
        Since: ({ since }) => since.slice(0, 10),
        "": ({ network }) => button("Lift", () => this.update({ unban: network })),
      }),
    ]);
  }
}

/**
 * A waterfall says little beside what is being heard.
 * @param {Stream[]} streams
 */
function tuning(streams) {
  const chains = streams.filter(({ mode }) => mode !== "view");
  const [first, ...more] = chains.length > 0 ? chains : streams;
  if (!first) return "";
  const notes = [first.replay && "replay", first.spare_receiver && "spare", more.length > 0 && `${more.length} more`];
  return [`${dialReading(Math.round(first.frequency))} kHz ${first.mode.toUpperCase()}`, ...notes]
    .filter(Boolean)
    .join(", ");
}
