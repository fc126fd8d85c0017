"""What `gaspath engine` prints, for a user to hold against the maker's figures."""

from pathlib import Path
from typing import Any

from shaftwatch.errors import InputError
from shaftwatch_training.gaspath.engine.cycle import FAULTS
from shaftwatch_training.gaspath.engine.matching import OUTPUTS, load_engine
from shaftwatch_training.gaspath.engine.newton import NotConverged
from shaftwatch_training.gaspath.patterns import MODES
from shaftwatch_training.gaspath.signals import USUAL_UNITS, in_usual_units
from shaftwatch_training.gaspath.text import table


def summarise_engine(path: Path, held: str) -> dict[str, Any]:
    engine, sensors = load_engine(path), [name for name in OUTPUTS if name != held]
    try:
        line = engine.steady({"speed": MODES * engine.rated["speed"]})
        influence = engine.influence({held: engine.rated[held]}, sensors)[0].T.tolist()
    except NotConverged as error:
        raise InputError(
            f"{path} describes an engine that cannot run at part load. Check the pressure ratio and the temperature."
        ) from error
    points = [dict(zip(OUTPUTS, row, strict=True)) for row in in_usual_units(line, OUTPUTS).tolist()]
    return {
        "units": {name: USUAL_UNITS[name] for name in OUTPUTS},
        "design": points[0],
        "operating_line": points,
        "held": held,
        "influence": {
            fault: dict(zip(sensors, row, strict=True)) for fault, row in zip(FAULTS, influence, strict=True)
        },
    }


def describe_engine(summary: dict[str, Any]) -> str:
    points = [[f"{point[name]:.5g}" for name in OUTPUTS] for point in summary["operating_line"]]
    line = [["", *summary["units"].values()], *([f"{mode:.1%}", *row] for mode, row in zip(MODES, points, strict=True))]
    influence = [[fault, *(f"{value:z.2f}" for value in row.values())] for fault, row in summary["influence"].items()]
    title = f"Influence matrix at the design point, with {summary['held']} held: % for each % of a correction factor"
    return "\n\n".join(
        [
            table("Operating line, from the design point down", ["speed", *OUTPUTS], line),
            table(title, ["", *summary["influence"][FAULTS[0]]], influence),
        ]
    )
