"""Device profiles: data files that give a point its register, type, scale and unit."""

import functools
from pathlib import Path
from typing import Any

from shaftwatch.config.loader import Refusal, Section, load_yaml
from shaftwatch.units import conversion

BUILT_IN = Path(__file__).parents[1] / "field" / "profiles"
VERSION = 1

Keys = dict[str, str | list[str]]  # as they would be written in the point, which checks them


class Profile(Section, frozen=True, kw_only=True):
    version: int
    description: str = ""
    defaults: Keys = {}
    needs: list[str] = []  # keys that depend on how the device is set up
    measures: dict[str, Keys]

    @classmethod
    def expand(cls, given: dict[str, Any], folder: Path) -> dict[str, Any]:
        if str(given.get("version", VERSION)) != str(VERSION):
            raise Refusal("version", f"is {given['version']}, but this release reads {VERSION}. Upgrade shaftwatch.")
        return given


def with_profile(given: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A point's keys, laid over those of the profile that it names."""
    if "profile" not in given:
        if "measure" in given:
            raise Refusal("profile", "is required with measure. Add it, or remove measure.")
        return given
    name, profile = given["profile"], _find(given["profile"], folder)
    measure = given.get("measure", next(iter(profile.measures)) if len(profile.measures) == 1 else None)
    if measure not in profile.measures:
        raise Refusal("measure", f"must name what to read from {name}. Use one of: {', '.join(profile.measures)}.")
    for key in profile.needs:
        if key not in given:
            raise Refusal(key, f"is required with {name}, since it depends on how the device is set up. Add it.")
    implied = {**profile.defaults, **profile.measures[measure]}
    if "unit" in given and "unit" in implied and not given.keys() & {"scale", "span"}:
        _check_unit(str(implied["unit"]), given["unit"])
    return {**implied, **given}


def _find(name: object, folder: Path) -> Profile:
    """The site's own, beside its configuration, come before those built in."""
    paths = {path.stem: path for place in (BUILT_IN, folder / "profiles") for path in sorted(place.glob("*.yaml"))}
    if not isinstance(name, str) or name not in paths:
        remedy = f"Use one of: {', '.join(paths)}; or add a .yaml file of that name to {folder / 'profiles'}."
        raise Refusal("profile", f"names no known profile. {remedy}")
    return _load(paths[name], paths[name].read_bytes())


@functools.lru_cache(maxsize=32)
def _load(path: Path, content: bytes) -> Profile:
    """The content is part of the cache's key, so that a reload sees an edit."""
    return load_yaml(path, Profile)


def _check_unit(implied: str, written: object) -> None:
    try:
        same = conversion(implied, str(written)) == 1
    except ValueError:
        same = False
    if not same:
        raise Refusal("unit", f"differs from the profile's, {implied}. Remove it, or give a scale that fits it.")
