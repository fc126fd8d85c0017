"""How early and how quietly shaftwatch warns on real machines, beside the alarms that plants use.

FOLDER holds lives/*.csv (bearings run to failure) and flights/NAME_history.csv with NAME_later.csv (healthy
engines), each with the columns time, speed and vibration. docs/results.md gives the sources and the method.
"""

import argparse
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from shaftwatch.models.artmap import UNFAMILIAR, Vote
from shaftwatch.simulator.scenarios import TRIP_MM
from shaftwatch.simulator.turbine import DAY_S, simulate
from shaftwatch_training.history import read_history
from shaftwatch_training.vibration.fit import fit_vibration
from shaftwatch_training.vibration.normal import find_running_speed
from shaftwatch_training.vibration.options import FitOptions
from shaftwatch_training.vibration.replay import replay

HORIZON, LONGEST_PAUSE = 30, 10  # rows
LEVELS = {"first notice": ["advisory", "warning", "danger"], "shutdown warning": ["warning", "danger"]}


@dataclass
class Record:
    name: str
    rows: pd.DataFrame  # up to the trip, if there is one
    learnt: int
    limit: float
    fails: bool
    trips: bool


class NoArtmap:
    def classify(self, sample):
        return Vote(UNFAMILIAR, {})


def sustained(flags):
    return flags & flags.shift(1, fill_value=False) & flags.shift(2, fill_value=False)


def record(name, rows, learnt, fails):
    limit = 2.5 * rows.vibration[:learnt].quantile(0.95)
    over = sustained(rows.vibration > limit)[learnt:]
    trips = bool(fails and over.any())
    return Record(name, rows[: over.idxmax() + 1] if trips else rows, learnt, limit, fails, trips)


def real_records(folder):
    for path in sorted(folder.glob("lives/*.csv")):
        rows = pd.read_csv(path, parse_dates=["time"])
        yield record(path.stem, rows, len(rows) * 3 // 10, fails=True)
    for path in sorted(folder.glob("flights/*_history.csv")):
        name = path.stem.removesuffix("_history")
        parts = [pd.read_csv(each, parse_dates=["time"]) for each in (path, path.with_stem(f"{name}_later"))]
        yield record(name, pd.concat(parts, ignore_index=True), len(parts[0]), fails=False)


def shaftwatch(record, without):
    rows = record.rows
    if without == "speed baseline":
        running = rows.speed >= find_running_speed(rows.speed[: record.learnt].to_numpy(float))
        rows = rows.assign(speed=1000.0 * running)
    history = read_history(rows[: record.learnt])
    predictor = "arx" if without == "network" else "auto"
    options = FitOptions(trip=record.limit, horizon_s=HORIZON * history.period_s, predictor=predictor)
    model = fit_vibration(history, options).model
    if without == "ARTMAP":
        model = replace(model, vibration={"vibration": replace(model.vibration["vibration"], classifier=NoArtmap())})
    return replay(model, read_history(rows)).rows


def deadband(values, on, off):
    state = pd.Series(np.nan, values.index).mask(sustained(values < off), 0).mask(sustained(values > on), 1)
    return state.ffill() == 1


def lead_and_false(record, alarm):
    """The lead of the episode that lasts to the end of a life, and how many other episodes there were."""
    lit = np.flatnonzero(alarm[record.learnt :]) + record.learnt
    episodes = np.split(lit, np.flatnonzero(np.diff(lit) > LONGEST_PAUSE) + 1) if len(lit) else []
    last = len(record.rows) - 1
    final = episodes.pop()[0] if record.fails and episodes and last - episodes[-1][-1] <= LONGEST_PAUSE else last
    return last - final if record.trips else np.nan, len(episodes)


def alarm_figures(records, alarms):
    leads, false = np.transpose([lead_and_false(*pair) for pair in zip(records, alarms, strict=True)])
    return {"lead": np.exp(np.nanmean(np.log1p(leads))), "false": int(false.sum())}


def forecast_figures(record, rows):
    """Errors are shares of the last value's: absolute on the lives, root-mean-square on the coarse flight sensors."""
    figures, power = {"fails": record.fails}, 1 if record.fails else 2
    for name, column, ahead in (("next", "forecast_next", 1), ("horizon", "forecast", HORIZON)):
        outcome = rows.vibration.shift(-ahead)
        scored = (rows.index >= record.learnt) & rows[column].notna() & rows[column].shift(-ahead).notna()
        ours, last = (((each - outcome)[scored].abs() ** power).mean() for each in (rows[column], rows.vibration))
        figures[name] = (ours / last) ** (1 / power)
    return {**figures, "covered": outcome.between(rows.forecast_low, rows.forecast_high)[scored].mean()}


def brier(records, replays):
    said, came = [], []
    for record, rows in zip(records, replays, strict=True):
        if record.fails:
            said += rows.trip_probability[record.learnt :].fillna(0).tolist()
            came += [record.trips and row + HORIZON >= len(rows) - 1 for row in range(record.learnt, len(rows))]
    return np.mean((np.array(said) - came) ** 2) / np.var(came)


def real_machines(folder):
    records = list(real_records(folder))
    learnt = [each.rows.vibration[: each.learnt] for each in records]
    fixed = [deadband(each.rows.vibration, 0.75 * each.limit, 0.675 * each.limit) for each in records]
    sigma = [
        deadband(each.rows.vibration, past.mean() + 3 * past.std(ddof=0), past.mean() + 2 * past.std(ddof=0))
        for each, past in zip(records, learnt, strict=True)
    ]
    print(f"{len(records)} records, {sum(each.trips for each in records)} trips. Leads are in rows.")
    for name, alarms in (("fixed alert at 75 %", fixed), ("mean + 3 sigma", sigma)):
        print("{}: lead {lead:.1f}, false {false}".format(name, **alarm_figures(records, alarms)))
    table = {}
    for without in (None, "network", "ARTMAP", "speed baseline"):
        replays = [shaftwatch(each, without) for each in records]
        column = table[f"no {without}" if without else "shaftwatch"] = {}
        for name, levels in LEVELS.items():
            figures = alarm_figures(records, [rows.level.isin(levels) for rows in replays])
            column |= {f"{name}: {key}": value for key, value in figures.items()}
        forecasts = pd.DataFrame(map(forecast_figures, records, replays))
        for name, group in (("lives", forecasts[forecasts.fails]), ("flights", forecasts[~forecasts.fails])):
            column |= {f"{name}: {key} error": np.exp(np.log(group[key]).mean()) for key in ("next", "horizon")}
        column |= {"band coverage": forecasts.covered.mean(), "Brier score / a constant's": brier(records, replays)}
        if not without:
            leads = {
                each.name: [lead_and_false(each, on)[0] for on in (*map(rows.level.isin, LEVELS.values()), alert)]
                for each, rows, alert in zip(records, replays, fixed, strict=True)
                if each.trips
            }
    print(pd.DataFrame(table).round(3).to_string())
    print(pd.DataFrame(leads, index=[*LEVELS, "fixed alert"]).T.to_string(float_format="%.0f"))


def simulated_history(scenario, duration_s, period_s, seed, fault_s=None, noise=0.0):
    run = simulate(scenario, duration_s, period_s, seed, fault_s)
    vibration = run.vibration_mm * np.random.default_rng([1, seed]).lognormal(0, noise, len(run.time_s))
    time = pd.to_datetime(run.time_s, unit="s", origin="2025-01-01")
    return read_history(pd.DataFrame({"time": time, "speed": run.speed_rpm, "vibration": vibration}))


def simulated_turbine():
    model = fit_vibration(simulated_history("healthy", 365 * DAY_S, 1800.0, 1), FitOptions(trip=TRIP_MM)).model
    years = [replay(model, simulated_history("healthy", 365 * DAY_S, 1800.0, seed)) for seed in range(2, 7)]
    raised = [event.level for year in years for _, event in year.events if event.state == "raised"]
    print(f"\nFive simulated healthy years: {raised.count('advisory')} advisories, {raised.count('warning')} warnings.")
    print("Simulated faults that take 4 days. Median lead in hours, of 5 seeds:")
    table = {}
    for scenario in ("bearing", "unbalance", "looseness", "rub", "blade-loss"):
        leads = []
        for seed in range(5):
            rows = replay(model, simulated_history(scenario, 10 * DAY_S, 1800.0, seed, 4 * DAY_S)).rows
            alarms = [*map(rows.level.isin, LEVELS.values()), sustained(rows.vibration > 0.75 * TRIP_MM)]
            leads.append([((rows.level == "danger").idxmax() - on.idxmax()) / 2 for on in alarms])
        table[scenario] = np.median(leads, axis=0)
    print(pd.DataFrame(table, index=[*LEVELS, "fixed alert"]).T.to_string())


def noisy_turbine():
    print("\nA healthy turbine with 10 % more noise. False alarms a year, over 12 models and 2 years each:")
    for days in (14, 60, 180):
        raised = []
        for seed in range(20, 32):
            history = simulated_history("healthy", days * DAY_S, 1800.0, seed, noise=0.1)
            model = fit_vibration(history, FitOptions(trip=TRIP_MM)).model
            later = replay(model, simulated_history("healthy", 730 * DAY_S, 1800.0, 100 + seed, noise=0.1))
            raised += [event.level for _, event in later.events if event.state == "raised"]
        advisories, warnings = (raised.count(level) / 24 for level in ("advisory", "warning"))
        print(f"Fitted on {days} days: {advisories:.2f} advisories, {warnings:.2f} warnings.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="without it, only the simulated turbine is scored")
    if folder := parser.parse_args().folder:
        real_machines(folder)
    simulated_turbine()
    noisy_turbine()
