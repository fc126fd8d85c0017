import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from shaftwatch.config.site import load_config
from shaftwatch.errors import InputError

CLEAN = """\
state_dir: state
buses:
  skid: {protocol: rtu, port: /dev/ttyUSB0, parity: none, timeout: 300ms}
machines:
  GT-1:
    speed: {bus: skid, register: 6, unit: rpm}
    vibration:
      compressor:
        bus: skid
        register: 10
        scale: 0.0001
        unit: \N{MICRO SIGN}m
        trip: 0.22
        latch: true
"""
LATCH = "        latch: true\n"
KEY = "machines.GT-1.vibration.compressor"


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("loader") / "config.yaml"

    def load(text, encoding="utf-8"):
        path.write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
        return load_config(path)

    return load


def edited(old, new):
    assert old in CLEAN
    return CLEAN.replace(old, new)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(load, encoding):
    assert load(CLEAN.replace("\n", "\r\n"), encoding) == load(CLEAN)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("parity: none", "parity: no"),
        ("parity: none", "parity: None"),
        ("0.0001", "1e-4"),
        ("0.22", '"0.22"'),
        ("0.22", ".22   # mm"),
        ("register: 10", "register: 0xA"),
        ("register: 10", "register: 010"),
        ("register: 10", "register:\t'10'"),
        ("latch: true", "latch: Yes"),
        ("300ms", "0.3 s"),
        (LATCH, f"{LATCH}        alert:\n---\n"),
        ("state_dir", "%YAML 1.1\n---\nstate_dir"),
    ],
)
def test_other_spellings_mean_the_same(load, old, new):
    assert load(edited(old, new)) == load(CLEAN)


def test_anchors_and_merges_work_and_an_own_key_wins(load):
    shared = "x-a: &a {trip: 9, latch: true}\nx-b: &b {latch: false, bus: skid}\n"
    assert load(shared + edited(LATCH, "        <<: [*a, *b]\n").replace("        bus: skid\n", "")) == load(CLEAN)


@pytest.mark.parametrize("name", ["1", "007", "no", "1.10", "12:30", "2024-01-01", "null"])
def test_a_name_stays_as_it_was_typed(load, name):
    config = load(CLEAN.replace("GT-1", name).replace("skid", f"'{name}'"))
    assert list(config.machines) == list(config.buses) == [name]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("trip: 0.22", "tirp: 0.22", f"line 13: {KEY}.tirp is not a known key. Did you mean trip?"),
        ("        trip: 0.22\n", "", f"line 8: {KEY}.trip is required"),
        ("0.22", "0,22", f"line 13: {KEY}.trip is '0,22', but must be a finite number. Write it like 0.22"),
        ("0.22", "0.22 mm", "no unit"),
        ("0.22", ".nan", "finite"),
        ("0.22", "-1", "is '-1', but must be above 0. Raise it."),
        ("0.22", "", "is empty, but needs a value"),
        ("0.22", "[1, 2]", "is a list, but must be a single value"),
        ("0.22", "!env TRIP", "has the tag '!env'"),
        ("register: 10", "register: 1:30", "is '1:30', but must be a whole number"),
        ("register: 6,", "register: 6, scale: 0,5,", "write that with a decimal point"),
        ("register: 6", "register:6", "Put a space after the colon"),
        ("latch: true", "latch: maybe", "must be true or false"),
        ("latch: true", "trip: 0.3", f"line 14: {KEY}.trip is given twice, first on line 13"),
        ("latch: true", "alert: 0.3", f"line 14: {KEY}.alert is 0.3, but must be below trip (0.22). Lower alert."),
        ("latch: true", "delay: 3", "is '3', but must be a number with a unit"),
        ("latch: true", "delay: 1:30", "must be a number with a unit"),
        ("latch: true", "delay: 3h", "at most 1h"),
        ("latch: true", "hysteresis: 0.1", "like 5%"),
        ("latch: true", "in_service: no", "nothing would be watched"),
        ("compressor", "speed", "has the name of another signal"),
        ("unit: rpm", "low: 9000, alert: 8000", "speed.low is 9000, but must be below alert"),
        (LATCH, f"{LATCH}    votes: {{channels: [compressor, x], needs: 2}}\n", "names 'x', which is no channel"),
        (LATCH, f"{LATCH}    votes: [{{channels: compressor, needs: 2}}]\n", "votes.0.needs is 2, but only 1"),
        (LATCH, f"{LATCH}    startup: {{multiplier: 10}}\n", "must be at most 3"),
        ("        trip", "\ttrip", "line 13: the line is indented with a tab"),
        ("state_dir: ", "state_dir:\N{NO-BREAK SPACE}", "line 1: the line holds a no-break space"),
        ("300ms}", "300ms", "not valid YAML"),
        ("GT-1", '"GT\\n1"', "invisible characters"),
        (LATCH, f"{LATCH}---\nbuses: {{}}\n", "a second document"),
        ("compressor:", "compressor: &c\n        <<: *c", "merges itself"),
        (CLEAN, "# nothing yet\n", "holds no settings"),
    ],
)
def test_a_refusal_gives_place_value_rule_and_remedy(load, old, new, message):
    with pytest.raises(InputError, match=rf"config\.yaml.*{re.escape(message)}"):
        load(edited(old, new))


def test_another_encoding_is_named_as_the_cause(load):
    with pytest.raises(InputError, match="Save it as UTF-8"):
        load(CLEAN, "cp1252")


def test_oversized_files_are_refused(load):
    doubling = "".join(f"x-{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(28))
    for text, message in (
        (CLEAN + "#" * 2**20, "over 1 MiB"),
        ("a: " + "[" * 100 + "]" * 100, "levels deep"),
        (f"x-0: &a0 {{}}\n{doubling}<<: *a28\n", "once its aliases are expanded"),
    ):
        with pytest.raises(InputError, match=message):
            load(text)


seeded = settings(max_examples=80, derandomize=True, deadline=None)
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.sampled_from(["3s", "5%"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=5,
)


def sections(tree):
    return [tree, *(inner for value in tree.values() if isinstance(value, dict) for inner in sections(value))]


@seeded
@given(st.data(), anything)
def test_any_value_in_any_place_is_accepted_or_refused_in_words(load, data, value):
    tree = yaml.safe_load(CLEAN)
    section = data.draw(st.sampled_from(sections(tree)))
    section[data.draw(st.sampled_from([*section, "votes", "startup", "delay", "hysteresis"]))] = value
    try:
        assert load(yaml.safe_dump(tree)).machines
    except InputError as error:
        assert "config.yaml" in str(error) and str(error).endswith((".", "?"))


@seeded
@given(
    st.integers(0, len(CLEAN)), st.integers(0, 5), st.binary(max_size=3) | st.sampled_from([b"*a", b"&", b"? ", b"<<"])
)
def test_any_slip_of_the_keyboard_is_accepted_or_refused_in_words(load, at, length, typed):
    content = CLEAN.encode()
    try:
        assert load(content[:at] + typed + content[at + length :]).machines
    except InputError as error:
        assert "config.yaml" in str(error)


@seeded
@given(st.floats(1e-9, 1e9), st.integers(0, 60000), st.sampled_from(["{}", "'{}'", "{:06d}", "0x{:X}", "{:_}"]))
def test_numbers_arrive_exactly(load, trip, register, style):
    text = edited("0.22", repr(trip)).replace("register: 10", f"register: {style.format(register)}")
    channel = load(text).machines["GT-1"].vibration["compressor"]
    assert (channel.trip, channel.register) == (trip, register)
