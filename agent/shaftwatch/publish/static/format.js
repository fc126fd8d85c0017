// Numbers, times and levels as the page writes them.

import { html, svg } from "./dom.js";

export const NONE = "–";
const UNITS = [["d", 86400, 2], ["h", 3600, 1.5], ["min", 60, 1.5], ["s", 1, 0]];

export const known = (value) => value !== null && value !== undefined;
export const words = (name) => name.replaceAll("_", " ");
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

// Three significant digits of `scale`, so that a channel's figures line up and do not jump in width.
export function number(value, scale = value) {
  if (!known(value)) return NONE;
  const digits = scale ? 2 - Math.floor(Math.log10(Math.abs(scale))) : 0;
  return value.toFixed(Math.min(Math.max(digits, 0), 8));
}

export function percent(share) {
  if (!known(share)) return NONE;
  return share < 0.01 ? "< 1 %" : share > 0.99 ? "> 99 %" : `${Math.round(100 * share)} %`;
}

export function duration(seconds) {
  const [unit, size] = UNITS.find(([, size, least]) => seconds >= size * least) ?? UNITS.at(-1);
  const count = seconds / size;
  return `${Number(count.toFixed(count < 10 ? 1 : 0))} ${unit}`;
}

const day = (time) => new Date(1000 * time).toLocaleDateString(undefined, { day: "numeric", month: "short" });

export function clock(time, now = time) {
  const moment = new Date(1000 * time);
  const text = moment.toLocaleTimeString(undefined, { hourCycle: "h23", timeStyle: "medium" });
  return moment.toDateString() === new Date(1000 * now).toDateString() ? text : `${day(time)} ${text}`;
}

export const dayAndClock = (time) => `${day(time)} ${clock(time)}`;

// Each level has its own outline and mark as well as its word, so none depends on colour.
const SYMBOLS = {
  stopped: ["M4 4h16v16H4z", "M10 9v6M14 9v6"],
  normal: ["M12 3a9 9 0 1 0 0 18a9 9 0 1 0 0-18", "M8 12.5l3 3l5-6"],
  unknown: ["M3 3h18v18H3z", "M9 9.5a3 3 0 1 1 4.2 2.7c-1 .5-1.2 1-1.2 1.8M12 17v.1"],
  advisory: ["M12 1l11 11l-11 11L1 12z", "M12 11.5v5M12 8v.1"],
  warning: ["M12 2l11 19H1z", "M12 9v5.5M12 17.8v.1"],
  danger: ["M8 2h8l6 6v8l-6 6H8l-6-6V8z", "M8.5 8.5l7 7M15.5 8.5l-7 7"],
};

export function symbol(level) {
  const [outline, mark] = SYMBOLS[level];
  const shapes = [svg("path", { class: "outline", d: outline }), svg("path", { class: "mark", d: mark })];
  return svg("svg", { class: `symbol ${level}`, viewBox: "0 0 24 24", role: "img", "aria-label": level }, shapes);
}

export const badge = (level, text = level) => html("span", { class: `badge ${level}` }, symbol(level), text);
