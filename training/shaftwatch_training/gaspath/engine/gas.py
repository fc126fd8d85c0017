"""Properties of humid air and of its combustion products, as ideal gases."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]

REFERENCE_K = 298.15  # enthalpy is zero here, where a fuel's heating value is stated
VALID_K = (200.0, 2000.0)

# Specific heat in kJ/(kg K), by rising powers of T / 1000 K. The fits are Walsh and Fletcher's.
_AIR = np.array([0.992313, 0.236688, -1.852148, 6.083152, -8.893933, 7.097112, -3.234725, 0.794571, -0.081873])
_BURNT_FUEL = np.array([-0.718874, 8.747481, -15.863157, 17.254096, -10.233795, 3.081778, -0.361112, -0.003919, 0])
_VAPOUR = np.array([1.937043, -0.967916, 3.338905, -3.652122, 2.332470, -0.819451, 0.118783, 0, 0])
_AIR_R, _VAPOUR_R = 287.05, 461.5  # J/(kg K); burning a liquid fuel moves the first by under 0.001 %


@dataclass(frozen=True)
class Gas:
    terms: Array  # specific heat in J/(kg K): a row for each power, a column for each case
    r: Array  # the gas constant, J/(kg K)

    def specific_heat(self, t_k: Array) -> Array:
        return _horner(self.terms, t_k / 1000)

    def gamma(self, t_k: Array) -> Array:
        cp = self.specific_heat(t_k)
        return cp / (cp - self.r)

    def enthalpy(self, t_k: Array) -> Array:
        integral = self.terms / np.arange(1, len(self.terms) + 1)[:, None]
        return t_k * _horner(integral, t_k / 1000) - REFERENCE_K * _horner(integral, REFERENCE_K / 1000)

    def entropy(self, t_k: Array) -> Array:
        """The part of entropy that depends on temperature, less a constant."""
        integral = self.terms[1:] / np.arange(1, len(self.terms))[:, None]
        return np.asarray(self.terms[0] * np.log(t_k) + t_k / 1000 * _horner(integral, t_k / 1000))

    def temperature(self, enthalpy: Array, near_k: Array) -> Array:
        for _ in range(3):  # Newton's method: from 200 K away, three steps leave under a microkelvin
            near_k = near_k + (enthalpy - self.enthalpy(near_k)) / self.specific_heat(near_k)
        return near_k

    def isentropic(self, t_k: Array, pressure_ratio: Array) -> Array:
        """The temperature after the pressure is multiplied by `pressure_ratio` without loss."""
        target = self.entropy(t_k) + self.r * np.log(pressure_ratio)
        for _ in range(4):
            t_k = t_k * np.exp((target - self.entropy(t_k)) / self.specific_heat(t_k))
        return t_k


def _horner(terms: Array, x: Array | float) -> Array:
    total: Array = terms[-1] * x
    for term in terms[-2:0:-1]:
        total += term
        total *= x
    return np.asarray(total + terms[0])


def mixture(vapour: Array, fuel_air_ratio: ArrayLike = 0.0) -> Gas:
    """Air that is the fraction `vapour` water by mass, after burning `fuel_air_ratio` kg of fuel in each kg."""
    burnt = np.asarray(fuel_air_ratio) / (1 + np.asarray(fuel_air_ratio))
    water = vapour * (1 - burnt)
    terms = _AIR[:, None] + np.outer(_VAPOUR - _AIR, water) + np.outer(_BURNT_FUEL, burnt)
    return Gas(1000 * terms, _AIR_R + (_VAPOUR_R - _AIR_R) * water)


def burnt_fuel_enthalpy(t_k: Array) -> Array:
    """What each kilogram of fuel adds to the enthalpy of the products."""
    return Gas(1000 * (_AIR + _BURNT_FUEL)[:, None], np.asarray(_AIR_R)).enthalpy(t_k)


def vapour_fraction(t_k: Array, p_pa: Array, relative_humidity: Array) -> Array:
    """Water's share of humid air by mass, with the Magnus formula for its saturation pressure."""
    celsius = t_k - 273.15
    partial_pa = relative_humidity * 611.2 * np.exp(17.62 * celsius / (243.12 + celsius))
    return np.asarray(0.622 * partial_pa / (p_pa - 0.378 * partial_pa))
