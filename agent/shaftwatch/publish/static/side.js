// The gas path, the sensors, the recent events and the gateway's own health.

import { html, svg } from "./dom.js";
import { NONE, badge, clock, duration, known, number, percent, sentence, symbol, words } from "./format.js";

const GAS_PATH_STATES = {
  healthy: "Healthy",
  fault: "Not confirmed",
  unknown: "Unknown pattern",
  waiting: "Waiting",
  stopped: "Stopped",
  unsteady: "Not steady",
  outside: "Out of range",
  no_reading: "No reading",
};

const card = (kind, title, mark, ...body) =>
  html("section", { class: `card ${kind}` }, html("h2", {}, html("span", {}, title), mark), body);

const list = (rows) => html("ul", { class: "rows" }, rows);

function row(level, name, value, detail) {
  const small = detail && html("p", {}, html("small", {}, detail));
  return html("li", {}, level && symbol(level), html("div", {}, name, small), html("span", { class: "value" }, value));
}

function suspectRow({ name, probability, severity_percent: severity, low_percent: low, high_percent: high }) {
  const bar = svg("svg", { class: "bar" }, svg("rect", { width: `${100 * probability}%`, height: "100%" }));
  const size = `By ${severity.toFixed(1)} % (${low.toFixed(1)} to ${high.toFixed(1)})`;
  return row(null, [sentence(words(name)), bar], percent(probability), size);
}

export function gasPathCard({ gas_path: diagnosis }, live) {
  if (!diagnosis) return null;
  if (!live) return card("gas-path", "Gas path", badge("unknown"), html("p", {}, NONE));
  const quiet = diagnosis.state === "healthy" ? "normal" : "stopped";
  const level = diagnosis.advisory ? "advisory" : quiet;
  return card(
    `gas-path ${level}`,
    "Gas path",
    badge(level, diagnosis.advisory ? "advisory" : GAS_PATH_STATES[diagnosis.state]),
    html("p", {}, sentence(diagnosis.message)),
    diagnosis.advisory && list(diagnosis.suspects.map(suspectRow)),
  );
}

export function sensorCard({ machine }, live) {
  const sensors = Object.entries({ ...machine.signals, ...machine.channels });
  const isGood = ([, { quality }]) => live && quality === "good";
  const rows = [...sensors.filter((sensor) => !isGood(sensor)), ...sensors.filter(isGood)].map((sensor) => {
    const [name, { value, quality, cause, unit, trip }] = sensor;
    if (!isGood(sensor)) return row("unknown", name, live ? words(quality) : NONE, live && sentence(cause));
    return row("normal", name, `${number(value, trip)} ${(name === "speed" ? machine.speed_unit : unit) ?? ""}`);
  });
  const count = live && html("small", {}, `${sensors.filter(isGood).length} of ${sensors.length} good`);
  return card("sensors", "Sensors", count, list(rows));
}

// The past is not abnormal now, so this list has no colour.
export function eventCard({ events, time }) {
  if (!events) return card("", "Recent events", null, html("p", {}, "The journal cannot be read."));
  const rows = events.map((event) => {
    const when = `${clock(event.time, time)}${event.doubtful_time ? " (doubtful)" : ""}`;
    const facts = [when, event.machine, event.channel, event.user].filter(Boolean).join(" · ");
    const body = [html("small", {}, facts), html("b", {}, `${event.code} ${event.state}`), html("p", {}, event.message)];
    return html("li", {}, symbol(event.level), html("div", {}, body));
  });
  return card("", "Recent events", null, html("ul", { class: "rows events", tabindex: 0 }, rows));
}

function modelRow({ state, sequence, age_s: ageS, probation, problem }) {
  const facts = [known(sequence) && `number ${sequence}`, known(ageS) && `${duration(ageS)} old`];
  const detail = [...facts, probation && "on probation", problem].filter(Boolean).join(" · ");
  const level = { running: "normal", failed: "advisory" }[state] ?? "stopped";
  return row(level, "Model", state === "none" ? "none: fixed limits" : state, detail);
}

export function gatewayCard({ machine, buses }, live) {
  if (!live) return null;
  const rows = Object.entries(buses).map(([name, { connected, polls, errors, problem }]) => {
    const counts = `${polls.toLocaleString()} polls, ${errors.toLocaleString()} errors`;
    const level = connected && !problem ? "normal" : "unknown";
    return row(level, `Bus ${name}`, connected ? "connected" : "not connected", [counts, problem && `. ${problem}`]);
  });
  return card("gateway", "Gateway", null, list([modelRow(machine.model), rows]));
}
