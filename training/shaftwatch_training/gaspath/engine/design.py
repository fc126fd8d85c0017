"""The design point, which sizes the engine and scales its maps."""

from dataclasses import dataclass

import numpy as np

from shaftwatch.errors import InputError
from shaftwatch_training.gaspath.engine.cycle import FAULTS, Ambient, Cycle, Efficiencies, Factors, Settings, run_cycle
from shaftwatch_training.gaspath.engine.gas import VALID_K, Array, vapour_fraction
from shaftwatch_training.gaspath.engine.newton import NotConverged, find_roots
from shaftwatch_training.gaspath.engine.sheet import DataSheet

# Without a stated inertia, the rotor stores as much energy as the compressor uses in this time.
SPOOL_ENERGY_S = 2.0
LARGEST_TRIM = 0.1  # how far the efficiencies may move to match a stated air flow


@dataclass(frozen=True)
class Design:
    sheet: DataSheet
    ambient: Ambient
    cycle: Cycle
    air_flow_kg_s: float
    trim: float  # multiplies the sheet's three efficiencies

    @property
    def rotor_energy_j(self) -> float:
        if self.sheet.rotor_inertia_kg_m2 is None:
            return SPOOL_ENERGY_S * self.air_flow_kg_s * self.cycle.compressor_work.item()
        return self.sheet.rotor_inertia_kg_m2 * (self.sheet.speed_rpm * np.pi / 30) ** 2 / 2


def design(sheet: DataSheet) -> Design:
    t_k, p_pa = np.array([sheet.ambient_temperature_k]), np.array([1000 * sheet.ambient_pressure_kpa])
    ambient = Ambient(t_k, p_pa, vapour_fraction(t_k, p_pa, np.array([sheet.relative_humidity])))

    def cycle_at(x: Array) -> Cycle:
        t4, expansion, trim = np.exp(x)
        efficiency = Efficiencies(
            trim * sheet.compressor_efficiency,
            lambda _: trim * sheet.compressor_turbine_efficiency,
            lambda _: trim * sheet.free_turbine_efficiency,
        )
        at = Settings(np.array([sheet.pressure_ratio]), t4, expansion, np.array([sheet.exhaust_pressure_ratio]))
        return run_cycle(sheet, ambient, at, efficiency, Factors(*np.ones((len(FAULTS), 1))))

    def residuals(x: Array) -> Array:
        cycle = cycle_at(x)
        given = cycle.t4 if sheet.turbine_inlet_temperature_k else cycle.free.exit_k
        temperature = given / (sheet.turbine_inlet_temperature_k or sheet.exhaust_temperature_k or np.nan) - 1
        flow = cycle.output_work * sheet.air_flow_kg_s / (1000 * sheet.power_kw) - 1 if sheet.air_flow_kg_s else x[2]
        return np.stack([cycle.surplus_work / cycle.compressor_work, temperature, flow])

    remedy = "Check the power, the air flow, the pressure ratio and the temperature, and their units."
    try:
        x = find_roots(residuals, np.log([[1400.0], [np.sqrt(sheet.pressure_ratio)], [1.0]]))
    except NotConverged as error:
        raise InputError(f"The engine's figures fit no working cycle. {remedy}") from error
    cycle, trim = cycle_at(x), np.exp(x[2]).item()
    best = max(sheet.compressor_efficiency, sheet.compressor_turbine_efficiency, sheet.free_turbine_efficiency)
    if abs(trim - 1) > LARGEST_TRIM or trim * best > 1:
        raise InputError(f"The engine's air_flow_kg_s needs efficiencies {trim:.2f} times those stated. {remedy}")
    if cycle.free.expansion.item() < 1.1 or cycle.fuel_air_ratio.item() <= 0 or cycle.t4.item() > VALID_K[1]:
        raise InputError(
            f"The engine's figures give {cycle.t4.item():.0f} K at the turbine inlet and a pressure ratio of "
            f"{cycle.free.expansion.item():.2f} over the free turbine, which cannot work. {remedy}"
        )
    return Design(sheet, ambient, cycle, 1000 * sheet.power_kw / cycle.output_work.item(), trim)
