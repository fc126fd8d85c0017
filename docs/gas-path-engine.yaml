# The simulated turbine as a 3 MW two-shaft engine, at its design point. The keys are described in gas-path-engine.md.
power_kw: 2982.8
pressure_ratio: 13.5
speed_rpm: 14500
output_speed_rpm: 5000
turbine_inlet_temperature_k: 1316.67   # or exhaust_temperature_k, which more data sheets give

# The rest is optional.
compressor_efficiency: 0.83
compressor_turbine_efficiency: 0.86
free_turbine_efficiency: 0.90
combustor_pressure_loss: 0.03
exhaust_pressure_ratio: 1.2
fuel_heating_value_mj_kg: 45.317
