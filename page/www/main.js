// Puts the page together, and draws it whenever something has changed.

import { drawBands } from "./club/band-strip.js";
import { BookmarksView } from "./club/bookmarks-view.js";
import { ListenersView } from "./club/listeners-view.js";
import { StationView } from "./club/station-view.js";
import { byId } from "./dom.js";
import { DopplerView } from "./doppler/doppler-view.js";
import { AddressBar, readLink } from "./link.js";
import { Deck } from "./panel/deck.js";
import { bindKeys } from "./panel/keys.js";
import { Meter } from "./panel/meter.js";
import { showCondition, tell } from "./panel/notices.js";
import { showHealth, showStatus } from "./panel/status-view.js";
import { Radio } from "./radio/radio.js";
import { Scope } from "./scope/scope.js";
import { SpotLabels } from "./spots/labels.js";
import { replay } from "./spots/replay.js";
import { SpotsView } from "./spots/spots-view.js";

const METER_MS = 60;
const STATUS_MS = 1000;
/** A status that is older while its dialog is open has not been answered. */
const STALE_SECONDS = 3;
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
    drawBands(radio);
    stationView.show();
    showCondition(radio);
    if (radio.status) showHealth(radio.status.health);
    addressBar.update();
  });
}

/** @type {Radio} */
const radio = new Radio({ shape: () => scope.shape, link: () => readLink(radio), tell, onChange: drawSoon });
const deck = new Deck(radio);
const scope = new Scope(radio, () => deck.wake(), drawSoon);
const meter = new Meter();
const dopplerView = new DopplerView();
const spotLabels = new SpotLabels(radio, scope.timeline, hearSpot);
const spotsView = new SpotsView(hearSpot);
const addressBar = new AddressBar(radio);
const stationView = new StationView(radio);
const listenersView = new ListenersView();
new BookmarksView(radio, deck);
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
  await Promise.race([radio.monitor.refresh(), new Promise((resolve) => setTimeout(resolve, STATUS_MS))]);
  showStatus(radio.status, radio.monitor.age > STALE_SECONDS ? radio.monitor.age : undefined);
}

bindKeys(radio, deck, scope);
byId("live").onclick = () => radio.listener.listenFrom(undefined);
byId("show-help").onclick = () => byId("help", HTMLDialogElement).showModal();
byId("show-status").onclick = () => {
  showStatus(radio.status, radio.condition.state === "offline" ? radio.monitor.age : undefined);
  statusDialog.showModal();
  void updateStatusDialog();
};
byId("rejoin").onclick = () => radio.rejoin();
setInterval(updateSpots, SPOTS_MS);
setInterval(updateStatusDialog, STATUS_MS);
setInterval(() => listenersView.update(), STATUS_MS);
setInterval(() => {
  const { reading, tuning } = radio.listener;
  meter.show(
    radio.condition.state === "running" ? reading : undefined,
    tuning.frequency,
    tuning.passband[1] - tuning.passband[0],
  );
}, METER_MS);
