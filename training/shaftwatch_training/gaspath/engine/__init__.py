"""A nonlinear model of a two-shaft engine: compressor, combustor, compressor turbine and free turbine.

Stations are 2 (compressor inlet), 3 (compressor exit), 4 (combustor exit), 45 (between the turbines) and
5 (free-turbine exit). Quantities are in SI units, with speeds in rpm. Everything works on arrays of cases.
"""
