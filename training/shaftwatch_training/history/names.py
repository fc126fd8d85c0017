"""Column names: how they compare, and the units written in them."""

import re
import unicodedata

from shaftwatch.spreadsheet import from_cell

_AMPLITUDE = r"(?:mm|[uμ]m|microns?|mils?|(?:mm|[uμ]m|m|in|inch)/s(?:ec)?|ips|g|m/s\^?2)"
_DETECTOR = r"(?:rms|peak|pk|pp|p-p|pk-pk|pkpk|0-p|0-pk|peak-to-peak|peak-peak|peak to peak)"
_VIBRATION = re.compile(rf"{_AMPLITUDE}(?:[ ,_-]*{_DETECTOR})?|{_DETECTOR} {_AMPLITUDE}")
_SPEED = re.compile(r"rpm|r/min|rev/min|1/min|u/min|tr/min|min\^?[-\u2212]1")
_OTHER = re.compile(
    r"%.*|hz|rad/s|(?:°|o|deg ?)?[cfk]|°|deg|[khm]?pa|m?bar[ag]?|psi[ag]?|[km]?(?:w|wh|v|a|n|nm)|(?:kg|lb|t|n?m3|l)/\w+"
    r"|[mμun]?s|sec|seconds?|min|minutes?|h|hrs?|hours?|d|days?|-|utc.*|gmt.*|[a-z]+/[a-z]+(?:_[a-z]+)*|local(?: time)?"
    r"|(?:yy|dd|mm|hh)[ymdhst:/. -]+"
)
_BRACKETS = re.compile(r"(.*\S)\s*\[([^\[\]]*)\]", re.DOTALL)
_AFTER_NAME = re.compile(r"(.*\S)\s*\(([^()]*)\)|(.*\S)(?:,| /| in) (.+)")
_SUFFIX = re.compile(
    r".*?[_ ](?:(rms|peak|pk|pp)[_ ])?(mm[_/]s|in[_/]s|ips|mm|um|mils?|g|rpm)(?:[_ ](rms|peak|pk|pp))?"
)


def key(name: str) -> str:
    """What two spellings of one name share."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def words(name: str) -> list[str]:
    """'GT1.ShaftSpeed_rpm' has the words gt, 1, shaft, speed and rpm."""
    return re.findall(r"[^\W\d_]+|\d+", key(re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)))


def squashed(name: str) -> str:
    """'Time Stamp', 'time_stamp' and 'TimeStamp' are all timestamp."""
    return "".join(words(name))


def is_vibration_unit(unit: str | None) -> bool:
    return bool(unit and _VIBRATION.fullmatch(key(unit)))


def is_speed_unit(unit: str | None) -> bool:
    return bool(unit and _SPEED.fullmatch(key(unit)))


def is_unit(text: str) -> bool:
    return is_vibration_unit(text) or is_speed_unit(text) or bool(_OTHER.fullmatch(key(text)))


def clean_unit(text: str) -> str | None:
    """One spelling for the units of speed and vibration. Others keep their case: mW is not MW."""
    unit = text.strip()
    if unit[:1] + unit[-1:] in ("[]", "()"):
        unit = unit[1:-1].strip()
    if is_speed_unit(unit):
        return "rpm"
    if is_vibration_unit(unit):
        return re.sub("μm|microns?", "um", key(unit))
    return None if unit in ("", "-") else unit


def split_unit(header: str) -> tuple[str, str | None]:
    """Square brackets always hold a unit. Round ones may not: 'Vibration (DE)' is all name."""
    header = unicodedata.normalize("NFC", from_cell(header.strip()))
    if found := _BRACKETS.fullmatch(header):
        return found[1], clean_unit(found[2])
    if found := _AFTER_NAME.fullmatch(header):
        name, unit = (part for part in found.groups() if part is not None)
        # 'Vibration (H)' and 'Vibration (V)' are directions, not hours and volts.
        if is_unit(unit) and unit not in ("H", "V", "A", "D", "N", "S", "W"):
            return name, clean_unit(unit)
    return header, None


def unit_in_name(name: str) -> str | None:
    """The unit at the end of a name such as b1_rms_g or speed_rpm."""
    found = _SUFFIX.fullmatch(key(name).replace("μ", "u"))
    return f"{found[2].replace('_', '/')} {found[1] or found[3] or ''}".strip() if found else None
