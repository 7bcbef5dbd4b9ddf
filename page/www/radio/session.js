// What /api/session says: who the visitor is, and what they may do.

import { get } from "./status.js";

/**
 * @typedef {object} Session
 * @property {string} role `guest`, `member` or `owner`.
 * @property {boolean} signed_in
 * @property {boolean} has_passwords
 * @property {boolean} past
 * @property {boolean} downloads
 * @property {boolean} spare_receivers
 * @property {number | null} time_left In seconds.
 * @property {number | null} come_back_in In seconds, once the time is up.
 * @property {{ code: string } | null} refusal Why a socket would not be let in now.
 */

/** @type {Session} Until the server has answered. */
export const UNKNOWN_SESSION = {
  role: "guest",
  signed_in: false,
  has_passwords: false,
  past: true,
  downloads: true,
  spare_receivers: true,
  time_left: null,
  come_back_in: null,
  refusal: null,
};

/** @returns {Promise<Session>} */
export const fetchSession = async () => (await get("api/session")).json();

/** @param {string} password */
export const signIn = (password) => get("api/session", "POST", { password });

export const signOut = () => get("api/session", "DELETE");
