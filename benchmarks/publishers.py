"""Floods the status page and the Modbus server, and measures the agent's poll timing and memory.

The polls are timed where they arrive, at a simulated device. Slow, silent and greedy clients run in another process.
"""

import argparse
import asyncio
import multiprocessing
import os
import resource
import statistics
import sys
import tempfile
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support import publishing
from support.device import modbus_device, write_config
from support.programs import free_port, running_agent

POLL_S = 0.05
GREEDY = 16  # clients of each kind that ask again as soon as they are answered


async def pester(port: int, opening: bytes, reads: bool, replies: list[int]) -> None:
    """One client. It comes back whenever it is dropped."""
    while True:
        with suppress(OSError):
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            try:
                writer.write(opening)
                if reads:
                    reply = await reader.read(1 << 20)
                    replies[0] += bool(reply)
                else:
                    writer.transport.pause_reading()
                    await asyncio.sleep(2)
            finally:
                writer.transport.abort()


def flood(web: int, dcs: int, clients: int, seconds: float, answered) -> None:
    async def crowd() -> None:
        read, page = publishing.read_request(500, 40), b"GET /page.json HTTP/1.1\r\n\r\n"
        idle = [(web, b""), (web, b"GET / HT"), (web, page), (dcs, b""), (dcs, b"\0\1")] * (clients // 5)
        greedy = [(web, page), (web, b"GET /metrics HTTP/1.1\r\n\r\n"), (dcs, read)] * GREEDY
        work = [pester(*kind, False, replies) for kind in [*idle, *[(dcs, read * 2000)] * GREEDY]]
        work += [pester(*kind, True, replies) for kind in greedy]
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*work), seconds)

    replies, most = [0], resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    os.nice(5)  # real clients use their own processors
    asyncio.run(crowd())
    answered.value = replies[0]


def report(phase: str, polls_s: list[float], pids: list[int]) -> tuple[float, float]:
    errors_ms = sorted(1000 * abs(later - earlier - POLL_S) for earlier, later in pairwise(polls_s))
    missed = round((polls_s[-1] - polls_s[0]) / POLL_S) - len(errors_ms)
    high_ms, memory = errors_ms[int(0.99 * len(errors_ms))], [publishing.memory_mib(pid) for pid in pids]
    timing = f"{statistics.median(errors_ms):>10.2f}{high_ms:>8.2f}{errors_ms[-1]:>8.2f}"
    print(f"{phase:<8}{len(polls_s):>6}{missed:>8}{timing}{memory[0]:>11.1f}{memory[1]:>16.1f}")
    return missed, memory[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="for each phase")
    parser.add_argument("--clients", type=int, default=2000, help="slow and silent ones")
    options = parser.parse_args()
    polls_s: list[float] = []

    def device() -> list[int]:
        polls_s.append(time.monotonic())
        return [0, publishing.QUIET + len(polls_s) % 7]  # one request a poll, since no speed is read

    web, dcs, spawn = free_port(), free_port(), multiprocessing.get_context("spawn")
    answered = spawn.Value("q")
    crowd = spawn.Process(target=flood, args=(web, dcs, options.clients, options.seconds, answered))
    with tempfile.TemporaryDirectory() as folder, modbus_device(device) as bus:
        publish = {"http": {"port": web}, "modbus": {"port": dcs}}
        with running_agent(write_config(Path(folder), bus, {"speed": None}, publish=publish)) as agent:
            publishing.wait_for_port(dcs)
            pids = [agent.process.pid, publishing.publishers_pid(agent)]
            time.sleep(3)
            print(f"{'':<22}{'poll interval error, ms':>26}")
            print("clients  polls  missed    median     p99   worst  agent MiB  publishers MiB")
            polls_s.clear()
            time.sleep(options.seconds)
            _, quiet_mib = report("none", polls_s[:], pids)
            crowd.start()
            polls_s.clear()
            crowd.join()
            missed, flooded_mib = report("flood", polls_s[:], pids)
    print(f"{options.clients} slow or silent clients; {answered.value} requests answered for {3 * GREEDY} greedy ones.")
    print(f"Target: no missed poll and under 1 MiB more. Found: {missed} missed, {flooded_mib - quiet_mib:+.1f} MiB.")


if __name__ == "__main__":
    main()
