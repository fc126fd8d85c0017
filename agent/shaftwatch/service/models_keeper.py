"""One machine's model in the running agent: the switch, probation and rollback."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from shaftwatch.durations import format_duration
from shaftwatch.errors import ShaftwatchError
from shaftwatch.levels import Level
from shaftwatch.monitor.assessment import Assessment
from shaftwatch.monitor.diagnosis import Diagnosis, State
from shaftwatch.service.hub import Hub
from shaftwatch.service.models_guard import Guard, Guarded, labelled_caller
from shaftwatch.service.models_loader import Loader, ModelFault
from shaftwatch.snapshot import ModelStatus
from shaftwatch.updates import codes
from shaftwatch.updates.store import Contact, Installed, Store, successor

if TYPE_CHECKING:
    from shaftwatch.models.model import Model


@dataclass
class Shared:
    """What every machine's keeper has in common."""

    probation_s: float
    last_crash: str  # the traceback that the last run died with
    on_fault: Callable[[], None]
    loader: Loader


class Stored(NamedTuple):
    kept: list[Installed]
    contact: Contact
    error: str = ""


class Running(NamedTuple):
    folder: Path
    signed: Installed | None
    model: "Model"  # held, so that other machines share it
    vibration: Guard
    gas_path: Guard


class Keeper:
    def __init__(self, hub: Hub, name: str, shared: Shared) -> None:
        self.name, self._hub, self._shared = name, hub, shared
        self._monitor, self._store = hub.monitors[name], Store(hub.config.state_dir, name)
        self._running: Running | None = None
        self._tried: Path | str | None = "nothing yet"  # a folder is tried once, and again after a reload
        self._barred: set[int] = set()  # rolled back, even if the disk would not record it
        self._failure = ""
        self._failed_key = f"model_failed/{name}"  # so that a restart or reload that cures it can say so
        self._served_s, self._looked_s = 0.0, hub.clock.now_s()

    def read(self) -> Stored:
        """Runs in a thread."""
        contact = Contact()
        with suppress(ShaftwatchError, OSError):
            contact = self._store.contact()
        try:
            return Stored(self._store.ledger().kept, contact)
        except (ShaftwatchError, OSError) as error:
            return Stored([], contact, str(error))

    def expect(self, stored: Stored) -> None:
        """Show that a model is coming, since its turn to load may be a while off."""
        folder, signed = self._wanted(stored)
        if folder and self._hub.models[self.name].state == "none":
            self._hub.models[self.name] = ModelStatus("loading", signed.sequence if signed else None)

    async def follow(self, stored: Stored, rebuild: bool) -> None:
        if rebuild:
            self._tried = "nothing yet"
        if self._running:
            await self._answer_faults(stored, self._running)
        if stored.error:
            self._fail(stored.error)
        else:
            while (wanted := self._wanted(stored))[0] != self._tried:
                await self._switch(stored, *wanted)
            await self._serve_probation(stored)
        self._show(stored)

    async def _answer_faults(self, stored: Stored, running: Running) -> None:
        dropped = self._hub.models[self.name].state == "failed"  # by the hub, when the monitor itself raised
        fault = running.vibration.fault or ("The monitor could not use its answers." if dropped else "")
        signed = self._signed(stored)
        if fault or (running.gas_path.fault and signed and signed.probation):
            self._detach()
            await self._blame(stored, running.folder, fault or running.gas_path.fault)
        elif running.gas_path.fault:
            self._fail(f"The gas-path part failed. {running.gas_path.fault}")

    def _wanted(self, stored: Stored) -> tuple[Path | None, Installed | None]:
        for signed in reversed(stored.kept):
            if signed.sequence not in self._barred:
                return self._store.folder(signed.sequence), signed
        return self._monitor.settings.model, None

    async def _switch(self, stored: Stored, folder: Path | None, signed: Installed | None) -> None:
        self._tried = folder
        if folder is None:
            self._detach()
            self._recover()
            self._hub.emit(
                codes.NO_MODEL.event("noted", "There is no model, so the fixed limits run alone.", self.name)
            )
            return
        try:
            await self._attach(folder, signed)
        except (ModelFault, ShaftwatchError, OSError) as error:
            if not (self._running and self._may_stay(stored, self._running, folder)):
                self._detach()
            if isinstance(error, ModelFault):
                await self._blame(stored, folder, str(error))
            else:
                self._fail(f"{_title(folder, signed)} cannot be used. {error}")

    def _may_stay(self, stored: Stored, running: Running, wanted: Path) -> bool:
        """A model goes on judging if its successor cannot, unless it has been rolled back itself."""
        if running.signed:
            return running.signed.sequence in [model.sequence for model in stored.kept]
        return running.folder != wanted

    async def _attach(self, folder: Path, signed: Installed | None) -> None:
        hub, call = self._hub, labelled_caller(self.name, folder)
        if call.__name__ in self._shared.last_crash:
            raise ModelFault("It crashed or hung the agent, which had to be restarted.")
        model, parts, history_s = await self._shared.loader.prepare(self.name, folder, call)
        vibration, gas_path = Guard(call, self._shared.on_fault), Guard(call, self._shared.on_fault)
        judges = {key: Guarded(judge, vibration, Assessment(state="no_data")) for key, judge in parts.judges.items()}
        diagnoser = parts.diagnoser and Guarded(parts.diagnoser, gas_path, Diagnosis(state=State.NO_READING))
        self._monitor.attach(judges, diagnoser)
        if not (self._running and self._running.folder == folder):
            self._served_s, self._looked_s = 0.0, hub.clock.now_s()
        self._running = Running(folder, signed, model, vibration, gas_path)
        if parts.gas_path_misfit:
            self._fail(f"The gas-path part cannot be used. {parts.gas_path_misfit}")
        else:
            self._recover()
        past = f"Its state is rebuilt from {format_duration(history_s)} of" if history_s else "It has no"
        hub.emit(codes.MODEL_LOADED.event("noted", f"{_title(folder, signed)} is judging. {past} history.", self.name))

    def _detach(self) -> None:
        self._monitor.attach({})
        self._running = None

    async def _blame(self, stored: Stored, folder: Path, cause: str) -> None:
        signed = next((model for model in stored.kept if self._store.folder(model.sequence) == folder), None)
        if not (signed and signed.probation):
            self._fail(f"{_title(folder, signed)} failed. {cause}")
            return
        self._barred.add(signed.sequence)
        with suppress(ShaftwatchError, OSError):
            await asyncio.to_thread(self._store.fail, signed.sequence, cause)
        configured, before = self._wanted(stored)
        fact = f"Model {signed.sequence} failed on probation. {cause} {successor(before, configured)}"
        self._hub.emit(codes.MODEL_ROLLED_BACK.event("noted", fact, self.name))

    async def _serve_probation(self, stored: Stored) -> None:
        """Only time on a running machine counts. Alarms count neither for nor against."""
        now_s = self._hub.clock.now_s()
        if self._monitor.level not in (Level.STOPPED, Level.UNKNOWN):
            self._served_s += now_s - self._looked_s
        self._looked_s = now_s
        signed = self._signed(stored)
        if signed and signed.probation and self._running and self._served_s >= self._shared.probation_s:
            with suppress(ShaftwatchError, OSError):  # tried again at the next look
                await asyncio.to_thread(self._store.end_probation, signed.sequence)
                stored.kept[stored.kept.index(signed)] = replace(signed, probation=False)
                fact = f"Model {signed.sequence} has run for {format_duration(self._served_s)}: its probation is over."
                self._hub.emit(codes.MODEL_PROVEN.event("noted", fact, self.name))

    def _signed(self, stored: Stored) -> Installed | None:
        """The ledger's present entry for the model that is running, or that should be."""
        if self._running is None:
            return self._wanted(stored)[1]
        signed = self._running.signed
        return next((model for model in stored.kept if signed and model.sequence == signed.sequence), signed)

    def _fail(self, fact: str) -> None:
        fact += " A model still judges the vibration." if self._running else " The fixed limits run alone."
        if fact != self._failure:
            self._hub.journal.save(self._failed_key, True)
            self._hub.emit(codes.MODEL_FAILED.event("raised", fact, self.name))
        self._failure = fact

    def _recover(self) -> None:
        if self._hub.journal.load(self._failed_key, bool):
            self._hub.journal.save(self._failed_key, None)
            self._hub.emit(codes.MODEL_FAILED.event("cleared", "The model's fault is over.", self.name))
        self._failure = ""

    def _show(self, stored: Stored) -> None:
        signed = self._signed(stored)
        self._hub.models[self.name] = ModelStatus(
            state="running" if self._running else "failed" if self._failure else "none",
            sequence=signed.sequence if signed else None,
            age_s=max(time.time() - signed.signed_at, 0.0) if signed else None,
            probation=bool(signed and signed.probation),
            last_contact=stored.contact.time,
            problem=self._failure or stored.contact.problem,
        )


def _title(folder: Path, signed: Installed | None) -> str:
    return f"Model {signed.sequence}" if signed else f"The model in {folder}"
