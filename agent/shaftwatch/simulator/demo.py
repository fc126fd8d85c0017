"""The real agent, watching the simulated turbine over Modbus with time sped up."""

import asyncio
import tempfile
from collections.abc import Callable
from pathlib import Path

import yaml

import shaftwatch
from shaftwatch.config.site import Config, load_config
from shaftwatch.durations import format_duration
from shaftwatch.errors import ShaftwatchError
from shaftwatch.events import Event
from shaftwatch.levels import Level
from shaftwatch.monitor import codes
from shaftwatch.service.agent import run_agent
from shaftwatch.service.clock import Clock
from shaftwatch.service.hub import Hub
from shaftwatch.service.logs import log_line
from shaftwatch.simulator.playback import GAS_PATH, MACHINE, registers_at
from shaftwatch.simulator.server import serve
from shaftwatch.simulator.turbine import DAY_S, HOUR_S, Run, simulate

NAME = "GT-1"
DURATION_S, FAULT_S, PERIOD_S = 5.5 * DAY_S, 4 * DAY_S, 300.0
SHOWN_EVERY_S = 6 * HOUR_S
LEADS = {codes.VIBRATION_CHANGE.name: "advisory", codes.SHUTDOWN_WARNING.name: "shutdown warning"}

Show = Callable[[str, Level], None]


def demo_model() -> Path:
    """A wheel carries it inside the package; a checkout has it at the top."""
    package = Path(shaftwatch.__file__).parent
    carried = package / "exported_models" / "demo"
    return carried if carried.exists() else package.parents[1] / "exported_models" / "demo"


class Demo:
    def __init__(self, scenario: str, seed: int, seconds: float, show: Show) -> None:
        self._run: Run = simulate(scenario, DURATION_S, PERIOD_S, seed, FAULT_S)
        self._clock, self._show = Clock(DURATION_S / seconds), show
        self._began_s: float | None = None  # the turbine's time stands still until the model has loaded
        self.raised_s: dict[str, float] = {}  # when each alarm first came

    def leads_s(self) -> dict[str, float]:
        """How long before the trip limit each notice came."""
        trip_s = self.raised_s.get(codes.TRIP_LIMIT.name, 0.0)
        return {
            name: trip_s - self.raised_s[code]
            for code, name in LEADS.items()
            if self.raised_s.get(code, trip_s) < trip_s
        }

    async def play(self, web_port: int | None, afterwards: Callable[[], None]) -> None:
        """With a web port, the agent and its page stay up at the end."""
        with tempfile.TemporaryDirectory(prefix="shaftwatch-") as folder:
            async with serve(lambda: registers_at(self._run, self._now_s()), ("127.0.0.1", 0)) as port:
                hub = Hub(self._config(Path(folder), port, web_port), self._clock)
                hub.listeners.append(self._on_event)
                agent = asyncio.create_task(run_agent(hub))
                try:
                    await self._narrate(hub, agent)
                    afterwards()
                    if web_port:
                        await agent
                finally:
                    agent.cancel()
                    await asyncio.wait([agent])

    def _now_s(self) -> float:
        return 0.0 if self._began_s is None else self._clock.now_s() - self._began_s

    def _config(self, folder: Path, port: int | None, web_port: int | None) -> Config:
        settings = {
            "state_dir": "state",
            "poll_interval": "5min",
            "buses": {"turbine": {"protocol": "tcp", "host": "127.0.0.1", "port": port, "timeout": "3s"}},
            "machines": {NAME: {**MACHINE, "gas_path": GAS_PATH, "model": str(demo_model())}},
            **({"publish": {"http": {"port": web_port}}} if web_port else {}),
        }
        (folder / "config.yaml").write_text(yaml.safe_dump(settings), encoding="utf-8")
        return load_config(folder / "config.yaml")

    async def _narrate(self, hub: Hub, agent: asyncio.Task[None]) -> None:
        while hub.models[NAME].state != "running":
            if agent.done():
                await agent  # raises what stopped it
            if hub.models[NAME].state == "failed":
                raise ShaftwatchError("The demo's model does not load. Rebuild it with `make model`.")
            await asyncio.sleep(0.02)
        self._began_s = self._clock.now_s()
        end_s = min(DURATION_S, (self._run.trip_s or DURATION_S) + 3 * HOUR_S)
        while self._now_s() < end_s:
            await asyncio.sleep(min(SHOWN_EVERY_S, end_s - self._now_s()) / self._clock.speedup)
            machine = hub.monitors[NAME].status()
            (channel,) = machine.channels.values()
            if machine.speed is not None and channel.value is not None:
                bar = "#" * round(20 * min(channel.value / channel.trip, 1.0))
                readings = f"{machine.speed:6.0f} rpm  {channel.value:.3f} mm  [{bar:<20}]"
                self._show(f"{self._time()}  {readings}  {machine.level}", machine.level)

    def _on_event(self, event: Event) -> None:
        if event.state == "raised":
            self.raised_s.setdefault(event.code, self._now_s())
            self._show(f"{self._time()}  {log_line(event)}", event.level)

    def _time(self) -> str:
        days, rest_s = divmod(self._now_s(), DAY_S)
        return f"day {days + 1:.0f} {rest_s // HOUR_S:02.0f}:{rest_s % HOUR_S // 60:02.0f}"


def conclusion(demo: Demo) -> str:
    if codes.TRIP_LIMIT.name not in demo.raised_s:
        return "The simulated turbine did not trip."
    leads = [
        f"the {name} came {format_duration(lead_s)}" for name, lead_s in demo.leads_s().items() if lead_s >= HOUR_S
    ]
    if not leads:
        return "The simulated turbine tripped too suddenly for any warning."
    return f"Lead on the simulated turbine: {' and '.join(leads)} before the trip limit was passed."
