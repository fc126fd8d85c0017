"""What a run remembers for the next one."""

from pathlib import Path

import msgspec

from shaftwatch.disk import replace_file
from shaftwatch.errors import InputError
from shaftwatch.models.manifest import to_json
from shaftwatch_training.fleet.settings import STATE
from shaftwatch_training.report.verdict import Verdict

FORMAT = 1


class Memory(msgspec.Struct):
    """Of one machine."""

    history: str = ""  # the digests of what its model was fitted from
    settings: str = ""
    forecasters: str = ""  # and of the result, which teaching and a gas-path fit leave alone
    normal_settings: str = ""  # those that its normal was first learnt under
    verdict: Verdict | None = None
    sequence: int | None = None  # the last one signed


class _Version(msgspec.Struct):
    format: int


class State(_Version):
    machines: dict[str, Memory]


def read_state(out: Path) -> State:
    path = out / STATE
    if not path.exists():
        return State(FORMAT, {})
    try:
        if (found := msgspec.json.decode(path.read_bytes(), type=_Version).format) != FORMAT:
            raise InputError(f"{path} has format {found}, but this release reads {FORMAT}. Upgrade shaftwatch.")
        return msgspec.json.decode(path.read_bytes(), type=State)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is damaged: {error}. Move it away, and every machine will be fitted again.") from None


def write_state(out: Path, state: State) -> None:
    replace_file(out / STATE, to_json(state))
