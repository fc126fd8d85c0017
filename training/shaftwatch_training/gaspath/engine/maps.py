"""Component maps of a typical axial machine, each scaled to be 1 at the design point.

They are formulas, since a table's interpolation would make the influence matrix jump at every node.
"""

import numpy as np

from shaftwatch_training.gaspath.engine.gas import Array

FLOW_EXPONENT = 2.3  # along the compressor map's spine, flow goes as speed to this power
PRESSURE_EXPONENT = 3.5  # and the pressure rise as speed to this one
SPEED_LINE_SLOPE = 0.1  # flow lost for each unit of relative pressure ratio, at design speed
SPEED_LINE_FLATTENING = 6.0  # the rate at which that slope grows as speed falls
BEST_SPEED = 0.93  # the compressor is most efficient a little under its design speed
SPEED_LOSS, INCIDENCE_LOSS = 2.5, 0.5  # the curvature of its efficiency along the spine and across it
BLADE_SPEED_LOSS = 0.5  # the curvature of a turbine's efficiency against blade speed ratio
CHOKING_EXPONENT = 3.0  # 2 is Stodola's ellipse for many stages; a turbine of few stages chokes sooner


def compressor(speed: Array, pressure_ratio: Array, design_ratio: float) -> tuple[Array, Array]:
    """Corrected flow and efficiency at a corrected speed."""
    off_spine = pressure_ratio / (1 + (design_ratio - 1) * speed**PRESSURE_EXPONENT) - 1
    slope = SPEED_LINE_SLOPE * np.exp(SPEED_LINE_FLATTENING * (1 - speed))
    flow = speed**FLOW_EXPONENT * (1 - slope * off_spine)
    loss = SPEED_LOSS * ((speed - BEST_SPEED) ** 2 - (1 - BEST_SPEED) ** 2) + INCIDENCE_LOSS * off_spine**2
    return flow, 1 - loss


def turbine_flow(expansion: Array, design_expansion: float) -> Array:
    """Corrected flow by the ellipse law, which levels off as the turbine chokes."""
    return np.asarray(np.sqrt((1 - expansion**-CHOKING_EXPONENT) / (1 - design_expansion**-CHOKING_EXPONENT)))


def turbine_efficiency(blade_speed_ratio: Array) -> Array:
    return 1 - BLADE_SPEED_LOSS * (blade_speed_ratio - 1) ** 2


def nozzle_flow(expansion: Array, gamma: Array) -> Array:
    """Corrected flow through a unit area of a convergent nozzle."""
    back = np.maximum(1 / expansion, (2 / (gamma + 1)) ** (gamma / (gamma - 1)))
    return np.asarray(np.sqrt(2 * gamma / (gamma - 1) * (back ** (2 / gamma) - back ** (1 + 1 / gamma))))
