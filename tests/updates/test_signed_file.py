import tracemalloc
import zlib
from contextlib import suppress
from random import Random

import msgspec
import numpy as np
import onnx
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given, settings
from hypothesis import strategies as st

from shaftwatch.updates import signed
from shaftwatch.updates.signed import Refused, Release, Vector

KEY = Ed25519PrivateKey.from_private_bytes(bytes(range(32)))
OTHER = Ed25519PrivateKey.from_private_bytes(bytes(range(1, 33)))
TRUSTED = [KEY.public_key().public_bytes_raw()]
VECTORS = [Vector("vibration", "a", [{"speed": 1.0}], [1.0])]
RELEASE = Release(machine="GT-1", sequence=7, signed_at=1e9, vectors=VECTORS, files={"manifest.json": b"{}"})
FILE = signed.pack(RELEASE, KEY)
PLAIN = msgspec.msgpack.encode(RELEASE)


def signed_with(**changes):
    return signed.seal(zlib.compress(msgspec.msgpack.encode({**msgspec.structs.asdict(RELEASE), **changes})), KEY)


def test_a_signed_file_unpacks_under_any_trusted_key():
    assert signed.unpack(FILE, [OTHER.public_key().public_bytes_raw(), *TRUSTED]) == RELEASE


def test_every_changed_bit_is_refused_before_anything_is_unpacked(monkeypatch):
    monkeypatch.delattr(signed, "zlib")
    for bit in range(8 * len(FILE)):
        changed = bytearray(FILE)
        changed[bit // 8] ^= 1 << bit % 8
        with pytest.raises(Refused):
            signed.unpack(bytes(changed), TRUSTED)


def test_every_cut_and_any_addition_is_refused():
    for content in [*(FILE[:size] for size in range(len(FILE))), FILE + b"\0", FILE + FILE]:
        with pytest.raises(Refused):
            signed.unpack(content, TRUSTED)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zlib.compress(PLAIN), "no signature"),
        (signed.pack(RELEASE, OTHER), "unknown key"),
        (FILE[:8] + b"\0\2" + FILE[10:], "format 2.*Upgrade"),
        (FILE[:10] + b"\x7f" + FILE[11:], "too large"),
        (signed.seal(zlib.compress(PLAIN) + b"more", KEY), "does not end with the file"),
        (signed_with(files={"a.json": {"link": "b.json"}}), "breaks the format"),
        (signed_with(links={"a.json": "b.json"}), "breaks the format"),
        (signed_with(files={f"{n}.json": Random(n).randbytes(9) for n in range(257)}), "breaks the format"),
        (signed_with(sequence=2**31), "breaks the format"),
        (signed_with(signed_at=float("nan")), "breaks the format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(content, cause):
    with pytest.raises(Refused, match=cause):
        signed.unpack(content, TRUSTED)


@pytest.mark.parametrize("name", ["../a.json", "/a.json", "a/b.json", "..", ".a.json", "a\0.json", "a.json\n", "a.py"])
def test_a_path_that_could_escape_is_refused_even_from_a_trusted_key(name):
    with pytest.raises(Refused, match="breaks the format"):
        signed.unpack(signed_with(files={name: b""}), TRUSTED)


def test_an_over_compressed_file_is_refused_without_being_unpacked():
    content = signed_with(files={"a.onnx": bytes(20 << 20)})
    tracemalloc.start()
    with pytest.raises(Refused, match="over-compressed"):
        signed.unpack(content, TRUSTED)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 << 20


def test_a_file_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(signed, "MOST_BYTES", 3000)
    with pytest.raises(Refused, match="unpacks to more than 3,000"):
        signed.unpack(signed_with(files={"a.onnx": Random(0).randbytes(1000) * 4}), TRUSTED)


@pytest.mark.parametrize("length", [b"\x08", b"\x88\x00", b"\x88\x80\x80\x80\x00"])
def test_external_data_is_refused_however_protobuf_spells_it(length):
    entry = b"\x0a" + length + b"location\x12\x05w.bin"
    tensor = b"\x6a" + bytes([len(entry)]) + entry + b"\x70\x01"
    assert onnx.TensorProto.FromString(tensor).external_data[0].key == "location"

    with pytest.raises(Refused, match="external data"):
        signed.unpack(signed_with(files={"a.onnx": tensor}), TRUSTED)


def test_a_tensor_that_merely_mentions_a_location_passes():
    tensor = onnx.numpy_helper.from_array(np.ones(3), "location_2_allocation").SerializeToString()
    assert signed.unpack(signed_with(files={"a.onnx": tensor}), TRUSTED).files == {"a.onnx": tensor}


@st.composite
def mutations(draw, original):
    content = bytearray(original)
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(content)))
        content[start : start + draw(st.integers(0, 6))] = draw(st.binary(max_size=6))
    return bytes(content)


@settings(max_examples=300)
@given(mutations(FILE) | st.binary())
def test_fuzzed_files_are_refused(content):
    if content != FILE:
        with pytest.raises(Refused):
            signed.unpack(content, TRUSTED)


@settings(max_examples=500)
@given(mutations(PLAIN).map(zlib.compress) | mutations(zlib.compress(PLAIN)))
def test_fuzzed_content_under_a_good_signature_is_refused_or_well_formed(payload):
    with suppress(Refused):
        release = signed.unpack(signed.seal(payload, KEY), TRUSTED)
        assert not any("/" in name or name.startswith(".") for name in release.files)
