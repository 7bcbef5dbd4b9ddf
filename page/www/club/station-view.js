// Whose station this is, in the header and in its dialog, with the visitor's role and the sign-in.

import { byId, element, patch, setText } from "../dom.js";
import { codeOf, explain } from "../radio/refusals.js";
import { signIn, signOut } from "../radio/session.js";
import { duration } from "../units.js";

/** @import { Radio } from "../radio/radio.js" */

/** @type {Record<string, string>} */
const ROLES = { guest: "a guest", member: "a member", owner: "the owner" };

export class StationView {
  #dialog = byId("station", HTMLDialogElement);
  #password = byId("password", HTMLInputElement);
  /** The dialog opens by itself once, so that it can be closed. */
  #hasAsked = false;
  #radio;

  /** @param {Radio} radio */
  constructor(radio) {
    this.#radio = radio;
    byId("show-station").onclick = () => this.#open();
    for (const id of ["show-sign-in", "trouble-sign-in"]) byId(id).onclick = () => this.#askForPassword();
    byId("sign-in").onsubmit = (event) => {
      event.preventDefault();
      void this.#change(signIn(this.#password.value));
    };
    byId("sign-out").onclick = () => this.#change(signOut());
  }

  show() {
    const { status, session, condition, timeLeft } = this.#radio;
    const { name, callsign, place, locator, antenna } = status?.station ?? {};
    for (const id of ["station-name", "station-title"]) setText(id, name || callsign || "ozyd");
    setText("station-line", [place, antenna].filter(Boolean).join(" · "));
    byId("show-sign-in").hidden = !session.has_passwords;
    const role = session.role[0].toUpperCase() + session.role.slice(1);
    setText("show-sign-in", session.role === "guest" ? "Sign in" : role);
    byId("show-listeners").hidden = session.role !== "owner";
    Object.assign(document.body.dataset, { past: session.past, downloads: session.downloads });
    setText("time-left", timeLeft === undefined ? "" : `${briefly(timeLeft)} left`);
    if (condition.state === "password" && !this.#hasAsked) this.#askForPassword();
    this.#hasAsked = condition.state === "password";
    if (!this.#dialog.open) return;

    const facts = Object.entries({ Call: callsign, Place: place, Locator: locator, Antenna: antenna });
    const lines = facts.flatMap(([term, text]) => (text ? [element("dt", {}, term), element("dd", {}, text)] : []));
    patch(byId("station-facts"), lines);
    setText("standing", this.#standing());
    byId("sign-in").hidden = !session.has_passwords || session.role === "owner";
    byId("sign-out").hidden = !session.signed_in;
  }

  #open() {
    setText("sign-in-error", "");
    this.#hasAsked = true;
    this.#dialog.showModal();
    this.show();
  }

  #askForPassword() {
    this.#open();
    this.#password.focus();
  }

  #standing() {
    const { session, condition, timeLeft } = this.#radio;
    if (["password", "banned"].includes(condition.state)) return explain(condition.state);
    const rights = {
      "the past": session.past,
      downloads: session.downloads,
      "spare receivers": session.spare_receivers,
    };
    const lacking = Object.entries(rights).flatMap(([right, has]) => (has ? [] : [right]));
    const time = timeLeft === undefined ? "" : `, with ${duration(timeLeft)} left`;
    const members = lacking.length > 0 ? ` Members also get ${new Intl.ListFormat("en-GB").format(lacking)}.` : "";
    const isShared = session.has_passwords || time || members;
    return isShared
      ? `You are ${ROLES[session.role]} here${time}.${members}`
      : "Each visitor tunes without affecting the others.";
  }

  /** @param {Promise<unknown>} request */
  async #change(request) {
    try {
      await request;
    } catch (error) {
      setText("sign-in-error", codeOf(error) === "password" ? "That password is wrong." : explain(codeOf(error)));
      return this.#password.select();
    }
    this.#password.value = "";
    this.#dialog.close();
    this.#radio.rejoin();
  }
}

/** @type {(seconds: number) => string} */
const briefly = (seconds) => (seconds > 90 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds)} s`);
