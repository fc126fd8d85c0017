"""Every column of some history files, on one time axis if they have one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shaftwatch.errors import InputError
from shaftwatch_training.history.align import align
from shaftwatch_training.history.catalog import Catalog, Tag
from shaftwatch_training.history.cells import Floats, Kind
from shaftwatch_training.history.clock import Clock
from shaftwatch_training.history.findings import Findings, counted, listing, quoted
from shaftwatch_training.history.names import key, split_unit
from shaftwatch_training.history.options import DEFAULTS, ReadOptions
from shaftwatch_training.history.sources import Sources


@dataclass(frozen=True)
class Table:
    time_s: Floats | None
    """Unix seconds, strictly increasing. None if the files have no times."""
    columns: dict[str, Floats]
    """NaN where there is no good reading. Names have their unit taken off."""
    labels: dict[str, NDArray[np.object_]]
    """The columns of text."""
    units: dict[str, str | None]
    clock: Clock
    notes: list[str]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def find(self, name: str) -> str | None:
        """The column or label of this name, in any letter case and with or without its unit."""
        names = {key(have): have for have in [*self.labels, *self.columns]}
        return names.get(key(name)) or names.get(key(split_unit(name)[0]))

    def column(self, name: str) -> Floats:
        found = self.find(name)
        if found is None or found not in self.columns:
            raise InputError(f"There is no column of numbers named {quoted(name)}. Found: {listing(self.columns)}.")
        return self.columns[found]


def is_dead(values: Floats) -> bool:
    """Whether a sensor gave no reading at all, or the same one throughout."""
    return not np.fmin.reduce(values) < np.fmax.reduce(values)


def read_table(sources: Sources, options: ReadOptions = DEFAULTS) -> Table:
    """Read every column. Raises `InputError` for what cannot be read, or could be read in two ways."""
    findings = Findings()
    catalog = Catalog(sources, options, findings)
    numeric = [tag for tag in catalog.tags.values() if tag.kind is not Kind.TEXT]
    if not any(tag.kind is Kind.NUMBER for tag in numeric):
        names = listing(tag.name for tag in catalog.tags.values())
        raise InputError(f"{catalog.place} has no column of numbers. Found: {names}.")
    labels = [tag for tag in catalog.tags.values() if tag.kind is Kind.TEXT]
    return load_table(catalog, numeric, numeric, labels, options, findings)


def load_table(
    catalog: Catalog, tags: list[Tag], leading: list[Tag], labels: list[Tag], options: ReadOptions, findings: Findings
) -> Table:
    """Read some tags, with rows at the moments of the `leading` ones."""
    series = catalog.load(tags, labels)
    time_s, values = align(series, [tag.name for tag in leading], options.hold, findings)
    if not len(time_s):
        raise InputError(f"{catalog.place} has no samples of {listing(tag.name for tag in tags)}. Export it again.")
    findings.counts["Rows used"] = len(time_s)
    span = f", from {catalog.clock.show(time_s[0])} to {catalog.clock.show(time_s[-1])}" if catalog.has_time else ""
    return Table(
        time_s=time_s if catalog.has_time else None,
        columns={tag.name: values[tag.name] for tag in tags},
        labels={tag.name: values[tag.name] for tag in labels},
        units={tag.name: tag.unit for tag in tags},
        clock=catalog.clock,
        notes=findings.notes(f"Read {counted(len(time_s), 'row')} of {catalog.place}{span}."),
    )
