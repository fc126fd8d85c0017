"""Off-design matching: the point at which the maps agree on flow and the gas generator's shaft is in balance."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from shaftwatch.config.loader import load_yaml
from shaftwatch.errors import InputError
from shaftwatch_training.gaspath.engine import maps
from shaftwatch_training.gaspath.engine.cycle import FAULTS, Ambient, Efficiencies, Factors, Settings, run_cycle
from shaftwatch_training.gaspath.engine.design import design
from shaftwatch_training.gaspath.engine.gas import Array, mixture, vapour_fraction
from shaftwatch_training.gaspath.engine.newton import find_roots
from shaftwatch_training.gaspath.engine.sheet import DataSheet

LOADS = ("speed", "fuel", "power")  # any one of them sets the operating point
SURROUNDINGS = ("ambient_temperature", "ambient_pressure", "humidity", "output_speed")
OUTPUTS = ("p3", "p45", "p5", "t3", "t4", "t45", "t5", "air_flow", *LOADS)
LOAD_EXPONENT = {"speed": 1.0, "fuel": 5.4, "power": 7.0}  # roughly how each goes with speed, for a first guess
STEP_S, MOST_STEPS = 0.25, 4  # between two given times; the trapezium rule stays stable on longer steps

Values = dict[str, Array]


class _Case(NamedTuple):
    held: str
    load: Array
    ambient: Ambient
    output_speed: Array  # relative to design
    factors: Factors


@dataclass(frozen=True)
class _Rotor:
    """The gas generator's rotor one time step ago. Speed is relative to design."""

    speed: Array
    surplus_w: Array
    step_s: float


class Engine:
    """`conditions` hold one of LOADS, which stays as given under a fault, and any of SURROUNDINGS.

    `severities` has a column for each of FAULTS: 0.02 multiplies that quantity by 0.98.
    """

    def __init__(self, sheet: DataSheet) -> None:
        self.sheet, self.design = sheet, design(sheet)
        flow = self.design.air_flow_kg_s
        self.rated = {
            "speed": sheet.speed_rpm,
            "fuel": flow * self.design.cycle.fuel_air_ratio.item(),
            "power": 1000 * sheet.power_kw,
            "ambient_temperature": sheet.ambient_temperature_k,
            "ambient_pressure": 1000 * sheet.ambient_pressure_kpa,
            "humidity": sheet.relative_humidity,
            "output_speed": sheet.output_speed_rpm,
        }

    def steady(self, conditions: Mapping[str, ArrayLike], severities: ArrayLike = 0.0) -> Values:
        case = self._case(conditions, severities)
        return self._match(self._solve(case, self._guess(case)), case)[1]

    def transient(self, time_s: Array, conditions: Mapping[str, ArrayLike], severities: ArrayLike = 0.0) -> Values:
        """Follow `conditions["fuel"]`, a value for each time, from steady running. Each result has a row a time."""
        fuel = np.asarray(conditions["fuel"], dtype=float)
        case = self._case({**conditions, "fuel": fuel[0]}, severities)
        x = self._solve(case, self._guess(case))
        rows = [self._match(x, case)[1]]
        now = rows[0]
        for before, after, span_s in zip(fuel[:-1], fuel[1:], np.diff(time_s), strict=True):
            steps = min(int(np.ceil(span_s / STEP_S)), MOST_STEPS)
            for step in range(1, steps + 1):
                rotor = _Rotor(now["speed"] / self.sheet.speed_rpm, now["surplus"], span_s / steps)
                case = case._replace(load=before + (after - before) * step / steps)
                x = self._solve(case, x, rotor)
                now = self._match(x, case, rotor)[1]
            rows.append(now)
        return {name: np.stack([row[name] for row in rows]) for name in now}

    def influence(self, conditions: Mapping[str, ArrayLike], sensors: list[str], fall: float = 0.01) -> Array:
        """H in dY = H dTheta, as (case, sensor, fault), from a `fall` in each correction factor."""
        healthy = self.steady(conditions)
        faulty = [self.steady(conditions, fall * axis) for axis in np.eye(len(FAULTS))]
        return np.stack([deviations(values, healthy, sensors) / -fall for values in faulty], axis=-1)

    def transient_response(
        self, time_s: Array, conditions: Mapping[str, ArrayLike], sensors: list[str], severities: Array
    ) -> Array:
        """Deviations from the healthy engine's run, as (time, row of severities, sensor)."""
        runs = self.transient(time_s, conditions, np.vstack([np.zeros(len(FAULTS)), severities]))
        faulty, healthy = ({name: run[:, part] for name, run in runs.items()} for part in (np.s_[1:], np.s_[:1]))
        return deviations(faulty, healthy, sensors)

    def _case(self, conditions: Mapping[str, ArrayLike], severities: ArrayLike) -> _Case:
        (held,) = set(LOADS) & set(conditions)
        given = [conditions.get(name, self.rated[name]) for name in (held, *SURROUNDINGS)]
        factors = 1 - (np.atleast_2d(severities) + np.zeros(len(FAULTS))).T
        load, t_k, p_pa, humidity, output_speed, *factor = np.broadcast_arrays(*given, *factors)
        ambient = Ambient(t_k, p_pa, vapour_fraction(t_k, p_pa, humidity))
        return _Case(held, load, ambient, output_speed / self.sheet.output_speed_rpm, Factors(*factor))

    def _guess(self, case: _Case) -> Array:
        theta = case.ambient.t_k / self.sheet.ambient_temperature_k
        delta = 1 if case.held == "speed" else case.ambient.p_pa / self.rated["ambient_pressure"]
        speed = (case.load / self.rated[case.held] / np.sqrt(theta) / delta) ** (1 / LOAD_EXPONENT[case.held])
        speed = np.maximum(speed, 0.85)  # a lower guess may leave the free turbine no pressure to work with
        ratio = 1 + (self.sheet.pressure_ratio - 1) * speed**maps.PRESSURE_EXPONENT
        cycle = self.design.cycle
        exhaust = (self.sheet.exhaust_pressure_ratio - 1) * speed**6
        expansion = cycle.gas_generator.expansion * speed**0.5
        return np.log([speed * np.sqrt(theta), ratio, cycle.t4 * theta * speed**1.7, expansion, exhaust])

    def _solve(self, case: _Case, start: Array, rotor: _Rotor | None = None) -> Array:
        return find_roots(lambda x: self._match(x, case, rotor)[0], start)

    def _match(self, x: Array, case: _Case, rotor: _Rotor | None = None) -> tuple[Array, Values]:
        """The five mismatches, and the gas path, at the logarithms `x` of the five unknowns."""
        sheet, sized, factors = self.sheet, self.design.cycle, case.factors
        speed, ratio, t4, expansion, exhaust_excess = np.exp(x)
        sound = np.sqrt(_gas_energy(case.ambient) / _gas_energy(self.design.ambient))
        flow, compressor = maps.compressor(speed / sound, ratio, sheet.pressure_ratio)

        def turbine(rated: float, blade_speed: Array, relative_work: Array) -> Array:
            return self.design.trim * rated * maps.turbine_efficiency(blade_speed / np.sqrt(relative_work))

        efficiency = Efficiencies(
            self.design.trim * sheet.compressor_efficiency * compressor,
            lambda work: turbine(sheet.compressor_turbine_efficiency, speed, work / sized.gas_generator.ideal_work),
            lambda work: turbine(sheet.free_turbine_efficiency, case.output_speed, work / sized.free.ideal_work),
        )
        cycle = run_cycle(sheet, case.ambient, Settings(ratio, t4, expansion, 1 + exhaust_excess), efficiency, factors)
        flow = flow * factors.compressor_flow * cycle.p2 / sized.p2 / sound
        air_flow = flow * self.design.air_flow_kg_s
        values = {
            "p3": cycle.p3,
            "p45": cycle.gas_generator.exit_pa,
            "p5": cycle.free.exit_pa,
            "t3": cycle.t3,
            "t4": t4,
            "t45": cycle.gas_generator.exit_k,
            "t5": cycle.free.exit_k,
            "air_flow": air_flow,
            "speed": speed * sheet.speed_rpm,
            "fuel": air_flow * cycle.fuel_air_ratio,
            "power": air_flow * cycle.output_work,
            "surplus": air_flow * cycle.surplus_work,
        }
        unbalanced_w = values["surplus"]
        if rotor:  # by the trapezium rule, the mean surplus over the step goes into the rotor's kinetic energy
            stored_w = self.design.rotor_energy_j * (speed**2 - rotor.speed**2) / rotor.step_s
            unbalanced_w = (unbalanced_w + rotor.surplus_w) / 2 - stored_w
        turbines = (
            (cycle.gas_generator, sized.gas_generator, factors.compressor_turbine_flow),
            (cycle.free, sized.free, factors.free_turbine_flow),
        )
        mismatches = [
            *(
                flow * now.corrected_flow / rated.corrected_flow / factor
                - maps.turbine_flow(now.expansion, rated.expansion.item())
                for now, rated, factor in turbines
            ),
            np.log(flow * cycle.exhaust_area / sized.exhaust_area),
            unbalanced_w / (air_flow * cycle.compressor_work),
            np.log(values[case.held] / case.load),
        ]
        return np.stack(mismatches), values


def load_engine(source: Path | str | DataSheet) -> Engine:
    sheet = source if isinstance(source, DataSheet) else load_yaml(Path(source), DataSheet)
    try:
        return Engine(sheet)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


def _gas_energy(ambient: Ambient) -> Array:
    return mixture(ambient.vapour).r * ambient.t_k


def deviations(values: Values, baseline: Values, sensors: list[str]) -> Array:
    """dY = (Y - Y0) / Y0, with the sensors along the last axis."""
    return np.stack([values[name] / baseline[name] - 1 for name in sensors], axis=-1)
