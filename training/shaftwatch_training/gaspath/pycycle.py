"""Fault signatures of the reference engine from another model: NASA pyCycle 4.4.0, with its own maps.

Each is (Y_faulty / Y_healthy - 1) / dTheta for P3, P45, T3, T45, T5 and fuel flow, with both speeds held.
"""

import numpy as np

from shaftwatch_training.gaspath.engine.cycle import FAULTS
from shaftwatch_training.gaspath.engine.matching import Engine
from shaftwatch_training.gaspath.patterns import STEADY_SENSORS, Source, noise_of, polynomial_source, steady_source

# By relative compressor speed and severity.
SIGNATURES: dict[tuple[float, float], dict[str, tuple[float, ...]]] = {
    (1.0, 0.01): {
        "compressor_flow": (1.1052, 1.1198, 0.2288, 0.4717, 0.3559, 1.665),
        "compressor_efficiency": (-0.5911, -0.6583, -0.7099, -1.569, -1.6222, -2.4135),
        "compressor_turbine_flow": (-0.839, 0.2488, -0.225, 0.3883, 0.3863, 0.7012),
        "compressor_turbine_efficiency": (-0.6442, -0.8681, -0.1729, -2.0395, -2.1072, -3.1528),
        "free_turbine_flow": (-0.3574, -1.4957, -0.0961, -1.1278, -0.9547, -1.7411),
        "free_turbine_efficiency": (0.0, -0.0001, 0.0, 0.0, -0.2722, -0.0001),
        "combustor_pressure_recovery": (-1.1758, -0.1938, -0.3148, -0.6955, -0.7323, -0.9693),
        "inlet_pressure_recovery": (0.9998, 0.9992, -0.0001, -0.0006, -0.1389, 0.999),
    },
    (1.0, 0.05): {
        "compressor_flow": (1.1075, 1.122, 0.2367, 0.4873, 0.3661, 1.6612),
        "compressor_efficiency": (-0.6101, -0.6798, -0.7417, -1.6445, -1.7052, -2.5518),
        "compressor_turbine_flow": (-0.8746, 0.2488, -0.2308, 0.3794, 0.3763, 0.6872),
        "compressor_turbine_efficiency": (-0.6627, -0.8887, -0.1757, -2.1272, -2.2063, -3.3269),
        "free_turbine_flow": (-0.3752, -1.5824, -0.1002, -1.193, -1.0176, -1.854),
        "free_turbine_efficiency": (0.0, -0.0001, 0.0, 0.0, -0.2716, -0.0001),
        "combustor_pressure_recovery": (-1.2233, -0.1935, -0.3349, -0.7409, -0.7825, -1.0223),
        "inlet_pressure_recovery": (0.9998, 0.9991, -0.0001, -0.0007, -0.1451, 0.999),
    },
    (0.925, 0.01): {
        "compressor_flow": (1.1039, 1.082, 0.337, 0.7449, 0.6013, 2.0016),
        "compressor_efficiency": (-0.5327, -0.4937, -0.6813, -1.512, -1.5236, -2.3794),
        "compressor_turbine_flow": (-0.7938, 0.2821, -0.2406, 0.3331, 0.3049, 0.6959),
        "compressor_turbine_efficiency": (-0.5746, -0.6639, -0.1743, -1.9663, -1.9777, -3.1187),
        "free_turbine_flow": (-0.32, -1.3791, -0.0972, -1.0913, -0.8681, -1.7293),
        "free_turbine_efficiency": (0.0, -0.0001, 0.0, -0.0001, -0.2354, -0.0002),
        "combustor_pressure_recovery": (-1.1131, -0.0831, -0.3371, -0.7482, -0.7824, -1.0129),
        "inlet_pressure_recovery": (0.9991, 0.9962, -0.0003, -0.003, -0.1807, 0.9953),
    },
}


def foreign_source(engine: Engine) -> Source:
    """Patterns at design speed. Combustor efficiency was not run in pyCycle, so that one class stays our own."""
    own, severities = steady_source(engine), np.array([0.01, 0.05])
    responses = np.array([own.respond(severity * np.eye(len(FAULTS))) for severity in severities])
    for response, severity in zip(responses, severities, strict=True):
        for fault, signature in SIGNATURES[1.0, severity].items():
            response[FAULTS.index(fault)] = -severity * np.array(signature) / noise_of(STEADY_SENSORS)
    return polynomial_source(severities, responses)
