"""Runs `gaspath fit` and `gaspath diagnose` on a real plant's history and on another group's simulator.

The folder holds two data sets from the UCI repository:
  plant_2011.csv, plant_2012.csv, plant_2013.csv   "Gas Turbine CO and NOx Emission" (Kaya, Tufekci and Uzun)
  naval.csv.gz                                     "Condition Based Maintenance of Naval Propulsion Plants"
                                                   (Coraddu and others), with the short column names as its header
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from shaftwatch_training.gaspath.text import table

PLANT_SENSORS = ["CDP", "GTEP", "TIT", "TAT", "AFDP"]
PLANT_SIGNALS = ["--load=TEY", "--condition=AT", "--condition=AP", "--condition=AH"]
SHIFT = 0.02

# One standard deviation of each sensor's noise, as in the paper's set-up.
NAVAL_NOISE = {"P2": 0.005, "P48": 0.005, "T2": 0.025 / 3, "T48": 0.005, "mf": 0.02 / 3, "GGn": 0.02 / 3}
NAVAL_CONDITION_NOISE = {"GTT": 0.02 / 3, "GTn": 0.001}  # torque and output speed
NAVAL_SIGNALS = ["--load=GTT", "--condition=GTn", "--label=fault", "--severity=severity"]
POOL = 10


def gaspath(*words: object) -> None:
    command = [sys.executable, "-m", "shaftwatch_training", "gaspath", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)


def fit(work: Path, history: pd.DataFrame, signals: list[str], sensors: list[str]) -> None:
    history.to_csv(work / "history.csv", index=False)
    gaspath("fit", work / "history.csv", *signals, *(f"--sensor={name}" for name in sensors), "--out", work / "model")


def diagnose(work: Path, history: pd.DataFrame) -> pd.DataFrame:
    history.to_csv(work / "later.csv", index=False)
    gaspath("diagnose", work / "model", work / "later.csv", "--out", work / "rows.csv")
    rows = pd.read_csv(work / "rows.csv", dtype={"finding": str, "advisory": str, "message": str}).fillna(
        {"finding": "", "advisory": ""}
    )
    return rows.assign(judged=rows["state"].isin(["healthy", "fault", "unknown"]))


def shares(*flags: "pd.Series[bool]") -> list[str]:
    return [f"{flag.mean():.1%}" for flag in flags]


def plant(folder: Path, work: Path) -> None:
    years = {year: pd.read_csv(folder / f"plant_{year}.csv") for year in (2011, 2012, 2013)}
    fit(work, years[2011], PLANT_SIGNALS, PLANT_SENSORS)
    lines = []
    for year in (2012, 2013):
        rows = diagnose(work, years[year])
        judged = rows[rows["judged"]]
        common = judged["finding"][judged["finding"] != ""].mode()[0]
        lines.append([str(year), *shares(rows["judged"], judged["finding"] != "", judged["advisory"] != ""), common])
    header = ["year", "judged", "not healthy", "under advisory", "commonest finding"]
    print(table("The plant as it is, fitted on 2011 (it has no fault labels)", header, lines))
    lines = []
    for sensor in PLANT_SENSORS:
        rows = diagnose(work, years[2012].assign(**{sensor: years[2012][sensor] * (1 + SHIFT)}))
        judged = rows[rows["judged"]]
        blamed = judged["finding"] == f"{sensor}_sensor"
        found = shares(judged["finding"] != "", blamed, judged["advisory"] == f"{sensor}_sensor")
        lines.append([sensor, *found, f"{judged['severity'][blamed].median():+.1f} %"])
    header = ["sensor", "not healthy", "blamed on it alone", "under its advisory", "median bias"]
    print(table(f"\n2012 with {SHIFT:.0%} added to one sensor", header, lines))


def naval_states(folder: Path) -> pd.DataFrame:
    """The simulator's states from 9 knots up. Below that its output is erratic, even without decay."""
    states = pd.read_csv(folder / "naval.csv.gz").query("v >= 9")
    states["compressor"], states["turbine"] = (100 * (1 - states["kMc"])).round(1), (100 * (1 - states["kMt"])).round(1)
    worn = states[["compressor", "turbine"]] > 0
    kinds = [worn.all(axis=1), worn["compressor"], worn["turbine"]]
    states["fault"] = np.select(kinds, ["compressor + turbine", "compressor", "turbine"], "healthy")
    return states.assign(severity=states["compressor"] + states["turbine"])


def noisy(states: pd.DataFrame, repeats: int, random: np.random.Generator) -> pd.DataFrame:
    rows = states.loc[states.index.repeat(repeats)].reset_index(drop=True)
    for name, deviation in (NAVAL_NOISE | NAVAL_CONDITION_NOISE).items():
        rows[name] *= 1 + deviation * random.standard_normal(len(rows))
    return rows


def naval(folder: Path, work: Path) -> None:
    """The fit sees compressor decay up to 2.5 % and turbine decay up to 1.2 %. Only greater decay is scored."""
    states, random = naval_states(folder), np.random.default_rng(0)
    seen = states.query("compressor <= 2.5 and turbine <= 1.2")
    healthy, both = seen[seen["fault"] == "healthy"], seen["fault"] == "compressor + turbine"
    runs = healthy.sample(400, replace=True, random_state=0).reset_index(drop=True)  # a speed is kept for a whole pool
    history = [noisy(runs, POOL, random), noisy(seen[~both & (seen["severity"] > 0)], POOL, random)]
    fit(work, pd.concat([*history, noisy(seen[both].tail(1), 1, random)]), NAVAL_SIGNALS, list(NAVAL_NOISE))
    cases = {
        "healthy": (runs, ""),
        "compressor 2.6-5 %": (states.query("compressor > 2.5 and turbine == 0"), "compressor"),
        "turbine 1.3-2.5 %": (states.query("compressor == 0 and turbine > 1.2"), "turbine"),
        "both of those": (states.query("compressor > 2.5 and turbine > 1.2"), "compressor and turbine"),
    }
    lines = []
    for title, (truth, finding) in cases.items():
        rows = diagnose(work, noisy(truth, POOL, random))[POOL - 1 :: POOL].reset_index(drop=True)
        right = rows["finding"] == finding
        errors = (rows["severity"] - truth[finding.split()[0]].to_numpy())[right].abs() if finding else None
        error = "-" if errors is None else f"{errors.median():.2f}"
        lines.append([title, str(len(rows)), *shares(rows["finding"] != "", right), error])
    header = ["decay", "pools", "not healthy", "exactly right", "median error, points"]
    print(table("\nThe naval simulator with noise added, on decay that the fit never saw", header, lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    with tempfile.TemporaryDirectory() as work:
        plant(folder, Path(work))
        naval(folder, Path(work))


if __name__ == "__main__":
    main()
