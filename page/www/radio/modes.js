// The modes that can be heard.

/**
 * @typedef {object} Mode
 * @property {number[]} passband Its default, in signed hertz.
 * @property {number[]} limits How far the edges can be dragged.
 * @property {number} step For the keys that tune.
 */

/** @type {Record<string, Mode>} */
export const MODES = {
  lsb: { passband: [-3000, -200], limits: [-5000, -50], step: 100 },
  usb: { passband: [200, 3000], limits: [50, 5000], step: 100 },
  cw: { passband: [-250, 250], limits: [-600, 600], step: 10 },
  am: { passband: [-4500, 4500], limits: [-10_000, 10_000], step: 1000 },
  sam: { passband: [-4500, 4500], limits: [-10_000, 10_000], step: 1000 },
  fm: { passband: [-8000, 8000], limits: [-20_000, 20_000], step: 500 },
  wfm: { passband: [-100_000, 100_000], limits: [-120_000, 120_000], step: 50_000 },
};

/** @type {(name: string) => boolean} */
export const isMode = (name) => Object.hasOwn(MODES, name);
