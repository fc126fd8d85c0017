version: 1
description: Banner QM30VT2 vibration and temperature sensor, usually at 19200 baud, 8N1. Not tried on hardware.
defaults: {type: uint16, scale: 0.001}
measures:
  z_velocity_rms: {register: 5201, unit: mm/s RMS}
  x_velocity_rms: {register: 5205, unit: mm/s RMS}
  z_velocity_peak: {register: 5217, unit: mm/s peak}
  x_velocity_peak: {register: 5219, unit: mm/s peak}
  z_acceleration_rms: {register: 5210, unit: g RMS}
  x_acceleration_rms: {register: 5211, unit: g RMS}
  temperature: {register: 5203, type: int16, scale: 0.01, unit: C}
