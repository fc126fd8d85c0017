"""What `check` finds out about a site: its models, its sensors and its outputs."""

import asyncio
import shutil
from collections.abc import Mapping
from contextlib import closing

import msgspec

from shaftwatch.config.buses import Point
from shaftwatch.config.machines import Channel
from shaftwatch.config.outputs import Outputs
from shaftwatch.config.site import Config
from shaftwatch.errors import InputError, ShaftwatchError
from shaftwatch.field.access import Direct
from shaftwatch.field.checking import Checker, Finding
from shaftwatch.monitor.assessment import Judge
from shaftwatch.readings import SPEED
from shaftwatch.service.baselines import in_force
from shaftwatch.service.bus_access import reach
from shaftwatch.service.hub import points_on
from shaftwatch.updates.store import active_folder

FEW_POINTS = 16  # up to this many on a bus, every point's surroundings are shown
FAR_RATIO = 2.0  # to a model's normal, either way


class Verdict(msgspec.Struct):
    ok: bool
    message: str


class MachineCheckup(msgspec.Struct):
    model: Verdict
    signals: dict[str, Finding] = {}


class Checkup(msgspec.Struct):
    machines: dict[str, MachineCheckup]
    buses: dict[str, list[str]] = {}
    outputs: dict[str, Verdict] = {}

    @property
    def exit_status(self) -> int:
        if not all(machine.model.ok for machine in self.machines.values()):
            return InputError.exit_status
        unread = any(found.value is None for machine in self.machines.values() for found in machine.signals.values())
        return int(unread or not all(output.ok for output in self.outputs.values()))


def check_site(config: Config, read: bool, around: bool) -> Checkup:
    models = {name: _check_model(config, name) for name in config.machines}
    checkup = Checkup({name: MachineCheckup(verdict) for name, (verdict, _) in models.items()})
    for name, command in (config.outputs or Outputs()).commands.items():
        runs = shutil.which(command.run[0]) is not None
        state = "can be run." if runs else "is missing or cannot be run. Check its path and permissions."
        checkup.outputs[name] = Verdict(runs, f"{command.run[0]} {state}")

    async def check_buses() -> None:
        await asyncio.gather(*(_check_bus(config, bus, around, checkup) for bus in config.buses))

    if read:
        asyncio.run(check_buses())
        for name, machine in checkup.machines.items():
            found, configured = machine.signals, config.machines[name].points()
            machine.signals = {signal: found[signal] for signal in configured if signal in found}
            _compare(models[name][1], machine.signals)
    return checkup


def _check_model(config: Config, name: str) -> tuple[Verdict, Mapping[str, Judge]]:
    try:
        folder = active_folder(config, name)
        if folder is None:
            return Verdict(True, "none, so the fixed limits run alone."), {}
        from shaftwatch.models.model import load_model
        from shaftwatch.updates.parts import Parts

        parts = Parts(load_model(folder), config.machines[name], in_force(config.state_dir, name))
    except (ShaftwatchError, OSError) as error:
        return Verdict(False, str(error)), {}
    if parts.gas_path_misfit:
        return Verdict(False, parts.gas_path_misfit), parts.judges
    judged = [*parts.judges, *(["the gas path"] if parts.diagnoser else [])]
    return Verdict(True, f"{folder} fits, and judges {', '.join(judged) or 'nothing'}."), parts.judges


def _compare(judges: Mapping[str, Judge], found: dict[str, Finding]) -> None:
    """A wrong scale gives a believable number, but seldom the model's normal."""
    for name, judge in judges.items():
        if name not in found or not (value := found[name].value):
            continue
        said = judge.update(0.0, found[SPEED].value, value)
        if said.state == "unseen_speed":
            found[SPEED].doubt = "The model has never seen this speed. If it is a usual one, check scale, or refit."
        elif said.normal and not said.normal[0] / FAR_RATIO <= value <= said.normal[2] * FAR_RATIO:
            doubt = f"The model's normal for this speed is {said.normal[1]:.3g}. If the machine is well, check scale."
            found[name].doubt = found[name].doubt or doubt


async def _check_bus(config: Config, bus: str, around: bool, checkup: Checkup) -> None:
    points = {
        signal: point
        for signal, point in points_on(config, bus).items()
        if not isinstance(point, Channel) or point.in_service
    }
    with closing(reach(config.buses[bus], config.state_dir)) as access:
        checker = Checker(access, around or (isinstance(access, Direct) and len(points) <= FEW_POINTS))
        for (machine, signal), point in points.items():
            checkup.machines[machine].signals[signal] = await checker.check(point)
        for name, coil in (config.outputs or Outputs()).coils.items():
            if coil.bus == bus:
                found = await checker.read(Point(bus=bus, device=coil.device, table="coil", register=coil.coil))
                state = found.cause or f"the coil is {'on' if found.value else 'off'}"
                checkup.outputs[name] = Verdict(found.value is not None, f"{state}.")
        checkup.buses[bus] = access.notes()
