"""`model update` against an HTTPS server on loopback, with the agent down."""

import json

import pytest

from shaftwatch.updates.signed import HEADER_BYTES
from support.agents import one_channel

HEADER = f"bytes=0-{HEADER_BYTES - 1}"


def update(site, *words):
    done = site.model("update", "--json", *words)
    return done.exit_code, json.loads(done.stdout)["result"]


@pytest.mark.parametrize("ranges", [True, False])
def test_a_new_file_is_installed_and_then_only_its_header_is_asked_for(site, server, ranges):
    server.ranges = ranges
    site.sign(1, out=server.file)
    assert update(site) == (0, "installed")
    events = site.codes()
    server.asked.clear()

    assert update(site) == (0, "current")
    assert (server.asked, site.codes(), events[0]) == ([HEADER], events, "UPDATE_DOWNLOADED")
    assert "Last contact: 20" in site.model("list").stdout

    site.sign(2, out=server.file)
    assert (update(site), site.active()) == ((0, "installed"), 2)


def test_a_link_that_keeps_dropping_gets_there_without_fetching_a_byte_twice(site, server):
    size = site.sign(1, out=server.file).stat().st_size
    server.ranges, server.bytes_a_reply, server.bytes_left = True, 5000, size

    assert update(site) == (0, "installed")
    assert server.asked[1:3] == [f"bytes={HEADER_BYTES}-", f"bytes={HEADER_BYTES + 5000}-"]


@pytest.mark.parametrize("then", ["resumes", "ignores ranges", "has a newer file"])
def test_a_broken_download_marks_nothing_and_the_next_run_goes_on(site, server, then):
    site.sign(1, out=server.file)
    server.ranges, server.bytes_left = True, 9000
    assert update(site) == (1, "interrupted")

    server.ranges, server.bytes_left, server.asked = then != "ignores ranges", 1 << 30, []
    if then == "has a newer file":
        site.sign(2, out=server.file)

    assert update(site) == (0, "installed")
    assert server.asked == [HEADER, f"bytes={HEADER_BYTES if then == 'has a newer file' else 9000}-"]
    assert site.store.ledger().failed == {}


def test_a_link_that_drops_within_the_header_is_no_refusal(site, server):
    site.sign(1, out=server.file)
    server.ranges, server.bytes_left = True, 5

    assert update(site) == (1, "interrupted")


def test_a_download_that_was_spoilt_is_fetched_afresh(site, server):
    good = site.sign(1).read_bytes()
    server.file.write_bytes(good[:5000] + bytes(100) + good[5100:])
    assert update(site, "--scheduled") == (2, "refused")

    server.file.write_bytes(good)
    assert update(site, "--scheduled") == (0, "installed")


def test_the_timer_backs_off_and_makes_one_event_but_a_person_need_not_wait(site, server):
    turns = "".join("x" if update(site, "--scheduled")[1] == "interrupted" else "." for _ in range(25))

    assert turns == "xx.x...x.......x.......x."
    assert (len(server.asked), site.codes()) == (6, ["UPDATE_INTERRUPTED"])
    site.sign(1, out=server.file)
    assert update(site) == (0, "installed")
    assert update(site, "--scheduled") == (0, "current")


def test_a_rolled_back_model_stays_out_and_does_not_delay_its_replacement(site, server):
    site.sign(1, out=server.file)
    update(site)
    site.model("rollback")

    assert [update(site, "--scheduled") for _ in range(3)] == [(2, "refused"), (0, "skipped"), (0, "skipped")]
    site.sign(2, out=server.file)
    assert update(site, "--scheduled") == (0, "installed")


def test_each_machine_gets_its_own_file_and_no_others(site, server):
    machine = one_channel() | {"speed": {"bus": "turbine", "register": 0}}
    site.configure(updates=server.settings, machines={"GT-1": machine, "GT 2": machine})
    site.sign(5, machine="GT 2", out=server.file)
    site.sign(4, machine="GT 2", out=server.folder / "GT 2.swm")

    done = site.model("update", "--json")

    outcomes = {line["machine"]: line["sequence"] for line in map(json.loads, done.stdout.splitlines())}
    assert (done.exit_code, outcomes) == (2, {"GT-1": None, "GT 2": 4})


def test_an_untrusted_certificate_is_named_and_a_token_is_not(site, server):
    site.sign(1, out=server.file)
    site.configure(updates={"url": server.settings["url"] + "?token=secret"})

    done = site.model("update")

    assert (done.exit_code, "certificate that is not trusted" in done.stderr, server.asked) == (1, True, [])
    assert "secret" not in done.output


def test_a_redirect_is_not_followed(site, server):
    server.file.mkdir()  # the server sends a folder's address on to one that ends in a slash

    assert "Redirects are not followed" in site.model("update").stderr
    assert len(server.asked) == 1


@pytest.mark.parametrize(
    "url",
    ["http://127.0.0.1/a.swm", "file:///a.swm", "https://127.0.0.1/", "https://u:secret@127.0.0.1/a", "https://[/a"],
)
def test_only_an_https_file_can_be_configured(site, url):
    site.configure(updates={"url": url})
    done = site.model("list")
    assert (done.exit_code, "updates.url" in done.stderr, "secret" in done.stderr) == (2, True, False)


def test_the_timer_is_quiet_without_a_url(site):
    assert (site.model("update", "--scheduled").exit_code, site.model("update").exit_code) == (0, 2)
