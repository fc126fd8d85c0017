"""The thermodynamics of each module, and the pass through them from inlet to exhaust."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shaftwatch_training.gaspath.engine import maps
from shaftwatch_training.gaspath.engine.gas import Array, Gas, burnt_fuel_enthalpy, mixture
from shaftwatch_training.gaspath.engine.sheet import DataSheet


class Factors(NamedTuple):
    """The nine correction factors, d1 to d9. Each multiplies its quantity, and is 1 in a healthy engine."""

    compressor_flow: Array
    compressor_efficiency: Array
    compressor_turbine_flow: Array
    compressor_turbine_efficiency: Array
    free_turbine_flow: Array
    free_turbine_efficiency: Array
    combustor_pressure_recovery: Array
    combustor_efficiency: Array
    inlet_pressure_recovery: Array


FAULTS = Factors._fields


class Ambient(NamedTuple):
    t_k: Array
    p_pa: Array
    vapour: Array


@dataclass(frozen=True)
class Turbine:
    expansion: Array
    corrected_flow: Array  # for each kg/s of air
    ideal_work: Array  # J for each kg of gas
    work: Array
    exit_k: Array
    exit_pa: Array


@dataclass(frozen=True)
class Cycle:
    """The state of each kilogram of air on its way through the engine."""

    p2: Array
    p3: Array
    t3: Array
    t4: Array
    fuel_air_ratio: Array
    compressor_work: Array
    gas_generator: Turbine
    free: Turbine
    surplus_work: Array  # what the compressor turbine gives beyond the compressor's needs
    output_work: Array
    exhaust_area: Array  # m2 for each kg/s of air


class Settings(NamedTuple):
    """What a pass starts from. Matching varies these until the modules agree."""

    pressure_ratio: Array
    t4: Array
    expansion: Array  # over the compressor turbine
    exhaust_ratio: Array


class Efficiencies(NamedTuple):
    compressor: Array
    compressor_turbine: Callable[[Array], Array]  # from the ideal work, which sets the blade speed ratio
    free_turbine: Callable[[Array], Array]


def run_cycle(sheet: DataSheet, ambient: Ambient, at: Settings, efficiency: Efficiencies, factors: Factors) -> Cycle:
    air = mixture(ambient.vapour)
    p2 = ambient.p_pa * (1 - sheet.inlet_pressure_loss) * factors.inlet_pressure_recovery
    p3 = p2 * at.pressure_ratio
    ideal_k, h2 = air.isentropic(ambient.t_k, at.pressure_ratio), air.enthalpy(ambient.t_k)
    compressor_work = (air.enthalpy(ideal_k) - h2) / (efficiency.compressor * factors.compressor_efficiency)
    h3 = h2 + compressor_work

    heat = 1e6 * sheet.fuel_heating_value_mj_kg * sheet.combustor_efficiency * factors.combustor_efficiency
    fuel_air_ratio = (air.enthalpy(at.t4) - h3) / (heat - burnt_fuel_enthalpy(at.t4))
    gas, mass = mixture(ambient.vapour, fuel_air_ratio), 1 + fuel_air_ratio
    p4 = p3 * (1 - sheet.combustor_pressure_loss) * factors.combustor_pressure_recovery

    first = _expand(
        gas, mass, at.t4, p4, at.expansion, efficiency.compressor_turbine, factors.compressor_turbine_efficiency
    )
    remaining = first.exit_pa / (ambient.p_pa * at.exhaust_ratio)
    free = _expand(
        gas, mass, first.exit_k, first.exit_pa, remaining, efficiency.free_turbine, factors.free_turbine_efficiency
    )
    flux = maps.nozzle_flow(at.exhaust_ratio, gas.gamma(free.exit_k)) * free.exit_pa / np.sqrt(gas.r * free.exit_k)
    return Cycle(
        p2=p2,
        p3=p3,
        t3=air.temperature(h3, ideal_k),
        t4=at.t4,
        fuel_air_ratio=fuel_air_ratio,
        compressor_work=compressor_work,
        gas_generator=first,
        free=free,
        surplus_work=mass * first.work * sheet.mechanical_efficiency - compressor_work,
        output_work=mass * free.work * sheet.mechanical_efficiency,
        exhaust_area=mass / flux,
    )


def _expand(
    gas: Gas,
    mass: Array,
    t_k: Array,
    p_pa: Array,
    expansion: Array,
    efficiency: Callable[[Array], Array],
    factor: Array,
) -> Turbine:
    ideal_k, enthalpy = gas.isentropic(t_k, 1 / expansion), gas.enthalpy(t_k)
    ideal_work = enthalpy - gas.enthalpy(ideal_k)
    work = ideal_work * efficiency(ideal_work) * factor
    flow = mass * np.sqrt(gas.r * t_k) / p_pa
    return Turbine(expansion, flow, ideal_work, work, gas.temperature(enthalpy - work, ideal_k), p_pa / expansion)
