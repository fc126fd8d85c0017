"""Reads YAML into typed sections. Every refusal gives the file, the key, the rule and the remedy."""

import difflib
import types
from pathlib import Path
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

import msgspec
import yaml

from shaftwatch.durations import parse_duration
from shaftwatch.errors import InputError

T = TypeVar("T")
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e12)]


class Section(msgspec.Struct, frozen=True, kw_only=True):
    """A YAML mapping with fixed keys. Rules that span keys go in `__post_init__`, which raises `Refusal`."""


class Duration(float):
    """Seconds, written with a unit."""


class Refusal(Exception):
    """`key` is relative to the section that raises it; `rule` reads on from it, and ends with the remedy."""

    def __init__(self, key: str, rule: str) -> None:
        super().__init__(f"{key or 'the file'} {rule}")
        self.key, self.rule = key, rule


def load_yaml(path: Path, kind: type[T]) -> T:
    """Relative paths in the file count from its own folder."""
    try:
        settings: T = _convert(yaml.load(path.read_bytes(), yaml.CSafeLoader), kind, path.absolute().parent)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the file's name and permissions.") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from error
    except Refusal as error:
        raise InputError(f"{path}: {error}") from error
    return settings


def _convert(value: Any, kind: Any, folder: Path) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, types.UnionType) and arguments[1:] == (types.NoneType,):
        return None if value is None else _convert(value, arguments[0], folder)
    if origin is dict:
        return {str(key): _child(key, item, arguments[1], folder) for key, item in _mapping(value).items()}
    if origin is list:
        items = value if isinstance(value, list) else [value]
        return [_child(index, item, arguments[0], folder) for index, item in enumerate(items)]
    if isinstance(kind, type) and issubclass(kind, Section):
        return _section(_mapping(value), kind, folder)
    try:
        if kind is Duration:
            return Duration(parse_duration(str(value)))
        if kind is Path:
            return folder / msgspec.convert(value, str)
        return msgspec.convert(value, kind, strict=False)
    except ValueError as error:
        raise Refusal("", f"is {value!r}: {error}. Correct the value.") from error


def _child(key: object, value: Any, kind: Any, folder: Path) -> Any:
    try:
        return _convert(value, kind, folder)
    except Refusal as error:
        raise Refusal(f"{key}.{error.key}".rstrip("."), error.rule) from error


def _mapping(value: Any) -> dict[Any, Any]:
    if not isinstance(value, dict):
        raise Refusal("", f"is {value!r}, but must hold `key: value` pairs. Check the indentation.")
    return value


def _section(given: dict[Any, Any], kind: type[Section], folder: Path) -> Section:
    fields = {field.name: field for field in msgspec.structs.fields(kind)}
    for key in given:
        if key not in fields:
            close = difflib.get_close_matches(str(key), fields, n=1)
            remedy = f"Did you mean {close[0]}?" if close else f"Use one of: {', '.join(fields)}."
            raise Refusal(str(key), f"is not a known key. {remedy}")
    for name, field in fields.items():
        if field.required and name not in given:
            raise Refusal(name, "is required, but missing. Add it.")
    return kind(**{key: _child(key, value, fields[key].type, folder) for key, value in given.items()})
