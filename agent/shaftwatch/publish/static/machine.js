// The machines at a glance, and the selected one's level, alarms and channels.

import { chart } from "./chart.js";
import { html } from "./dom.js";
import { NONE, badge, clock, duration, known, number, percent, sentence, symbol, words } from "./format.js";

const MEANINGS = {
  stopped: "The machine is not running.",
  normal: "Vibration is within its limits.",
  unknown: "Cannot tell. See the sensors.",
  advisory: "Changed from its normal. Plan an inspection.",
  warning: "Heading for a trip, or past an alert limit.",
  danger: "A trip limit is passed.",
};
const NOT_JUDGING = {
  stopped: "The model waits for the machine to run.",
  unseen_speed: "The model has not seen this speed, so the fixed limits judge alone.",
  no_data: "The model is waiting for readings.",
};

// Old data keeps an alarm in view, but never passes for normal.
const shown = (level, live) => (live || !["normal", "stopped"].includes(level) ? level : "unknown");

function link(changes, attributes, ...children) {
  const choice = new URLSearchParams(location.hash.slice(1));
  for (const [key, value] of Object.entries(changes)) choice.set(key, value);
  return html("a", { href: `#${choice}`, ...attributes }, children);
}

export function machineTile({ name, level, share_of_trip: share, unacknowledged }, selected, live) {
  return link(
    { machine: name },
    { class: `tile ${shown(level, live)}`, "aria-current": name === selected ? "true" : null },
    html("b", {}, name),
    badge(shown(level, live)),
    html("small", {}, live && known(share) ? `${Math.round(100 * share)} % of trip` : NONE),
    unacknowledged > 0 && html("small", {}, html("b", {}, `${unacknowledged} to acknowledge`)),
  );
}

export function spanLinks({ spans_s: spans, span_s: chosen }) {
  const links = spans.map((span) => link({ span }, { "aria-current": span === chosen ? "true" : null }, duration(span)));
  return html("nav", { class: "spans", "aria-label": "Length of the trend" }, html("span", {}, "Trend"), links);
}

function figure(label, value, detail) {
  const small = detail && html("small", {}, detail);
  return html("div", { class: "figure" }, html("span", {}, label), html("b", {}, value), small);
}

export function headline({ selected, machine, time }, live) {
  const tripped = machine.level === "stopped" && machine.alarms.some((a) => a.code === "PROBABLE_TRIP" && a.active);
  const level = shown(tripped ? "warning" : machine.level, live);
  const title = tripped ? "probable trip" : level === "warning" ? "shutdown warning" : level;
  const meaning = tripped ? "The machine stopped during a warning." : MEANINGS[level];
  const lastKnown = level === "unknown" ? "The machine's state is not known." : "This is the last known level.";
  const raised =
    machine.multiplier > 1 &&
    `Start-up: the limits are multiplied by ${machine.multiplier}` +
      (known(machine.multiplier_until) ? ` until ${clock(machine.multiplier_until, time)}.` : ".");
  return html(
    "section",
    { class: `card headline ${level}` },
    symbol(level),
    html(
      "div",
      {},
      html("h1", {}, html("span", {}, selected), " ", html("em", {}, title)),
      html("p", {}, live ? meaning : lastKnown),
      raised && html("p", {}, html("b", {}, raised)),
    ),
    "speed" in machine.signals && figure("Speed", number(live ? machine.speed : null), machine.speed_unit),
  );
}

// Those that are over come last, and leave their messages to the list of events.
export function alarmList(alarms, now) {
  const rows = [...alarms].sort((one, other) => other.active - one.active).map((alarm) => {
    const facts = [
      words(alarm.state),
      alarm.first_out && "first out",
      known(alarm.since) && `raised ${clock(alarm.since, now)}`,
      known(alarm.shelved_until) && `until ${clock(alarm.shelved_until, now)}`,
      alarm.note,
    ];
    return html(
      "li",
      { class: alarm.active ? null : "over" },
      symbol(alarm.level),
      html(
        "div",
        {},
        html("b", {}, [alarm.code, alarm.channel].filter(Boolean).join(" · ")),
        html("small", {}, facts.filter(Boolean).join(" · ")),
        alarm.active && html("p", {}, known(alarm.since) && html("i", {}, "When raised: "), alarm.message),
      ),
    );
  });
  return rows.length > 0 && html("ul", { class: "card rows alarms", "aria-label": "Alarms" }, rows);
}

function timeToTrip(forecast) {
  if (!forecast) return figure("Time to trip", NONE);
  const [soonest, likeliest, latest] = forecast.time_to_trip_s;
  if (likeliest === 0) return figure("Time to trip", "Now");
  if (soonest === 0 && !known(likeliest)) return figure("Time to trip", "Any moment", "too sudden to time");
  const horizon = `> ${duration(forecast.ahead_s.at(-1))}`;
  const range = known(latest) ? `${duration(soonest)} to ${duration(latest)}` : `${duration(soonest)} at the soonest`;
  return figure("Time to trip", known(likeliest) ? duration(likeliest) : horizon, known(soonest) && range);
}

function remarks(status) {
  const { assessment, quality } = status;
  return [
    quality !== "good" && `No reading: ${words(quality)}. ${sentence(status.cause)}`,
    assessment && NOT_JUDGING[assessment.state],
    status.stand_in && "The alert limit stands in at 75 % of the trip limit while no model can judge.",
    status.needs_refit && "The trip limit is not the one that the model was fitted to. Fit it again.",
  ];
}

export function channelCard({ name, points, forecast: latest }, page, live, width) {
  const { machine, span_s: spanS, horizon_s: horizonS } = page;
  const status = machine.channels[name];
  const [value, forecast] = live ? [status.value, latest] : [null, null];
  const [trip, alert] = [status.trip, status.alert].map((limit) => limit && limit * machine.multiplier);
  const rate = status.trend_per_h;
  const detail = known(value) && [
    `${Math.round((100 * value) / trip)} % of trip`,
    known(rate) && Number(number(rate, trip)) !== 0 && `, ${rate > 0 ? "+" : "−"}${number(Math.abs(rate), trip)}/h`,
  ];
  const unit = known(value) && status.unit && html("i", {}, ` ${status.unit}`);
  const level = shown(status.level, live);
  return html(
    "section",
    { class: `card channel ${level}` },
    html("h2", {}, html("span", {}, name), badge(level)),
    html(
      "div",
      { class: "figures" },
      figure("Vibration", [number(value, trip), unit], detail),
      status.assessment && [
        figure(
          "Trip probability",
          percent(forecast?.trip_probability),
          forecast && `within ${duration(forecast.ahead_s.at(-1))}`,
        ),
        timeToTrip(forecast),
      ],
    ),
    chart({ points, forecast, value, trip, alert, spanS, horizonS, width, live, label: `Trend of ${name}` }),
    live && remarks(status).map((text) => text && html("p", { class: "remark" }, text)),
  );
}
