"""The whole configuration file."""

from pathlib import Path

from shaftwatch.config.buses import Bus, check_buses, check_point
from shaftwatch.config.journal import JournalSettings
from shaftwatch.config.loader import Duration, Refusal, Section, load_yaml
from shaftwatch.config.log import LogSettings
from shaftwatch.config.machines import Machine
from shaftwatch.config.outputs import Outputs, check_outputs
from shaftwatch.config.publish import Publish
from shaftwatch.config.state import DEFAULT_STATE_DIR
from shaftwatch.config.updates import Updates


class Config(Section, frozen=True, kw_only=True):
    state_dir: Path = DEFAULT_STATE_DIR
    poll_interval: Duration = Duration(1.0)
    buses: dict[str, Bus]
    machines: dict[str, Machine]
    journal: JournalSettings = JournalSettings()
    log: LogSettings = LogSettings()
    outputs: Outputs | None = None
    updates: Updates | None = None
    publish: Publish | None = None

    def __post_init__(self) -> None:
        if self.poll_interval < 0.05:
            raise Refusal("poll_interval", f"is {self.poll_interval:g} s, but must be at least 50ms. Raise it.")
        if not self.machines:
            raise Refusal("machines", "is empty, so nothing would be watched. Add a machine.")
        for name, machine in self.machines.items():
            for signal, point in machine.points().items():
                check_point(point, self.buses, f"machines.{name}.{signal}")
        check_buses(self.buses)
        if self.outputs:
            check_outputs(self.outputs, self.buses, self.machines)
        if self.publish:
            self.publish.check(self.machines)


def load_config(path: Path) -> Config:
    return load_yaml(path, Config)


def load_with_hash(path: Path) -> tuple[Config, str]:
    """The hash is the start of what `sha256sum` prints for the file."""
    import hashlib  # it loads OpenSSL, which the quick commands do without

    return load_config(path), hashlib.sha256(path.read_bytes()).hexdigest()[:12]
