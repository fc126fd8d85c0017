"""Reads YAML into typed sections. Every refusal gives the file, the key, the value, the rule and the remedy."""

import difflib
import functools
import re
import types
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

import msgspec
from yaml import MappingNode, Node, ScalarNode, SequenceNode
from yaml.representer import SafeRepresenter

from shaftwatch.config.document import MOST_DEPTH, NULL_TAG, read_document
from shaftwatch.config.scalars import Duration, Percent, check_bounds, parse_scalar
from shaftwatch.errors import InputError

__all__ = ["Duration", "Percent", "Positive", "Refusal", "Section", "load_yaml"]

T = TypeVar("T")
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e12)]

MOST_KEYS = 100_000  # counted after aliases are expanded, since a small file can name a great many
_MERGE_TAG = "tag:yaml.org,2002:merge"
_PLAIN_TAG = re.compile(r"tag:yaml\.org,2002:(?!binary)\w+")


class Section(msgspec.Struct, frozen=True, kw_only=True):
    """A YAML mapping with fixed keys. Rules that span keys go in `__post_init__`, which raises `Refusal`."""

    @classmethod
    def expand(cls, given: dict[str, Any], folder: Path) -> dict[str, Any]:
        """The keys as written, with any that they imply. Single values come as text. `folder` holds the file."""
        return given


class Refusal(Exception):
    """`key` is relative to the section that raises it; `rule` reads on from it, and ends with the remedy."""

    def __init__(self, key: str, rule: str) -> None:
        super().__init__(f"{key or 'the file'} {rule}")
        self.key, self.rule = key, rule


def load_yaml(path: Path, kind: type[T]) -> T:
    """Relative paths in the file count from its own folder."""
    reader = _Reader(path.absolute().parent)
    try:
        settings: T = reader.convert(read_document(path), kind, "")
    except Refusal as error:
        line = reader.line_of(error.key)
        raise InputError(f"{path}, line {line}: {error}" if line else f"{path}: {error}") from error
    return settings


class _Reader:
    """Walks the document beside the type that it must fit. `key` is always the full, dotted one."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lines: dict[str, int] = {}
        self._keys_read = 0

    def line_of(self, key: str) -> int | None:
        """The key's line or, for a missing key, that of its section."""
        while key and key not in self._lines:
            key = key.rpartition(".")[0]
        return self._lines.get(key)

    def convert(self, node: Node, kind: Any, key: str) -> Any:
        if not _PLAIN_TAG.fullmatch(node.tag):
            raise Refusal(key, f"has the tag {node.tag!r}, which is not supported. Write the value itself.")
        try:
            return self._typed(node, kind, key)
        except ValueError as error:
            raise Refusal(key, f"is {_shown(node)}, but {error}.") from error

    def _typed(self, node: Node, kind: Any, key: str) -> Any:
        origin, arguments = get_origin(kind), get_args(kind)
        if origin is Annotated:
            value = self._typed(node, arguments[0], key)
            for meta in arguments[1:]:
                check_bounds(value, meta)
            return value
        if origin in (Union, types.UnionType):
            return self._first_fit(node, arguments, key)
        if origin in (list, tuple):
            return origin(self._items(node, kind, key))
        if origin is dict:
            return {
                parse_scalar(text, arguments[0]): self.convert(item, arguments[1], _join(key, text))
                for text, item in self._pairs(node, key).items()
            }
        if isinstance(kind, type) and issubclass(kind, Section):
            return self._section(node, kind, key)
        if node.tag == NULL_TAG:
            raise ValueError("needs a value. Give one, or remove the key")
        if not isinstance(node, ScalarNode):
            raise ValueError("must be a single value. Check the indentation and the brackets")
        if "\0" in node.value or (kind is Path and not node.value):
            raise ValueError("must be readable text. Type it again")
        return self._folder / node.value if kind is Path else parse_scalar(node.value, kind)

    def _first_fit(self, node: Node, kinds: tuple[Any, ...], key: str) -> Any:
        if node.tag == NULL_TAG and types.NoneType in kinds:
            return None
        errors = []
        for kind in kinds:
            try:
                if kind is not types.NoneType:
                    return self._typed(node, kind, key)
            except ValueError as error:
                errors.append(error)
        raise errors[0]

    def _items(self, node: Node, kind: Any, key: str) -> list[Any]:
        """A single value stands for a list of one."""
        nodes = node.value if isinstance(node, SequenceNode) else [] if node.tag == NULL_TAG else [node]
        kinds = get_args(kind)
        if get_origin(kind) is list or kinds[-1] is ...:
            kinds = kinds[:1] * len(nodes)
        if len(nodes) != len(kinds):
            raise ValueError(f"must be a list of {len(kinds)} values. Write them in square brackets, with commas")
        return [
            self.convert(item, item_kind, self._visit(key, str(index), item))
            for index, (item, item_kind) in enumerate(zip(nodes, kinds, strict=True))
        ]

    def _section(self, node: Node, kind: type[Section], key: str) -> Section:
        fields = _fields(kind)
        written = {name: item for name, item in self._pairs(node, key).items() if not name.startswith("x-")}
        with _inside(key):
            given = self._expanded(written, kind)
        for name in given:
            if name not in fields:
                raise Refusal(_join(key, name), f"is not a known key. {_key_remedy(name, list(fields))}")
        for name, field in fields.items():
            if field.required and name not in given:
                raise Refusal(_join(key, name), "is required, but missing. Add it.")
        values = {
            fields[name].name: self.convert(item, fields[name].type, _join(key, name)) for name, item in given.items()
        }
        with _inside(key):
            return kind(**values)

    def _expanded(self, written: dict[str, Node], kind: type[Section]) -> dict[str, Node]:
        texts = {
            name: node.value if isinstance(node, ScalarNode) and node.tag != NULL_TAG else node
            for name, node in written.items()
        }
        return {
            name: written[name] if name in texts and value is texts[name] else SafeRepresenter().represent_data(value)
            for name, value in kind.expand(dict(texts), self._folder).items()
        }

    def _pairs(self, node: Node, key: str, depth: int = 0) -> dict[str, Node]:
        """A mapping's own pairs, over those that it merges with `<<`. An earlier merge wins over a later one."""
        if node.tag == NULL_TAG:
            return {}
        if not isinstance(node, MappingNode):
            raise ValueError("must hold `key: value` pairs. Check the indentation, and put a space after each colon")
        if depth > MOST_DEPTH:
            raise Refusal(key, "merges itself. Remove the `<<` that points back to it.")
        own: dict[str, tuple[Node, Node]] = {}
        merged: dict[str, Node] = {}
        for name, item in node.value:
            if not (isinstance(name, ScalarNode) and name.value.strip() and name.value.isprintable()):
                line = _line(name)
                raise Refusal(key, f"has a key on line {line} that is empty or holds invisible characters. Retype it.")
            full_key = self._visit(key, name.value, name)
            if name.tag == _MERGE_TAG:
                for source in item.value if isinstance(item, SequenceNode) else [item]:
                    self._visit(key, name.value, name)
                    merged = self._pairs(source, key, depth + 1) | merged
            elif name.value in own:
                first = _line(own[name.value][0])
                raise Refusal(full_key, f"is given twice, first on line {first}. Remove or rename one.")
            else:
                own[name.value] = (name, item)
        self._lines.update({_join(key, text): _line(name) for text, (name, _) in own.items()})
        return merged | {text: item for text, (_, item) in own.items()}

    def _visit(self, key: str, name: str, node: Node) -> str:
        self._keys_read += 1
        if self._keys_read > MOST_KEYS:
            raise Refusal("", f"holds over {MOST_KEYS:,} keys once its aliases are expanded. Split it between agents.")
        self._lines[_join(key, name)] = _line(node)
        return _join(key, name)


@contextmanager
def _inside(key: str) -> Iterator[None]:
    """Give a section's own refusals their full key."""
    try:
        yield
    except Refusal as error:
        raise Refusal(_join(key, error.key), error.rule) from error


def _line(node: Node) -> int:
    """0 for a value that was implied and not written."""
    return node.start_mark.line + 1 if node.start_mark else 0


@functools.cache
def _fields(kind: type[Section]) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(kind)}


def _join(key: str, name: str) -> str:
    return f"{key}.{name}" if key and name else key or name


def _shown(node: Node) -> str:
    if not isinstance(node, ScalarNode):
        return "a list" if isinstance(node, SequenceNode) else "a section"
    return repr(node.value[:60]) if node.value else "empty"


def _key_remedy(name: str, known: list[str]) -> str:
    if name.isdigit():
        return "If it is the end of a number, write that with a decimal point and no comma."
    if ":" in name:
        return "Put a space after the colon."
    close = difflib.get_close_matches(name.lower(), known, n=1)
    return f"Did you mean {close[0]}?" if close else f"Check its indentation, or use one of: {', '.join(known)}."
