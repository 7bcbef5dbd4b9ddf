// The server's refusals in a listener's words. Its own texts are for programmers, and name keys that the page hides.

/** @type {Record<string, string>} By the API's codes, and `offline` for no answer at all. */
const WORDS = {
  offline: "The connection to ozyd is lost.",
  invalid: "The receiver cannot do that.",
  uncovered: "No receiver covered all of that band.",
  not_held: "That time is no longer in the history.",
  password: "This receiver needs a password.",
  guessing: "Too many wrong passwords. Wait a minute, and try again.",
  members: "That is for members. Sign in if you are one.",
  forbidden: "This receiver is not open to you at this address.",
  banned: "The owner has banned your address.",
  disconnected: "The owner has disconnected you.",
  time_up: "Your time as a guest is up.",
  gave_way: "A member needed your place.",
  limit: "You have as much of this receiver as one visitor may.",
  busy: "The receiver is too busy for that just now.",
  not_found: "That is no longer there.",
  store: "ozyd cannot use its disk just now.",
  ended: "The source has ended.",
};

/** A reload ends streams with these codes, and its event follows. */
export const RELOADED = ["uncovered", "ended", "forbidden"];

/** @type {(code: string | undefined) => string} */
export const explain = (code) => WORDS[code ?? ""] ?? "That did not work. Please try again.";

/** Its message is fit to be shown. */
export class Refusal extends Error {
  /** @param {string} code */
  constructor(code) {
    super(explain(code));
    this.code = code;
  }
}

/** @type {(error: unknown) => string} */
export const codeOf = (error) => (error instanceof Refusal ? error.code : "offline");
