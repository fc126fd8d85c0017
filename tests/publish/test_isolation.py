"""Nothing that happens to a publisher, or that its clients do, reaches the monitoring."""

import os
import signal
import socket
from contextlib import ExitStack, suppress
from pathlib import Path

from shaftwatch.publish.listener import MAX_CLIENTS
from support import publishing as make
from support.programs import free_port, wait_until


def descriptors(pid):
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))


def has_ended(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    return True


def test_a_crowd_of_slow_and_silent_clients_is_bounded_and_locks_nobody_out(tmp_path):
    web, dcs, device = free_port(), free_port(), [14000, make.QUIET]
    publish = {"http": {"port": web}, "modbus": {"port": dcs}}
    with make.publishing_agent(tmp_path, device, publish) as agent, ExitStack() as crowd:
        make.wait_for_port(web)
        make.wait_for_port(dcs)
        poller, pids = (
            crowd.enter_context(make.connect(dcs)),
            (agent.process.pid, publishers_pid := make.publishers_pid(agent)),
        )
        wait_until(lambda: make.read_registers(poller, 501, 1) == (2,))
        before = [(descriptors(pid), make.memory_mib(pid)) for pid in pids]

        deaf = [(dcs, make.read_request(500, 40) * 500), (web, b"GET /page.css HTTP/1.1\r\n\r\n")] * 70
        for port, opening in deaf + [(dcs, b""), (dcs, b"\0\1\0"), (web, b""), (web, b"GET / HT")] * 100:
            crowd.enter_context(make.connect(port)).sendall(opening)
            make.read_registers(poller, 500, 1)
        device[1] = make.ABOVE_TRIP

        wait_until(lambda: make.read_registers(poller, 501, 1) == (6,))
        assert make.read_registers(crowd.enter_context(make.connect(dcs)), 501, 1) == (6,)
        assert make.get(web, "/")[0] == 200
        assert descriptors(publishers_pid) <= before[1][0] + 2 * MAX_CLIENTS + 5
        assert descriptors(agent.process.pid) <= before[0][0] + 5
        assert make.memory_mib(publishers_pid) < before[1][1] + 10
        assert make.memory_mib(agent.process.pid) < before[0][1] + 3
        assert "Traceback" not in agent.log()


def test_alarms_go_on_while_the_publishers_hang_and_they_return_after_a_crash(tmp_path):
    port, device = free_port(), [14000, make.QUIET]
    with make.publishing_agent(tmp_path, device, {"http": {"port": port}}) as agent:
        make.wait_for_port(port)
        first = make.publishers_pid(agent)
        os.kill(first, signal.SIGSTOP)
        device[1] = make.ABOVE_TRIP
        agent.wait_for_log("TRIP_LIMIT")

        os.kill(first, signal.SIGKILL)
        agent.wait_for_log("The publishers' process has ended")
        make.wait_for_port(port)
        assert make.get_json(port)["machines"]["GT-1"]["level"] == "danger"

        second = make.publishers_pid(agent)
        agent.process.kill()
        wait_until(lambda: has_ended(second))


def test_a_busy_port_and_a_missing_extra_are_events_and_the_rest_runs(tmp_path):
    (tmp_path / "paho.py").write_text("")  # hides the real package
    bare = {**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])}
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        web, dcs = free_port(), squatter.getsockname()[1]
        publish = {"http": {"port": web}, "modbus": {"port": dcs}, "mqtt": {"port": free_port()}}
        with make.publishing_agent(tmp_path, [14000, make.ABOVE_TRIP], publish, env=bare) as agent:
            for text in ("TRIP_LIMIT", "[mqtt] extra", f"port {dcs}: Address already in use"):
                agent.wait_for_log(text)
            make.wait_for_port(web)
            assert [make.get(web, path)[0] for path in ("/", "/metrics")] == [200, 200]

            squatter.close()
            agent.wait_for_log("PUBLISHER_DOWN cleared")


def test_a_reload_moves_the_page_and_turning_it_off_leaves_no_process(tmp_path):
    old, new = free_port(), free_port()
    with make.publishing_agent(tmp_path, [14000, make.QUIET], {"http": {"port": old}}) as agent:
        make.wait_for_port(old)
        agent.config.write_text(agent.config.read_text().replace(f"port: {old}", f"port: {new}"))
        agent.process.send_signal(signal.SIGHUP)
        make.wait_for_port(new)
        socket.create_server(("127.0.0.1", old)).close()

        pid = make.publishers_pid(agent)
        agent.config.write_text(agent.config.read_text().replace(f"publish:\n  http:\n    port: {new}\n", ""))
        agent.process.send_signal(signal.SIGHUP)
        wait_until(lambda: has_ended(pid))
        assert "PUBLISHER_DOWN" not in agent.log()
