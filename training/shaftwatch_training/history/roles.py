"""Which tag is the speed and which are vibration. Where names and units leave it open, the user is asked."""

import re

from shaftwatch.errors import InputError
from shaftwatch_training.history.catalog import Catalog, Tag
from shaftwatch_training.history.cells import Kind
from shaftwatch_training.history.findings import listing, quoted
from shaftwatch_training.history.names import is_speed_unit, is_vibration_unit, key, split_unit, squashed, words
from shaftwatch_training.history.options import ReadOptions

_SPEED = {"speed", "rpm", "spd", "drehzahl", "vitesse", "velocidad"}
_VIBRATION = re.compile(r"vib|vibr.*|vibs|vibe|schwing.*")
_SETTINGS = {"set", "setpoint", "sp", "ref", "reference", "demand", "target", "limit", "alarm", "alert", "trip"}
_FLAGS = {"quality", "status", "flag", "count", "index", "id", "row", "no", "column", "unnamed"}
_QUANTITIES = {
    "temp",
    "temperature",
    "pressure",
    "flow",
    "load",
    "power",
    "fuel",
    "hours",
    "angle",
    "frequency",
    "freq",
}
_LENGTHS = {"position", "expansion", "level", "gap", "clearance", "eccentricity", "stroke", "rain", "wind"}
_MACHINE_NAMES = ("machine", "machineid", "machinename", "turbine", "turbineid", "asset", "equipment", "engine", "unit")


def choose_speed(catalog: Catalog, options: ReadOptions) -> Tag:
    if options.speed:
        return _told(catalog, options.speed, "--speed")
    if exact := catalog.find(options.prefer_speed or "speed") or catalog.find("speed"):
        return exact
    likely = [tag for tag in _measurements(catalog) if _SPEED & set(words(tag.name)) or is_speed_unit(tag.unit)]
    if len(likely) != 1:
        raise _question(catalog, "speed", likely, "Name it with --speed.")
    return likely[0]


def choose_vibration(catalog: Catalog, speed: Tag, options: ReadOptions) -> dict[str, Tag]:
    """The channels, by the names that the model will have for them."""
    if options.vibration:
        told = {_told(catalog, name, "--vibration"): name for name in options.vibration}
        if speed in told or "speed" in (key(tag.name) for tag in told):
            raise InputError(f"{quoted(speed.name)} cannot be both speed and vibration. Check --speed and --vibration.")
        return {name if key(name) == key(tag.name) else split_unit(name)[0]: tag for tag, name in told.items()}
    preferred = {name: tag for name in options.prefer if (tag := catalog.find(name)) and tag is not speed}
    return preferred or {
        "vibration" if key(tag.name) == "vibration" else tag.name: tag for tag in _likely_vibration(catalog, speed)
    }


def _likely_vibration(catalog: Catalog, speed: Tag) -> list[Tag]:
    exact = catalog.find("vibration")
    if exact and not is_vibration_unit(exact.unit):
        return [exact]
    others = [tag for tag in _measurements(catalog) if tag is not speed]
    by_unit = [tag for tag in others if is_vibration_unit(tag.unit)]
    by_name = [tag for tag in others if any(map(_VIBRATION.fullmatch, words(tag.name))) and tag not in by_unit]
    if by_unit and (exact or not by_name):
        return by_unit
    if len(by_name) == 1 and not by_unit:
        return by_name
    unnumbered = [tag for tag in others if not _FLAGS & set(words(tag.name)) and tag.kind is Kind.NUMBER]
    numeric = [tag for tag in catalog.tags.values() if tag.kind is Kind.NUMBER and tag is not speed]
    rest = [tag for tag in numeric if not _FLAGS & set(words(tag.name))]
    if len(rest) == 1 and rest == unnumbered and rest[0].unit is None:
        return rest
    raise _question(catalog, "vibration", by_unit + by_name, "Name it with --vibration, once for each channel.")


def refuse_several_machines(catalog: Catalog) -> None:
    """Two machines' rows, taken in turn, would pass for one machine that shakes."""
    for part in catalog.parts:
        for column in part.grid.columns:
            if (
                squashed(column.name) in _MACHINE_NAMES
                and column is not part.layout.unit
                and column is not part.layout.tag
            ):
                names = sorted({key(cell): cell for cell in column.sample if cell}.values())
                names = [name for name in names if key(name) != key(column.name)]
                if len(names) > 1 and (column.kind is Kind.TEXT or len(names) < len(column.sample) / 10):
                    raise InputError(
                        f"{part.grid.place}: {quoted(column.name)} holds {listing(names, 10)}, but a history is of one "
                        f"{column.name}. Choose one, as in --where {quoted(f'{column.name}={names[0]}')}."
                    )


def _measurements(catalog: Catalog) -> list[Tag]:
    """The tags that could be a reading of speed or vibration."""
    tags = [tag for tag in catalog.tags.values() if tag.kind is not Kind.TEXT]
    return [tag for tag in tags if not _is_something_else(tag)]


def _is_something_else(tag: Tag) -> bool:
    name = set(words(tag.name))
    if name & (_SETTINGS | {"quality", "status", "phase"}):
        return True
    if any(map(_VIBRATION.fullmatch, name)):
        return False
    # The unit outweighs words such as 'power' and 'pressure', which also name places on a turbine.
    has_unit = is_vibration_unit(tag.unit) or is_speed_unit(tag.unit)
    return bool(name & _LENGTHS or (name & _QUANTITIES and not has_unit and "turbine" not in name))


def _told(catalog: Catalog, name: str, option: str) -> Tag:
    if tag := catalog.find(name):
        return tag
    raise InputError(f"{catalog.place} has no column or tag {quoted(name)} for {option}. It has {_names(catalog)}.")


def _question(catalog: Catalog, role: str, likely: list[Tag], remedy: str) -> InputError:
    if likely:
        found = f"the {role} could be {listing(tag.name for tag in likely)}"
    else:
        found = f"no column or tag is clearly the {role}. Found: {_names(catalog)}"
    return InputError(f"{catalog.place}: {found}. {remedy}")


def _names(catalog: Catalog) -> str:
    return listing(tag.name for tag in catalog.tags.values())
