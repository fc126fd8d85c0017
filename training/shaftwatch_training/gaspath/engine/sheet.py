"""The data sheet from which a user describes an engine."""

from typing import Annotated

from msgspec import Meta

from shaftwatch.config.loader import Refusal, Section

Efficiency = Annotated[float, Meta(ge=0.6, le=1)]
Loss = Annotated[float, Meta(ge=0, le=0.15)]
Speed = Annotated[float, Meta(ge=100, le=200_000)]


class DataSheet(Section, frozen=True, kw_only=True):
    """The design point. Give one of the two temperatures."""

    power_kw: Annotated[float, Meta(ge=10, le=1e6)]
    pressure_ratio: Annotated[float, Meta(ge=3, le=50)]
    speed_rpm: Speed
    output_speed_rpm: Speed
    turbine_inlet_temperature_k: Annotated[float, Meta(ge=900, le=1950)] | None = None
    exhaust_temperature_k: Annotated[float, Meta(ge=600, le=1100)] | None = None
    air_flow_kg_s: Annotated[float, Meta(gt=0, le=2000)] | None = None  # moves the three efficiencies to match
    compressor_efficiency: Efficiency = 0.85
    compressor_turbine_efficiency: Efficiency = 0.87
    free_turbine_efficiency: Efficiency = 0.89
    combustor_efficiency: Efficiency = 1.0
    mechanical_efficiency: Efficiency = 1.0
    inlet_pressure_loss: Loss = 0.0
    combustor_pressure_loss: Loss = 0.04
    exhaust_pressure_ratio: Annotated[float, Meta(ge=1.01, le=1.8)] = 1.04
    fuel_heating_value_mj_kg: Annotated[float, Meta(ge=10, le=125)] = 43.1
    ambient_temperature_k: Annotated[float, Meta(ge=220, le=330)] = 288.15
    ambient_pressure_kpa: Annotated[float, Meta(ge=50, le=110)] = 101.325
    relative_humidity: Annotated[float, Meta(ge=0, le=1)] = 0.0
    rotor_inertia_kg_m2: Annotated[float, Meta(gt=0, le=1e6)] | None = None

    def __post_init__(self) -> None:
        if (self.turbine_inlet_temperature_k is None) == (self.exhaust_temperature_k is None):
            raise Refusal("exhaust_temperature_k", "or turbine_inlet_temperature_k is required, not both. Give one.")


# The engine of the paper's study, as reconstructed, and of the reference figures from NASA pyCycle.
REFERENCE = DataSheet(
    power_kw=2982.8,
    pressure_ratio=13.5,
    speed_rpm=8070,
    output_speed_rpm=5000,
    turbine_inlet_temperature_k=1316.67,
    compressor_efficiency=0.83,
    compressor_turbine_efficiency=0.86,
    free_turbine_efficiency=0.90,
    combustor_pressure_loss=0.03,
    exhaust_pressure_ratio=1.2,
    fuel_heating_value_mj_kg=45.317,
)
