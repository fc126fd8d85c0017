"""Signed model updates."""

from pathlib import Path
from urllib.parse import urlsplit

from shaftwatch.config.loader import Duration, Refusal, Section

PROBATION_S = 86400.0


class Updates(Section, frozen=True, kw_only=True):
    trusted_keys: list[Path]
    url: str | None = None
    ca_file: Path | None = None
    probation: Duration = Duration(PROBATION_S)

    def __post_init__(self) -> None:
        if not self.trusted_keys:
            raise Refusal("trusted_keys", "is empty, so every update would be refused. Name a signing.pub.")
        if self.url is not None and not _is_https_file(self.url):
            raise Refusal(  # without the value, which may hold a secret
                "url",
                "must be a file's https address, in ASCII, with no spaces and no user name. "
                "Write it like https://models.example.com/{machine}.swm",
            )


def _is_https_file(url: str) -> bool:
    try:
        parts = urlsplit(url)
        reachable = parts.scheme == "https" and bool(parts.hostname) and parts.port != 0 and parts.username is None
    except ValueError:
        return False
    return reachable and bool(parts.path.rpartition("/")[2]) and all("!" <= letter <= "~" for letter in url)
