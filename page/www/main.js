// Puts the page together, and draws it whenever something has changed.

import { byId } from "./dom.js";
import { DopplerView } from "./doppler/doppler-view.js";
import { readLink, writeLink } from "./link.js";
import { Deck } from "./panel/deck.js";
import { bindKeys } from "./panel/keys.js";
import { Meter } from "./panel/meter.js";
import { showCondition, tell } from "./panel/notices.js";
import { showHealth, showStatus } from "./panel/status-view.js";
import { Radio } from "./radio/radio.js";
import { fetchHealth } from "./radio/status.js";
import { Scope } from "./scope/scope.js";
import { SpotLabels } from "./spots/labels.js";
import { replay } from "./spots/replay.js";
import { SpotsView } from "./spots/spots-view.js";

const METER_MS = 60;
/** Browsers limit how often a page may rewrite its address. */
const LINK_MS = 400;
const STATUS_MS = 1000;
const HEALTH_MS = 4000;
const SPOTS_MS = 2000;

let isDrawDue = false;

function drawSoon() {
  if (isDrawDue) return;
  isDrawDue = true;
  requestAnimationFrame(() => {
    isDrawDue = false;
    scope.draw();
    spotLabels.draw();
    dopplerView.configure(radio.status);
    spotsView.configure(radio.status?.skimming ?? undefined);
    deck.show();
    showCondition(radio);
  });
}

function currentLink() {
  writeLink(radio);
  return readLink(radio);
}

/** @type {Radio} */
const radio = new Radio({ shape: () => scope.shape, link: currentLink, tell, onChange: drawSoon });
const deck = new Deck(radio);
const scope = new Scope(radio, () => deck.wake(), drawSoon);
const meter = new Meter();
const dopplerView = new DopplerView();
const spotLabels = new SpotLabels(radio, scope.timeline, hearSpot);
const spotsView = new SpotsView(hearSpot);
const statusDialog = byId("status", HTMLDialogElement);

/** @param {import("./spots/feed.js").Spot} spot */
function hearSpot(spot) {
  deck.wake();
  return replay(radio, spot);
}

function updateSpots() {
  if (!radio.status?.skimming) return;
  spotLabels.feed.update().then(drawSoon, () => {});
  void spotsView.update();
}

async function updateStatusDialog() {
  if (!statusDialog.open) return;
  await radio.refreshStatus();
  if (radio.status) showStatus(radio.status);
}

bindKeys(radio, deck, scope);
byId("live").onclick = () => radio.listener.listenFrom(undefined);
byId("show-help").onclick = () => byId("help", HTMLDialogElement).showModal();
byId("show-status").onclick = () => {
  if (radio.status) showStatus(radio.status);
  statusDialog.showModal();
  void updateStatusDialog();
};
addEventListener("hashchange", () => radio.open(readLink(radio)));
setInterval(updateSpots, SPOTS_MS);
setInterval(updateStatusDialog, STATUS_MS);
// The lamp says when the daemon cannot be reached.
setInterval(() => fetchHealth().then(showHealth, () => {}), HEALTH_MS);
setInterval(() => writeLink(radio), LINK_MS);
setInterval(() => {
  const { reading, tuning } = radio.listener;
  meter.show(
    radio.condition.state === "running" ? reading : undefined,
    tuning.frequency,
    tuning.passband[1] - tuning.passband[0],
  );
}, METER_MS);
