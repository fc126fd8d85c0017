"""Looks at the update server for each machine, with what is remembered between looks."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress

from msgspec.structs import replace

from shaftwatch.config.site import Config
from shaftwatch.errors import ShaftwatchError
from shaftwatch.events import Code
from shaftwatch.levels import RANK, Level
from shaftwatch.service.client import AgentDown, ask
from shaftwatch.updates import codes, signed
from shaftwatch.updates.download import Source
from shaftwatch.updates.install import Installer, Outcome
from shaftwatch.updates.signed import Damaged, Refused
from shaftwatch.updates.store import Contact

MOST_SKIPS = 7  # with the timer's 15 minutes, the longest wait is about two hours
RETRY_REFUSED_S = 86400.0  # the cause may be the gateway's own: its keys, channels or history


def poll(config: Config, sources: Mapping[str, Source], trusted: list[bytes], scheduled: bool) -> Iterator[Outcome]:
    """A scheduled look backs off after failures. One by hand always tries."""
    for machine, source in sources.items():
        installer = Installer(config, machine)
        try:
            with installer.store.polling():
                look = _Look(installer, source, scheduled)
                outcome = look.run(trusted)
                installer.store.save_contact(look.contact)
        except (ShaftwatchError, OSError) as error:  # one machine's damaged store holds up no other
            outcome = Outcome(machine, "interrupted", None, str(error))
        yield outcome
    with suppress(ShaftwatchError):
        ask(config.state_dir, "models")  # so that `status` shows this contact at once


class _Look:
    def __init__(self, installer: Installer, source: Source, scheduled: bool) -> None:
        self._installer, self._store, self._source, self._scheduled = installer, installer.store, source, scheduled
        self.contact = self._before = self._store.contact()
        self._start = b""

    def run(self, trusted: list[bytes]) -> Outcome:
        if self._scheduled and self.contact.skips:
            self.contact = replace(self.contact, skips=self.contact.skips - 1)
            return self._installer.outcome("skipped", f"Backing off. {self.contact.problem}")
        try:
            return self._update(trusted)
        except Refused as error:
            self._store.download.unlink(missing_ok=True)
            if isinstance(error, Damaged):
                self._back_off()
            else:
                self.contact = replace(self.contact, refused=self._start, refused_at=time.time())
            return self._problem("refused", codes.UPDATE_REFUSED, f"{self._source.name} is refused. {error}")
        except (ShaftwatchError, OSError) as error:
            self._back_off()
            return self._problem("interrupted", codes.UPDATE_INTERRUPTED, str(error))

    def _update(self, trusted: list[bytes]) -> Outcome:
        installer, before = self._installer, self._before
        self._start = self._source.header()
        self.contact = Contact(time=time.time())
        if self._scheduled and self._start == before.refused and abs(time.time() - before.refused_at) < RETRY_REFUSED_S:
            self.contact = replace(before, time=time.time(), failures=0)
            return installer.outcome("skipped", "The server still offers the file that was refused.")
        active = self._store.ledger().active
        if active and self._start.endswith(active.signature):  # even if its key has been retired since
            self._store.download.unlink(missing_ok=True)
            return installer.outcome("current", f"Model {active.sequence} is up to date.")
        header = signed.read_header(self._start, trusted)
        release = signed.unpack(self._download(header.size), trusted)
        with self._store.updating():
            return self._install(release, header)

    def _install(self, release: signed.Release, header: signed.Header) -> Outcome:
        installer = self._installer
        installer.admit(release)
        model = None if self._warning_stands() else installer.prove(release, header)
        if model is None or self._warning_stands():
            fact = f"Model {release.sequence} waits until the machine's warning has cleared."
            return self._problem("waiting", codes.UPDATE_WAITING, fact)
        self._store.save_contact(self.contact)  # so that the agent shows it with the new model
        outcome = installer.switch(model, self._source.name)
        self._store.download.unlink()
        return outcome

    def _download(self, size: int) -> bytes:
        path = self._store.download
        if self._source.fetch(self._start, size, path):
            self._installer.note(codes.UPDATE_DOWNLOADED, f"Fetched {self._source.name}, {size:,} bytes.")
        return path.read_bytes()

    def _warning_stands(self) -> bool:
        """A shelved or acknowledged warning counts too."""
        try:
            machine = ask(self._installer.config.state_dir, "status")["machines"].get(self._installer.machine)
        except AgentDown:
            return False
        levels = [alarm["level"] for alarm in machine["alarms"] if alarm["active"]] if machine else []
        return any(RANK[Level(level)] >= RANK[Level.WARNING] for level in levels)

    def _back_off(self) -> None:
        failures = self._before.failures + 1
        self.contact = replace(self.contact, failures=failures, skips=min(2 ** min(failures - 1, 8) - 1, MOST_SKIPS))

    def _problem(self, result: str, code: Code, fact: str) -> Outcome:
        if fact != self._before.problem:  # a link that is down for a month makes one event
            self._installer.note(code, fact)
        self.contact = replace(self.contact, problem=fact)
        return self._installer.outcome(result, fact)
