"""What reading found: sentences for the user, and counts for the report's table."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

_EXAMPLES = 3


def listing(names: Iterable[object], most: int = 40) -> str:
    shown = [quoted(name) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "") or "none"


def places(names: Iterable[str]) -> str:
    first, *rest = dict.fromkeys(names)
    return first + (f" and {rest[0]}" if len(rest) == 1 else f" and {len(rest):,} more" if rest else "")


def quoted(cell: object) -> str:
    """A user's text, short and without control characters."""
    text = str(cell)
    return repr(text if len(text) <= 80 else text[:77] + "...")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@dataclass
class Findings:
    counts: Counter[str] = field(default_factory=Counter)
    folder: str = ""
    """What all the paths start with. Notes leave it out, since they go into a report that is sent on."""
    _sentences: list[str] = field(default_factory=list)
    _examples: dict[str, list[str]] = field(default_factory=dict)

    def say(self, sentence: str) -> None:
        self._sentences.append(sentence)

    def count(self, label: str, count: int, example: str) -> None:
        """Add to one line of the quality table. A thousand files with one flaw still make one sentence."""
        if count:
            self.counts[label] += int(count)
            self._examples.setdefault(label, []).append(example)

    def notes(self, *opening: str) -> list[str]:
        totals = [
            f"{label}: {self.counts[label]:,} ({'; '.join(found[:_EXAMPLES])}{'; ...' * (len(found) > _EXAMPLES)})."
            for label, found in self._examples.items()
        ]
        return [note.replace(self.folder, "") for note in (*opening, *dict.fromkeys(self._sentences), *totals)]
