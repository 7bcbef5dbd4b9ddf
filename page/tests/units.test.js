import assert from "node:assert/strict";
import { test } from "node:test";
import { parseFrequency } from "../www/units.js";

test("a frequency is read however people type it", () => {
  const on40m = (hertz) => hertz > 7e6 && hertz < 7.3e6;
  const ways = [
    "7074",
    "7.074",
    "7,074",
    "7074000",
    "7.074.000",
    "7,074.0",
    "7 074,00",
    " 7074 kHz",
    "7.074M",
    "7074000hz",
  ];
  for (const typed of ways) assert.equal(parseFrequency(typed, on40m), 7_074_000, typed);
  for (const typed of ["14.074", "14074", "14074000"]) assert.equal(parseFrequency(typed, on40m), 14_074_000, typed);
  for (const typed of ["", ".", "-", "forty", "7x", "1e9"])
    assert.equal(parseFrequency(typed, on40m), undefined, typed);
});
