"""Loads each machine's model beside the polling, which never waits for it."""

import asyncio
from pathlib import Path

from shaftwatch.config.machines import Machine
from shaftwatch.errors import InputError
from shaftwatch.events import Code
from shaftwatch.levels import Level
from shaftwatch.monitor.assessment import Judge
from shaftwatch.monitor.diagnosis import Diagnoser
from shaftwatch.service.hub import Hub
from shaftwatch.snapshot import ModelStatus

MODEL_LOADED = Code("MODEL_LOADED", Level.NORMAL)
NO_MODEL = Code("NO_MODEL", Level.NORMAL, "Record some history, then fit a model for earlier warnings.")
MODEL_FAILED = Code("MODEL_FAILED", Level.ADVISORY)


async def run(hub: Hub) -> None:
    for name, machine in hub.config.machines.items():
        if machine.model is None:
            hub.emit(NO_MODEL.event("noted", "No model is configured, so the fixed limits run alone.", name))
            continue
        hub.models[name] = ModelStatus("loading")
        try:
            hub.monitors[name].attach(*await asyncio.to_thread(_load, machine.model, machine))
        except InputError as error:
            hub.models[name] = ModelStatus("failed")
            hub.emit(MODEL_FAILED.event("raised", f"The fixed limits run alone. {error}", name))
        else:
            hub.models[name] = ModelStatus("running")
            hub.emit(MODEL_LOADED.event("noted", f"Judging with the model in {machine.model}.", name))


def _load(folder: Path, machine: Machine) -> tuple[dict[str, Judge], Diagnoser | None]:
    from shaftwatch.models.model import load_model
    from shaftwatch.monitor.pairing import make_judges

    model = load_model(folder)
    return make_judges(model, machine), None
