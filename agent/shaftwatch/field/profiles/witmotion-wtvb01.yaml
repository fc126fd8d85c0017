version: 1
description: WitMotion WTVB01-485 at 9600 baud. It senses 5-100 Hz only, so it is for the bench. Not tried on hardware.
defaults: {device: 0x50, type: int16}
measures:
  x_velocity: {register: 0x3A, unit: mm/s}
  y_velocity: {register: 0x3B, unit: mm/s}
  z_velocity: {register: 0x3C, unit: mm/s}
  x_displacement: {register: 0x41, unit: um}
  y_displacement: {register: 0x42, unit: um}
  z_displacement: {register: 0x43, unit: um}
