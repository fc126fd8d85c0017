"""Gets a model ready to judge, off the loop."""

import asyncio
import importlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from shaftwatch.errors import ShaftwatchError
from shaftwatch.models.manifest import ModelError
from shaftwatch.service.hub import Hub

if TYPE_CHECKING:
    from shaftwatch.models.model import Model
    from shaftwatch.updates.parts import Parts

PATIENCE_S = 300.0


class ModelFault(Exception):
    """The model is to blame, and not the configuration or the journal."""


async def import_libraries() -> None:
    """numpy and onnxruntime. A gateway that has no use for a model never pays for them."""
    for module in ("shaftwatch.service.baselines", "shaftwatch.updates.parts"):
        await asyncio.to_thread(importlib.import_module, module)


class Loader:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._loaded: WeakValueDictionary[Path, Model] = WeakValueDictionary()  # machines share a folder's model

    async def prepare(self, machine: str, folder: Path, call: Callable[..., Any]) -> "tuple[Model, Parts, float]":
        """The model, its parts for this machine, and the seconds of history that they have caught up with."""
        await import_libraries()
        model = await _in_thread(call, self._load, folder)
        parts = await _in_thread(call, self._pair, model, machine)
        rows = []
        with suppress(ShaftwatchError):  # a failing journal has an alarm of its own
            rows = await self._hub.journal.history(machine, parts.memory_s, parts.step_s)
        now_s = self._hub.clock.now_s()
        risen = {name for name, channel in self._hub.monitors[machine].channels.items() if channel.has_risen}
        given = await _in_thread(call, parts.recall, rows, now_s, risen)
        spans_s = [now_s - readings[0].time_s for readings in given.values() if readings]
        return model, parts, max(spans_s, default=rows[0].age_s if rows and not given else 0.0)

    def _load(self, folder: Path) -> "Model":
        from shaftwatch.models.model import load_model

        try:
            model = self._loaded[folder.resolve()] = self._loaded.get(folder.resolve()) or load_model(folder)
        except ModelError as error:
            raise ModelFault(str(error)) from error
        return model

    def _pair(self, model: "Model", machine: str) -> "Parts":
        from shaftwatch.service.baselines import in_force
        from shaftwatch.updates.parts import Parts

        config = self._hub.config
        return Parts(model, config.machines[machine], in_force(config.state_dir, machine))


async def _in_thread(*call: Any) -> Any:
    try:
        return await asyncio.wait_for(asyncio.to_thread(*call), PATIENCE_S)
    except TimeoutError as error:
        raise ModelFault("It stalled as it was loaded.") from error
    except (ModelFault, ShaftwatchError, OSError):
        raise
    except Exception as error:  # whatever a model raises, the fixed limits and the other machines go on
        raise ModelFault(f"It raised {error!r} as it was loaded.") from error
