import assert from "node:assert/strict";
import { test } from "node:test";
import { Admission } from "../www/radio/admission.js";

globalThis.location = new URL("http://127.0.0.1/");

test("a refusal that was under way during a sign-in does not ask for the password again", async (t) => {
  const answers = [];
  t.mock.method(globalThis, "fetch", () => new Promise((resolve) => answers.push(resolve)));
  const admission = new Admission();
  const earlier = admission.mayConnect();
  admission.askAgain();
  const later = admission.mayConnect();
  answers[1](Response.json({ role: "owner", refusal: null }));
  assert.equal(await later, true);
  answers[0](Response.json({ role: "guest", refusal: { code: "password" } }));
  assert.equal(await earlier, false);
  assert.deepEqual([admission.state, admission.session.role], ["connecting", "owner"]);
});
