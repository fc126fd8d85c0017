"""The state folder alone, for the commands that need nothing else of the configuration."""

from pathlib import Path
from typing import Any

from shaftwatch.config.loader import Section, load_yaml
from shaftwatch.errors import InputError

DEFAULT_STATE_DIR = Path("/var/lib/shaftwatch")
DEFAULT_CONFIG_DIR = Path("/etc/shaftwatch")


class _StateOnly(Section, frozen=True, kw_only=True):
    state_dir: Path | None = None

    @classmethod
    def expand(cls, given: dict[str, Any], folder: Path) -> dict[str, Any]:
        return {key: value for key, value in given.items() if key == "state_dir"}


def load_state_dir(path: Path) -> Path:
    """A mistake in another key must not hide an agent that runs on the last good configuration."""
    state_dir = load_yaml(path, _StateOnly).state_dir
    if state_dir is not None and state_dir.exists():
        return state_dir

    from shaftwatch.config.site import load_config  # the mistake may be in this very key, or in the choice of file

    try:
        return load_config(path).state_dir
    except InputError:
        if state_dir is None and DEFAULT_STATE_DIR.exists() and path.resolve().parent == DEFAULT_CONFIG_DIR:
            return DEFAULT_STATE_DIR
        raise
