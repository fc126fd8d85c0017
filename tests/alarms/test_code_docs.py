import re

from support.programs import ROOT

DOCS = ROOT / "docs"
PAGES = sorted(DOCS.glob("codes/*.md"))


def test_every_code_has_a_meaning_and_an_action_in_the_docs():
    sources = "".join(path.read_text() for path in (ROOT / "agent").rglob("*.py"))
    declared = re.findall(r'\bCode\(\s*"(\w+)"', sources)
    tables = "".join(page.read_text() for page in [DOCS / "alarm-codes.md", *PAGES])
    documented = re.findall(r"^\| `([A-Z_]+)` *\| *[^|\s][^|\n]*\|[^|\n]*\| *[^|\s].*\|$", tables, re.MULTILINE)
    assert "TRIP_LIMIT" in declared
    assert sorted(declared) == sorted(set(declared))
    undocumented, undeclared = sorted({*declared} - {*documented}), sorted({*documented} - {*declared})
    assert not undocumented and not undeclared, f"not in the docs: {undocumented}; not in the code: {undeclared}"


def test_the_index_links_every_page_of_codes():
    index = (DOCS / "alarm-codes.md").read_text()
    assert [page.name for page in PAGES if f"(codes/{page.name})" not in index] == []
