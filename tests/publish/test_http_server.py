import socket

import pytest

from shaftwatch.config.publish import Http, Publish
from support import publishing as make
from support.programs import free_port


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    settings = Publish(http=Http(port=free_port(), names=["Skid7.Example.com"]))
    with make.publishers(tmp_path_factory.mktemp("state"), settings, lambda: make.update({"GT-1": make.machine()})):
        yield settings.http.port


@pytest.mark.parametrize(
    "host",
    ["localhost:9000", "127.0.0.1", "192.168.4.1:8750", "[::1]:8750", "skid", "skid.local", "skid7.example.com.:80"],
)
def test_the_names_that_a_technician_types_all_work(port, host):
    assert make.get(port, "/", Host=host)[0] == 200


@pytest.mark.parametrize("path", ["/", "/metrics", "/status.json", "/page.json"])
@pytest.mark.parametrize("host", ["rebound.example.org:8750", "localhost.example.org", "127.0.0.1.example.org"])
def test_an_unlisted_public_name_gets_no_data_and_is_told_the_remedy(port, host, path):
    status, body = make.get(port, path, Host=host)

    assert status == 403
    assert "publish.http.names" in body


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [("POST", "/", 405), ("DELETE", "/metrics", 405), ("GET", "/../http.py", 404), ("HEAD", "/", 200)],
)
def test_it_only_reads_and_only_its_own_files(port, method, path, status):
    assert make.get(port, path, method)[0] == status


def test_a_bookmark_of_a_removed_machine_still_opens(port):
    page = make.get_json(port, "/page.json?machine=gone&span=nan")

    assert (page["selected"], page["span_s"]) == ("GT-1", 600)


def test_nonsense_is_refused_and_an_endless_request_is_cut_off(port):
    with make.connect(port) as link:
        link.sendall(b"\xff\x00 hello\r\n\r\n")
        assert link.recv(100).startswith(b"HTTP/1.1 400")
    with make.connect(port) as link, pytest.raises(ConnectionError):
        link.sendall(b"GET /" + b"a" * 50_000_000)
    assert make.get(port, "/")[0] == 200


def test_it_listens_on_loopback_alone(port):
    with socket.socket() as other:
        other.bind(("127.0.0.2", port))  # in use, if the server had taken every address
