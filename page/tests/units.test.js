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
    "7,074 kHz",
    "7.074 kHz",
    "7,074 MHz",
    "7.074.00",
    "7.074.00 MHz",
    "7.074,00 kHz",
    "7,074,000 Hz",
  ];
  for (const typed of ways) assert.equal(parseFrequency(typed, on40m), 7_074_000, typed);
  for (const typed of ["14.074", "14074", "14074000", "14,074 kHz", "14.074.00"])
    assert.equal(parseFrequency(typed, on40m), 14_074_000, typed);
  for (const typed of ["", ".", "-", "forty", "7x", "1e9", "7.07.4"])
    assert.equal(parseFrequency(typed, on40m), undefined, typed);
});

test("on a receiver that covers everything from 0 Hz, the likeliest reading is taken", () => {
  const read = (typed) => parseFrequency(typed, (hertz) => hertz > 0 && hertz < 32e6);
  const ways = ["7.074", "7,074 kHz", "7.074.00", "77.5 kHz", "77,5k", "198", "198,000 kHz", "17.2 kHz"];
  assert.deepEqual(ways.map(read), [7_074_000, 7_074_000, 7_074_000, 77_500, 77_500, 198_000, 198_000, 17_200]);
});
