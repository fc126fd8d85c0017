// Asks the agent for its state, and says so when no answer comes. The address's fragment holds what is selected.

import { html, show } from "./dom.js";
import { clock, dayAndClock, duration } from "./format.js";
import { alarmList, channelCard, headline, machineTile, spanLinks } from "./machine.js";
import { eventCard, gasPathCard, gatewayCard, sensorCard } from "./side.js";

const ASK_EVERY_MS = 700;
const STALE_AFTER_MS = 5000;
const CARD_INSET_PX = 30;
const NARROWEST_CHART_PX = 200;

let page = null; // the last answer
let askedAt = null; // when it was asked for, on both of the browser's clocks

const part = (id) => document.getElementById(id);

// The monotonic clock stops while a phone sleeps, and the other can be set back, so the larger age counts.
const answerAgeMs = () => Math.max(performance.now() - askedAt.monotonic, Date.now() - askedAt.wall);

const notice = (text) => html("p", {}, html("strong", {}, "No live data"), text);

function staleNotice() {
  const ageS = Math.round((page.age_s ?? 0) + answerAgeMs() / 1000);
  const cause =
    answerAgeMs() > STALE_AFTER_MS
      ? "The agent does not answer: it has stopped, or this device has lost the network."
      : "The agent's monitor is not advancing.";
  const since = page.age_s === null ? "" : `Last data ${duration(ageS)} ago, at ${clock(page.time)}. `;
  return notice(since + cause);
}

function draw() {
  if (!page) return;
  const live = page.fresh && answerAgeMs() <= STALE_AFTER_MS;
  const { machine, selected } = page;
  const width = Math.max(part("channels").clientWidth - CARD_INSET_PX, NARROWEST_CHART_PX);
  document.body.dataset.state = live ? "live" : "stale";
  document.title = `${live ? `${page.worst.level.toUpperCase()} ${page.worst.name}` : "NO LIVE DATA"} · shaftwatch`;
  show(part("stale"), !live && staleNotice());
  show(
    part("top"),
    html("span", {}, html("b", {}, "shaftwatch"), ` on ${page.gateway}`),
    html("span", {}, live ? `Live · ${dayAndClock(page.time)}` : "Not live"),
  );
  show(part("machines"), page.machines.length > 1 && page.machines.map((tile) => machineTile(tile, selected, live)));
  show(part("machine"), headline(page, live), alarmList([...machine.alarms, ...page.faults], page.time));
  show(
    part("channels"),
    page.channels.map((channel) => channelCard(channel, page, live, width)),
    spanLinks(page),
  );
  show(part("side"), gasPathCard(machine, live), sensorCard(page, live), gatewayCard(page, live));
  show(part("events"), eventCard(page));
}

async function ask() {
  const moment = { monotonic: performance.now(), wall: Date.now() };
  const choice = location.hash;
  try {
    const reply = await fetch(`page.json?${choice.slice(1)}`, { signal: AbortSignal.timeout(STALE_AFTER_MS) });
    const answer = await reply.json();
    if (choice === location.hash) [page, askedAt] = [answer, moment];
  } catch {
    // The answer's age shows this, once it matters.
    if (!page) show(part("stale"), notice("The agent does not answer."));
  }
  draw();
}

async function follow() {
  try {
    await ask();
  } finally {
    setTimeout(follow, ASK_EVERY_MS);
  }
}

// A page that cannot draw itself, as after an upgrade of the agent, must not go on looking live.
function showBroken() {
  document.body.dataset.state = "stale";
  show(part("stale"), notice("This page cannot show the agent's answer. Reload it."));
}

addEventListener("error", showBroken);
addEventListener("unhandledrejection", showBroken);
addEventListener("hashchange", ask);
addEventListener("resize", draw);
document.addEventListener("visibilitychange", () => (draw(), ask()));
setInterval(draw, 1000);
follow();
