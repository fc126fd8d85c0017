"""The report in a model folder. The vibration fit and the gas-path fit each write their own part of it."""

import re
from pathlib import Path

from shaftwatch.disk import replace_file
from shaftwatch.models import gaspath_format
from shaftwatch.models.gaspath_format import Spec
from shaftwatch.models.manifest import read_json, read_manifest
from shaftwatch_training.report.page import render

REPORT = "report.html"

# Users' text is escaped, so only the templates can write these.
_GAS_PATH = re.compile(r"(?<=<!-- gas path -->).*(?=<!-- end of gas path -->)", re.DOTALL)
_SPAN = re.compile(r'<meta name="fitted" content="(-?[\d.]+) (-?[\d.]+)">')


def read_report(folder: Path) -> str | None:
    """None if the folder has no report that `fit` wrote."""
    path = folder / REPORT
    html = path.read_text("utf-8", "replace") if path.is_file() else ""
    return html if _GAS_PATH.search(html) else None


def read_span_s(folder: Path) -> tuple[float, float] | None:
    """The first and last time that the model was fitted on. The model is the same whatever its history's clock."""
    found = _SPAN.search(read_report(folder) or "")
    return (float(found[1]), float(found[2])) if found else None


def write_report(folder: Path, html: str) -> None:
    replace_file(folder / REPORT, with_gas_path(html, folder).encode(errors="replace"))


def remove_report(folder: Path) -> None:
    """An old verdict must not pass for a new model's."""
    if read_report(folder):
        (folder / REPORT).unlink()


def add_gas_path(folder: Path, title: str | None = None) -> None:
    """Bring the report into line with the folder's gas-path part."""
    write_report(folder, read_report(folder) or render("page.html", title=title or folder.resolve().name))


def with_gas_path(html: str, folder: Path) -> str:
    parts = [part for part in read_manifest(folder).parts if part.kind == gaspath_format.KIND]
    names = [part.files[mode] for part in parts for mode in ("steady", "transient") if mode in part.files]
    specs = [read_json(folder / name, Spec) for name in names]
    return _GAS_PATH.sub(lambda _: render("gas_path.html", specs=specs) if specs else "", html)
