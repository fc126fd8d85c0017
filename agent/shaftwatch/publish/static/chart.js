// One channel's trend, with its normal band, forecast fan and limits.

import { html, svg } from "./dom.js";
import { duration, known, number } from "./format.js";

const MARGIN = { left: 44, right: 8, top: 10, bottom: 22 };
const TIME_STEPS_S = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 10800, 21600, 43200, 86400, 172800, 345600];
const [TIME, MEAN, PEAK, LOW, HIGH] = [0, 1, 2, 3, 4];

function roundStep(rough) {
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
}

function ticks(from, to, step) {
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, index) => (first + index) * step);
}

// The unbroken stretches in which a column is known. A gap is drawn as a gap.
function stretches(points, column) {
  const found = [[]];
  for (const point of points) {
    if (known(point?.[column])) found.at(-1).push(point);
    else if (found.at(-1).length) found.push([]);
  }
  return found.filter((stretch) => stretch.length);
}

function scales({ points, trip, spanS, horizonS, width }) {
  const height = width < 520 ? 200 : 290;
  const aheadS = Math.min(horizonS, spanS);
  const seen = points.filter(Boolean);
  const top = Math.max(1.2 * trip, ...seen.map((point) => 1.05 * point[PEAK]));
  const bottom = Math.min(0, ...seen.map((point) => point[MEAN]));
  const [left, right] = [MARGIN.left, width - MARGIN.right];
  const [ceiling, floor] = [MARGIN.top, height - MARGIN.bottom];
  const x = (offsetS) => left + ((offsetS + spanS) / (spanS + aheadS)) * (right - left);
  const y = (value) => floor - ((value - bottom) / (top - bottom)) * (floor - ceiling);
  const trace = (rows, column) => rows.map((row) => `${x(row[TIME]).toFixed(1)},${y(row[column]).toFixed(1)}`);
  return { height, aheadS, top, bottom, left, right, ceiling, floor, x, y, trace };
}

function axes({ left, right, ceiling, floor, x, y, top, bottom, aheadS }, { spanS, live }) {
  const roughS = ((spanS + aheadS) * 62) / (right - left);
  const stepS = TIME_STEPS_S.find((step) => step >= roughS) ?? TIME_STEPS_S.at(-1);
  const values = ticks(bottom, top, roundStep((top - bottom) / 6)).map((value) => [
    svg("line", { class: "grid", x1: left, x2: right, y1: y(value), y2: y(value) }),
    svg("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, `${Number(value.toPrecision(6))}`),
  ]);
  const present = live ? "now" : "last";
  const times = ticks(-spanS, aheadS, stepS).map((offsetS) => {
    const label = offsetS ? `${offsetS < 0 ? "−" : "+"}${duration(Math.abs(offsetS))}` : present;
    const anchor = x(offsetS) > right - 18 ? "end" : "middle";
    return [
      svg("line", { class: offsetS ? "grid" : "now", x1: x(offsetS), x2: x(offsetS), y1: ceiling, y2: floor }),
      svg("text", { x: x(offsetS), y: floor + 16, "text-anchor": anchor }, label),
    ];
  });
  return [values, times];
}

function limit({ left, right, y }, kind, value, label, below = false) {
  return [
    svg("line", { class: `limit ${kind}`, x1: left, x2: right, y1: y(value), y2: y(value) }),
    svg("text", { class: "limit-label", x: left + 6, y: y(value) + (below ? 14 : -5) }, label),
  ];
}

function curves(scale, { points, forecast, value }) {
  // The closing "h0" gives a lone point a length, so that it shows as a dot.
  const line = (kind, rows, column) => svg("path", { class: kind, d: `M${scale.trace(rows, column).join("L")}h0` });
  const area = (kind, rows, low, high) =>
    svg("path", { class: kind, d: `M${[...scale.trace(rows, low), ...scale.trace(rows, high).reverse()].join("L")}z` });
  const ahead = forecast && [
    [0, value, null, value, value],
    ...forecast.ahead_s.map((time, at) => [time, forecast.median[at], null, forecast.low[at], forecast.high[at]]),
  ];
  return [
    stretches(points, LOW).map((rows) => area("band", rows, LOW, HIGH)),
    stretches(points, MEAN).map((rows) => [line("peak", rows, PEAK), line("trend", rows, MEAN)]),
    ahead && [area("fan", ahead, LOW, HIGH), line("median", ahead, MEAN)],
  ];
}

function legend({ points, forecast }) {
  const key = (kinds, label) => {
    const shape = (kind) => (["band", "fan"].includes(kind) ? "M0 1h22v10H0z" : "M1 6h20");
    const marks = kinds.map((kind) => svg("path", { class: kind, d: shape(kind) }));
    return html("span", {}, svg("svg", { width: 22, height: 12 }, marks), label);
  };
  return html(
    "div",
    { class: "legend" },
    key(["trend"], "mean"),
    key(["peak"], "peak"),
    stretches(points, LOW).length > 0 && key(["band"], "normal for the speed"),
    forecast && key(["fan", "median"], "forecast, 90 % band"),
  );
}

// `points` are [seconds from now, mean, peak, normal low, normal high], with null for a gap.
export function chart(data) {
  const { trip, alert, value, spanS, width, label } = data;
  const scale = scales(data);
  const box = { x: scale.left, y: scale.ceiling, width: scale.right - scale.left, height: scale.floor - scale.ceiling };
  const picture = svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${width} ${scale.height}`, role: "img", "aria-label": label },
    svg("rect", { class: "plot", ...box }),
    axes(scale, data),
    svg("svg", { ...box, viewBox: Object.values(box).join(" ") }, curves(scale, data)), // clips them
    known(alert) && limit(scale, "alert", alert, `Alert ${number(alert, trip)}`, true),
    limit(scale, "trip", trip, `Trip ${number(trip)}`),
    known(value) && svg("circle", { class: "latest", cx: scale.x(0), cy: scale.y(Math.min(value, scale.top)), r: 4 }),
  );
  return [picture, legend(data)];
}
