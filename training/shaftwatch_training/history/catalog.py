"""Every tag that the files hold, by name. Only those that are asked for are turned into numbers."""

import functools
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaftwatch.errors import InputError
from shaftwatch.spreadsheet import from_cell
from shaftwatch_training.history.align import OPENING
from shaftwatch_training.history.cells import Column, Floats, Kind, Mask, distinct
from shaftwatch_training.history.clock import Clock, find_zone
from shaftwatch_training.history.dates import UnsettledOrder
from shaftwatch_training.history.delimited import ENCODING_REMEDY
from shaftwatch_training.history.findings import Findings, listing, places, quoted
from shaftwatch_training.history.layout import Layout, find_layouts, name_lone_values
from shaftwatch_training.history.names import clean_unit, key, split_unit
from shaftwatch_training.history.numbers import NumberReader
from shaftwatch_training.history.options import ReadOptions
from shaftwatch_training.history.quality import bad_rows
from shaftwatch_training.history.series import Rows, Series, Timeline, merge, timeline
from shaftwatch_training.history.sources import Sources, open_grids
from shaftwatch_training.history.times import Basis, Stamps, read_times

_ABSURD = 1e15  # historians write 1E+30 and the like, and average it into the rows around
_PLACEHOLDERS = (-999, -999.9, -999.25, -9999, -9999.9, -99999, -999999, -32767, -32768)
_ALL = slice(None)
_REBASELINE = "rebaseline:"


class Part:
    """One table of one file, and what has been read from it so far."""

    def __init__(self, layout: Layout, options: ReadOptions, findings: Findings) -> None:
        self.layout, self.grid = layout, layout.grid
        self.stamps: Stamps | None = None
        self._options, self._findings = options, findings
        self._reader = NumberReader(self.grid, options)
        self._flagged = functools.cache(functools.partial(bad_rows, self.grid, good_codes=options.good_quality))
        self._read = functools.lru_cache(maxsize=1)(self._reader.read)  # a long table's tags share one column
        self._whole: Timeline | None = None

    def timeline(self, rows: Rows) -> Timeline:
        if rows is _ALL and self._whole:
            return self._whole
        if self.stamps is None:
            line = Timeline(self.grid, rows, np.arange(len(self.grid.lines), dtype=np.float64))
        else:
            zone, is_wall = self.stamps.zone or self._options.timezone, self.stamps.basis is Basis.WALL
            line = timeline(self.grid, rows, self.stamps.time_s, zone, is_wall, self._findings)
        self._whole = line if rows is _ALL else None
        return line

    def numbers(self, name: str, column: Column, line: Timeline) -> Floats:
        values = self._read(column)[line.rows]
        flags, missing = self.layout.quality.get(column, []), self._options.missing
        if not flags and not missing and values.min(initial=0) > max(_PLACEHOLDERS) and values.max(initial=0) < _ABSURD:
            return values
        unread = np.isnan(values)
        absurd = (np.abs(values) >= _ABSURD) | np.isin(values, [*_PLACEHOLDERS, *missing])
        self._count("Cells that are empty or hold no number", unread, name, column, line)
        self._count("Cells that hold a placeholder for no reading", absurd, name, column, line)
        bad = unread | absurd
        for flag in flags:
            flagged = self._flagged(flag)[line.rows] & ~bad
            self._count("Cells of bad quality", flagged, name, flag, line)
            bad |= flagged
        return np.where(bad, np.nan, values) if bad.any() else values

    def _count(self, label: str, cells: Mask, name: str, column: Column, line: Timeline) -> None:
        if cells.any():
            example = self.grid.show(column, line.row(int(cells.argmax())))
            self._findings.count(label, cells.sum(), example + f" for {quoted(name)}" * (name != column.name))

    def is_sparse(self, columns: list[Column]) -> bool:
        """Whether a wide table's empty cells mean "not sampled now", rather than "no reading"."""
        if self._options.hold is not None:
            return self._options.hold > 0
        line = self.timeline(_ALL)
        rows = np.array([line.row(index) for index in range(min(OPENING, len(line.time_s)))])
        if not len(rows):
            return False
        start, count = rows.min(), np.ptp(rows) + 1
        table = np.array([Column("", None, one.cells.slice(start, count)).filled()[rows - start] for one in columns])
        for filled in table[:, table.any(axis=0)]:  # a row with nothing in it is a missed round
            gaps = (filled[:-1] & ~filled[1:]).sum()
            if (~filled).sum() >= max(5, len(filled) / 3) and gaps and gaps >= filled.sum() / 4:
                return True
        return False


@dataclass(eq=False)
class Tag:
    """A column of wide tables, or a tag of long ones."""

    name: str
    places: list[tuple[Part, Column, Rows]] = field(default_factory=list)
    units: dict[str, str] = field(default_factory=dict)
    """Each unit that it is given, and where."""

    @property
    def unit(self) -> str | None:
        return next(iter(self.units), None)

    @property
    def kind(self) -> Kind:
        kinds = {column.kind if rows is _ALL else Kind.NUMBER for _, column, rows in self.places}
        return Kind.NUMBER if Kind.NUMBER in kinds else Kind.EMPTY if kinds == {Kind.EMPTY} else Kind.TEXT

    def add_unit(self, unit: str | None, place: str) -> None:
        if unit and key(unit) not in map(key, self.units):
            self.units[unit] = place


class Catalog:
    def __init__(self, sources: Sources, options: ReadOptions, findings: Findings) -> None:
        if options.timezone and not find_zone(options.timezone):
            raise InputError(
                f"--timezone {quoted(options.timezone)} is not known. Write it like Europe/Oslo or +02:00."
            )
        self._options, self._findings = options, findings
        grids = open_grids(sources, options, findings)
        layouts = [layout for grid in grids for layout in find_layouts(grid, options, findings)]
        if not layouts:
            raise InputError(f"No row has {listing(options.where)}. Check --where against the file.")
        name_lone_values(layouts)
        self.parts = [Part(layout, options, findings) for layout in _without_notes_sheets(layouts, findings)]
        self.place = places(part.grid.place for part in self.parts)
        self.has_time = bool(self.parts[0].layout.time)
        self.tags: dict[str, Tag] = {}
        for part in self.parts:
            self._list_tags(part)
        self._marks = {name: self.tags.pop(name) for name in list(self.tags) if name.startswith(_REBASELINE)}
        self.clock = Clock()

    def find(self, name: str) -> Tag | None:
        """By its name in any letter case, with or without its unit."""
        return self.tags.get(key(name)) or self.tags.get(key(split_unit(name)[0]))

    def load(self, tags: list[Tag], labels: list[Tag]) -> dict[str, Series]:
        parts = list(dict.fromkeys(part for tag in tags for part, _, _ in tag.places))
        self._findings.counts["Rows read"] = sum(
            len(grid.lines) for grid in {p.grid.place: p.grid for p in parts}.values()
        )
        if self.has_time:
            self._read_times(parts)
        chosen: dict[Part, list[Column]] = {part: [] for part in parts}
        for tag in tags:
            for part, column, _ in tag.places:
                chosen[part].append(column)
        sparse = {part for part in parts if self.has_time and not part.layout.tag and part.is_sparse(chosen[part])}
        if sparse:
            self._findings.say("Many cells are empty, so each column is taken as sampled at its own moments.")
        loaded = {}
        for tag in [*tags, *labels]:
            found = [place for place in tag.places if place[0] in chosen]
            pieces = [self._piece(tag, *place, place[0] in sparse, tag in labels) for place in found]
            self._check_spelling_and_unit(tag)
            if self.has_time:
                loaded[tag.name] = merge(tag.name, pieces, self.clock, self._findings)
            else:
                loaded[tag.name] = _stacked(parts, pieces, tag in labels)
        return loaded

    def rebaselined_s(self, channel: Tag) -> float | None:
        """Where the rows start that `shaftwatch export` marks as a channel's new normal. The latest export's stands."""
        mark = self._marks.get(key(_REBASELINE + channel.name))
        starts_s = []
        for part, column, rows in mark.places if mark else ():
            line = part.timeline(rows)
            if part.stamps and len(marked_s := line.time_s[column.filled()[line.rows]]):
                starts_s.append(float(marked_s.min()))
        return max(starts_s, default=None)

    def _list_tags(self, part: Part) -> None:
        layout = part.layout
        if layout.tag is None:
            for column in layout.values:
                self._add(column.name, column.unit, (part, column, _ALL))
            return
        texts, codes = distinct(layout.tag.cells)
        spellings = {key(text): text for text in reversed(texts)}
        numbers = {name: number for number, name in enumerate(spellings)}
        codes = np.array([numbers[key(text)] for text in texts], dtype=np.min_scalar_type(len(numbers)))[codes]
        groups = np.split(np.argsort(codes, kind="stable").astype(np.int32), np.cumsum(np.bincount(codes))[:-1])
        units, unit_codes = distinct(layout.unit.cells) if layout.unit else ([], codes)
        for text, rows in reversed(list(zip(spellings.values(), groups, strict=True))):
            name, unit = split_unit(text)
            if name and key(name) != key(layout.tag.name) and not name.startswith("#"):
                tag = self._add(name, unit, (part, layout.values[0], rows))
                for code in np.unique(unit_codes[rows]) if units else ():
                    tag.add_unit(clean_unit(units[code]), part.grid.place)

    def _add(self, name: str, unit: str | None, place: tuple[Part, Column, Rows]) -> Tag:
        tag = self.tags.setdefault(key(name), Tag(name))
        tag.places.append(place)
        tag.add_unit(unit, place[0].grid.place)
        return tag

    def _read_times(self, parts: list[Part]) -> None:
        """A file of one day cannot tell day from month, but takes the order that the other files agree on."""
        unsettled: dict[Part, UnsettledOrder] = {}
        for part in parts:
            try:
                part.stamps = read_times(part.grid, part.layout.time, self._options, self._findings)
            except UnsettledOrder as error:
                unsettled[part] = error
        orders = {part.stamps.order for part in parts if part.stamps and part.stamps.order}
        for part, question in unsettled.items():
            if len(orders) != 1:
                raise question
            options = replace(self._options, date_order=next(iter(orders)))
            part.stamps = read_times(part.grid, part.layout.time, options, self._findings)
        for order in sorted(orders):
            self._findings.say(f"Dates have the {'day' if order == 'dmy' else 'month'} first.")
        self.clock = self._common_clock({part.grid.place: part.stamps for part in parts if part.stamps})

    def _common_clock(self, stamps: dict[str, Stamps]) -> Clock:
        told = self._options.timezone
        kinds = {_time_kind(one, told): place for place, one in stamps.items()}
        if len(kinds) > 1:
            remedy = "Export them in one way" if "elapsed times" in kinds else "Give --timezone for those without"
            raise InputError(f"{', but '.join(f'{place} has {kind}' for kind, place in kinds.items())}. {remedy}.")
        first = min(stamps.values(), key=lambda one: np.nanmin(one.time_s))
        if first.basis is Basis.ELAPSED:
            return Clock(elapsed=True)
        if "times without a zone" in kinds:
            self._findings.say("The times name no zone, and are taken as UTC. Give --timezone if they are local.")
        return Clock(told or first.zone or ("UTC" if first.basis is Basis.UTC else None))

    def _piece(
        self, tag: Tag, part: Part, column: Column, rows: Rows, is_sparse: bool, is_label: bool
    ) -> tuple[Timeline, Series]:
        line = part.timeline(rows)
        if is_sparse:
            line = line.keep(column.filled()[line.rows])
        values: NDArray[Any]
        if is_label:
            texts, codes = distinct(column.cells)
            values = np.array([from_cell(text) for text in texts], dtype=object)[codes[line.rows]]
        else:
            values = part.numbers(tag.name, column, line)
            tag.add_unit(column.unit, part.grid.place)
        alone = sum(other.kind is Kind.NUMBER for other in part.layout.values) <= 1
        return line, Series(line.time_s, values, self.has_time and (is_sparse or alone))

    def _check_spelling_and_unit(self, tag: Tag) -> None:
        if "\ufffd" in f"{tag.name}{tag.unit}":
            place = tag.places[0][0].grid.place
            raise InputError(f"{place}: the name or unit of {quoted(tag.name)} is not UTF-8 text. {ENCODING_REMEDY}")
        if len(tag.units) > 1:
            where = " and ".join(f"{quoted(unit)} in {place}" for unit, place in tag.units.items())
            raise InputError(f"{quoted(tag.name)} is in {where}. Convert it to one unit.")


def _stacked(parts: list[Part], pieces: list[tuple[Timeline, Series]], is_label: bool) -> Series:
    """Without times, files follow one another in the order of their names."""
    found = {line.grid: series.values for line, series in pieces}
    blank: NDArray[Any] = np.array("", dtype=object) if is_label else np.array(np.nan)
    values = np.concatenate([found.get(part.grid, blank.repeat(len(part.grid.lines))) for part in parts])
    return Series(np.arange(len(values), dtype=np.float64), values, by_event=False)


def _time_kind(stamps: Stamps, told: str | None) -> str:
    if stamps.basis is Basis.ELAPSED:
        return "elapsed times"
    return "times with a zone" if stamps.basis is Basis.UTC or stamps.zone or told else "times without a zone"


def _without_notes_sheets(layouts: list[Layout], findings: Findings) -> list[Layout]:
    """Either every table has times or none has, but for a workbook's sheets of notes."""
    if not any(layout.time for layout in layouts):
        return layouts
    for layout in layouts:
        if not layout.time and layout.grid.workbook is None:
            other = next(layout for layout in layouts if layout.time)
            raise InputError(
                f"{layout.grid.place} has no column of times, but {other.grid.place} has. "
                "Leave it out, or name the column with --time."
            )
        findings.count("Sheets left out for having no times", not layout.time, layout.grid.place)
    return [layout for layout in layouts if layout.time]
