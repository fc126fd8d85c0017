"""The status page in a real browser."""

import re
import time

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect, sync_playwright

from shaftwatch.config.publish import Http, Publish
from shaftwatch.levels import Level
from shaftwatch.monitor.diagnosis import Diagnosis, State, Suspect
from shaftwatch.snapshot import AlarmStatus
from support import publishing as make
from support.programs import free_port, require, running_agent, wait_until

WIDTHS = (360, 1280)
OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
COLOURS = """() => [...document.querySelectorAll("body *")].flatMap((node) => {
    const style = getComputedStyle(node);
    return [style.color, style.backgroundColor, style.borderColor, style.fill, style.stroke];
})"""

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require("chromium"), args=OFFLINE)


@pytest.fixture
def tab(browser):
    """A page that must raise no error, and must ask nothing of any other host."""
    page, errors, hosts = browser.new_page(), [], set()
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
    page.on("request", lambda request: hosts.add(request.url.split("/")[2]))
    yield page
    page.close()
    assert errors == []
    assert len(hosts) == 1


def at_each_width(page):
    for width in WIDTHS:
        page.set_viewport_size({"width": width, "height": 740})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        yield


def has_colour(page):
    triples = re.findall(r"rgba?\((\d+), (\d+), (\d+)", " ".join(page.evaluate(COLOURS)))
    return any(len(set(triple)) > 1 for triple in triples)


def test_the_page_follows_a_real_agent_through_a_warning_its_death_and_its_return(tab, tmp_path):
    port, device = free_port(), [14000, make.QUIET]
    headline, banner, reading = tab.locator("h1"), tab.get_by_role("alert"), tab.locator(".channel .figure b")
    with make.publishing_agent(tmp_path, device, {"http": {"port": port}}) as agent:
        make.wait_for_port(port)
        tab.clock.install()
        tab.goto(f"http://127.0.0.1:{port}/")
        for _ in at_each_width(tab):
            expect(headline).to_have_text("GT-1 normal")
            expect(reading).to_have_text("0.100 mm")
            assert not has_colour(tab)

        device[1] = make.ABOVE_ALERT
        for _ in at_each_width(tab):
            expect(headline).to_have_text("GT-1 shutdown warning")
            expect(headline).to_be_in_viewport()
            expect(tab.locator(".events")).to_contain_text("SHUTDOWN_WARNING raised")
            assert has_colour(tab)

        agent.process.kill()
        wait_until(lambda: not make.is_listening(port))
        tab.clock.fast_forward(6000)
        for _ in at_each_width(tab):
            expect(banner).to_contain_text("The agent does not answer")
            tab.locator("footer").scroll_into_view_if_needed()
            expect(banner).to_be_in_viewport()
            expect(reading).not_to_contain_text("0.2")
            expect(tab).to_have_title(re.compile("NO LIVE DATA"))

        with running_agent(agent.config):
            expect(banner).to_be_hidden()
            expect(reading).to_have_text("0.200 mm")


def test_it_opens_on_the_worst_machine_with_its_band_fan_and_diagnosis_and_names_stay_text(tab, tmp_path):
    name, settings = "<img src=x onerror=alert(1)>&#" + "W" * 40, Publish(http=Http(port=free_port()))
    suspects = [Suspect(name, 0.94, 2.1, 1.6, 2.6)]
    failing = make.machine(
        Diagnosis(state=State.FAULT, advisory=True, message="compressor flow down 2.1 %", suspects=suspects),
        [AlarmStatus("SHUTDOWN_WARNING", Level.WARNING, name, name)],
        **{name: make.channel(0.15, Level.WARNING, make.RISING), "dead": make.channel(None, Level.UNKNOWN)},
    )
    machines, advancing = {"GT-1": make.machine(a=make.channel(forecast=make.RISING)), name: failing}, True
    earlier = [make.update(machines, time_s=time.time() - 3600 * hours) for hours in range(20, 0, -1)]
    with make.publishers(tmp_path, settings, lambda: make.update(machines, advancing=advancing), earlier):
        tab.goto(f"http://127.0.0.1:{settings.http.port}/")
        expect(tab.locator("h1")).to_have_text(f"{name} shutdown warning")
        for _ in at_each_width(tab):
            for part in (".band", ".fan", "text=Trip 0.220"):
                expect(tab.locator(".chart").first.locator(part)).to_be_visible()
        expect(tab.locator(".channel").first).to_contain_text(re.compile("75 %.*within 10 h.*7 h.*4 h at the soonest"))
        expect(tab.locator(".gas-path")).to_contain_text(re.compile("Compressor flow down 2.1 %.*94 %"))
        expect(tab.locator(".sensors")).to_contain_text("deadno reply")
        assert tab.locator("img").count() == 0

        tab.get_by_role("link", name="GT-1").click()
        expect(tab.locator("h1")).to_have_text("GT-1 normal")
        jump = replace(make.RISING, time_to_trip_s=(0.0, None, None))
        machines["GT-1"] = make.machine(a=make.channel(forecast=jump))
        expect(tab.locator(".channel")).to_contain_text("Any moment")
        tripped = AlarmStatus("PROBABLE_TRIP", Level.WARNING, None, "It stopped.")
        healthy, machines["GT-1"] = machines["GT-1"], make.machine(None, [tripped], a=make.channel(0.0, Level.STOPPED))
        expect(tab.locator("h1")).to_have_text("GT-1 probable trip")

        machines["GT-1"], advancing = healthy, False
        expect(tab.get_by_role("alert")).to_contain_text("not advancing")
        expect(tab.locator("h1")).to_have_text("GT-1 unknown")
        expect(tab.locator(".chart .fan")).to_have_count(0)
