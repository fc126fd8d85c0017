"""The report's charts of one channel."""

import numpy as np

from shaftwatch.monitor.channel import STAND_IN_ALERT
from shaftwatch.units import format_value
from shaftwatch_training.history import Clock
from shaftwatch_training.history.findings import counted
from shaftwatch_training.report.alarms import Lanes
from shaftwatch_training.report.backtest import Evidence
from shaftwatch_training.report.faults import LEAD_IN_STEPS, Simulation
from shaftwatch_training.report.record import Record
from shaftwatch_training.report.svg import LEFT, RIGHT, TOP, Axis, Chart, number_axis, time_axis
from shaftwatch_training.report.trial import Trial
from shaftwatch_training.vibration.normal import Array

MOST_SHOWN = 2.0  # trip limits; a higher reading is drawn at the top edge, and labelled
FORECAST_HORIZONS = 12


def _chart(description: str, record: Record, x: Axis, values: Array, height: int) -> Chart:
    """From zero to above the trip limit, so that every chart shows how much room is left."""
    unit, peak = record.spec.unit, float(np.nanmax(values, initial=0))
    top = 1.08 * float(np.clip(peak, 1.03 * record.trip, MOST_SHOWN * record.trip))
    beyond = f"Peaks at the top edge reach {format_value(peak, unit)}." if peak > top else ""
    y = number_axis(0, top, (TOP + height, TOP), f"Vibration, {unit}" if unit else "Vibration")
    chart = Chart(description, x, y, beyond)
    chart.limit("trip", record.trip, f"Trip limit {format_value(record.trip, unit)}")
    return chart


def history_chart(evidence: Evidence, clock: Clock) -> Chart:
    record, trial, time_s = evidence.record, evidence.trial, evidence.record.time_s
    chart = _chart("Vibration over the whole history", record, time_axis(time_s, clock), record.value, 170)
    if trial and evidence.learnt:
        chart.span("learnt", time_s[evidence.learnt.start], time_s[trial.first], "The test model learnt from this")
    if trial and trial.first:
        chart.span("tested", time_s[trial.first], time_s[-1], "Tested on this")
    chart.line("measured", time_s, record.value)
    return chart


def speed_chart(evidence: Evidence) -> Chart:
    record, trial, unit = evidence.record, evidence.trial, evidence.record.spec.speed_unit
    rows = np.arange(len(record))
    normal, later = (trial.part.spec.normal, rows >= trial.first) if trial else (record.spec.normal, rows < 0)
    known = np.isfinite(record.usual)  # a few readings from run-ups would squeeze the working range into a corner
    shown = known if known.mean() > 0.98 else rows >= 0
    low, high = record.speed[shown].min(), record.speed[shown].max()
    margin = max(0.03 * (high - low), 0.005 * high)
    x = number_axis(low - margin, high + margin, (LEFT, RIGHT), f"Speed, {unit}" if unit else "Speed")
    chart = _chart("Vibration against speed, with the normal band", record, x, record.value[shown], 250)
    if not shown.all():
        highest = format_value(record.value[~shown].max(), record.spec.unit)
        chart.note += f" Not shown: {counted(int((~shown).sum()), 'reading')} at other speeds, the highest {highest}."
    for style, chosen, legend in (
        ("earlier dots", ~later & ~record.fault, "Readings learnt from"),
        ("later dots", later & ~record.fault, "Readings tested on"),
        ("faulty dots", record.fault, "Readings in a fault"),
    ):
        chart.dots(style, record.speed[chosen & shown], record.value[chosen & shown], legend)
    speeds = np.linspace(low - margin, high + margin, 300)
    bands = np.array([normal.band(each) if normal.covers(each) else (np.nan,) * 3 for each in speeds.tolist()]).T
    chart.band("normal-band", speeds, bands[0], bands[2], "Normal band: 95 % of healthy readings")
    chart.line("normal", speeds, bands[1])
    return chart


def forecast_chart(trial: Trial, clock: Clock) -> Chart:
    """The stretch that ends with the last trip or, if there was none, with the history."""
    record, steps, horizon = trial.record, trial.steps, trial.record.spec.horizon
    end = int(np.searchsorted(steps.rows, max(trial.trips, default=len(record)))) + 3
    rows = slice(max(min(end, len(steps.rows)) - FORECAST_HORIZONS * horizon, 0), end)
    time_s, value, due_s = steps.time_s[rows], steps.value[rows], steps.time_s[rows] + record.spec.horizon_s
    x = time_axis(np.union1d(time_s, due_s[due_s > time_s[-1]]), clock)
    # A forecast for a time at which the machine stood still has nothing to be compared with.
    nearest_s = np.append(time_s, np.inf)[np.searchsorted(time_s, due_s - record.spec.step_s / 2)]
    wanted = (due_s > time_s[-1]) | (nearest_s - due_s <= record.spec.step_s / 2)
    median, low, high = (each[rows][wanted] for each in (steps.median, steps.low, steps.high))
    chart = _chart("Forecasts with their bands, and what happened", record, x, np.append(value, median), 220)
    chart.band("forecast-band", due_s[wanted], low, high, "90 % band")
    chart.line("measured", time_s, value, "Measured")
    chart.line("forecast", due_s[wanted], median, "Forecast, drawn at the time that it was for")
    return chart


def timeline_chart(trial: Trial, clock: Clock) -> Chart:
    record, rows = trial.record, slice(trial.first, None)
    chart = _alarm_chart("The alarms beside those of a fixed alert", trial.lanes, rows, clock, 190)
    over = np.isin(np.arange(len(record)), record.trips)
    hindsight = ("fault", record.fault[rows], "A fault, in hindsight"), ("tripped", over[rows], "Trip")
    chart.lane("Faults", record.time_s[rows], *hindsight)
    return chart


def simulation_chart(simulation: Simulation) -> Chart:
    description = f"A simulated fault: {simulation.shape.lower()}"
    chart = _alarm_chart(description, simulation.lanes, slice(None), Clock(elapsed=True), 160)
    time_s = simulation.lanes.notice.record.time_s
    chart.span("simulated", time_s[LEAD_IN_STEPS], time_s[-1], "Simulated: this did not happen")
    chart.paths.insert(0, chart.paths.pop())
    return chart


def _alarm_chart(description: str, lanes: Lanes, rows: slice, clock: Clock, height: int) -> Chart:
    record = lanes.notice.record
    time_s, value = record.time_s[rows], record.value[rows]
    chart = _chart(description, record, time_axis(time_s, clock), value, height)
    chart.limit("alert", STAND_IN_ALERT * record.trip, "Fixed alert at 75 %")
    chart.line("measured", time_s, value)
    notice, warning, fixed = (lane.on[rows] for lane in lanes)
    chart.lane("shaftwatch", time_s, ("advisory", notice, "Advisory"), ("warning", warning, "Shutdown warning"))
    chart.lane("Fixed alert", time_s, ("fixed", fixed, "Fixed alert"))
    return chart
