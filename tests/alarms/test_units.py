import pytest

from shaftwatch.units import conversion, format_value


@pytest.mark.parametrize(
    ("source", "target", "factor"),
    [
        ("mm", "um", 1000),
        ("mils", "\N{MICRO SIGN}m", 25.4),
        ("mil pk-pk", "\N{GREEK SMALL LETTER MU}m peak-to-peak", 25.4),
        ("mmpp", "um (p-p)", 1000),
        ("in/s RMS", "mm/s_rms", 25.4),
        ("ips pk", "mm/sec 0-pk", 25.4),
        ("ips", "mm/s peak", 25.4),
        ("g rms", "m/s\N{SUPERSCRIPT TWO}", 9.80665),
        ("Hz", "RPM", 60),
        ("%", "percent", 1),
        ("counts", "Counts", 1),
        ("RMS", "mm/s rms", 1),
        (None, "mm", 1),
        ("mm", None, 1),
    ],
)
def test_exact_conversions(source, target, factor):
    assert conversion(source, target) == pytest.approx(factor, rel=1e-12)


@pytest.mark.parametrize(
    ("source", "target"),
    [("mm", "mm/s"), ("mm/s rms", "mm/s peak"), ("um pk", "um pp"), ("%", "rpm"), ("counts", "mm"), ("rms", "g pk")],
)
def test_what_needs_a_waveform_or_a_rating_is_refused(source, target):
    with pytest.raises(ValueError, match="cannot be converted"):
        conversion(source, target)


def test_values_read_as_on_a_meter():
    assert [format_value(value, "u") for value in (14123.4, 0.22000000003, 0)] == ["14123 u", "0.22 u", "0 u"]
