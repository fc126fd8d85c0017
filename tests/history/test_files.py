"""The same history, saved in many ways."""

import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shaftwatch.errors import InputError
from shaftwatch_training.history import ReadOptions, limits, read_history, read_table
from support.exports import assert_same, clean, notes, read, refusal, save

CLEAN = clean()
TEXT = CLEAN.to_csv(index=False)
HEADER, *ROWS = TEXT.splitlines()


def lines(*parts):
    return "\n".join(parts) + "\n"


def workbook(**sheets):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
    return buffer.getvalue()


FORMS = {
    "clean": TEXT,
    **{f"separator {mark!r}": CLEAN.to_csv(index=False, sep=mark) for mark in ";\t| "},
    "aligned with spaces": lines(*(row.replace(" ", "T").replace(",", "   ") for row in [HEADER, *ROWS])),
    "spaces around separators": TEXT.replace(",", " ; "),
    "sep line": "sep=;\n" + TEXT.replace(",", ";"),
    "decimal comma": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal comma": CLEAN.to_csv(index=False, decimal=","),
    "thousands": CLEAN.assign(speed=CLEAN.speed.map("{:,}".format)),
    "units in cells": CLEAN.assign(speed=CLEAN.speed.map("{} rpm".format)),
    "all quoted": CLEAN.to_csv(index=False, quoting=1),
    "windows line ends": TEXT.replace("\n", "\r\n"),
    "old mac line ends": TEXT.replace("\n", "\r"),
    "doubled line ends": TEXT.replace("\n", "\r\r\n"),
    "numbers as formulas": CLEAN.assign(speed=CLEAN.speed.map('="{}"'.format)),
    "utf-8 mark": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + TEXT).encode("utf-16-be"),
    "legacy bytes in an unused name": CLEAN.assign(**{"oil [°C]": 50}).to_csv(index=False).encode("cp1252"),
    "gzip": gzip.compress(TEXT.encode()),
    "gzip of utf-16": gzip.compress(TEXT.encode("utf-16")),
    "title": 'GT-1 vibration, 2" probe\n\n' + TEXT,
    "export details": "Site,North,GT-1\nStart,2024-01-11 22:00\nInterval,1800\n2024-02-01\n\n" + TEXT,
    "comments": lines("# from the historian", HEADER, *ROWS[:9], "# probe checked, ok, fine", "// x", *ROWS[9:]),
    "commented header": "# " + TEXT,
    "units row": lines(HEADER, ",rpm,mm", *ROWS),
    "group row": lines("When,Shaft,Bearing", HEADER, *ROWS),
    "wrapped header": lines('time,"speed\n(rpm)","vibration\n(mm)"', *ROWS),
    "empty rows": lines(HEADER, "", *ROWS[:5], "", ",,", "  ", *ROWS[5:], ",,", ""),
    "repeated header": lines(HEADER, *ROWS[:50], HEADER, *ROWS[50:]),
    "totals": lines(HEADER, *ROWS, "Average,3000,0.12", "End of report"),
    "trailing separator": lines(HEADER, *(row + "," for row in ROWS)),
    "remark on some rows": lines(HEADER + ",remark", *(row + ",ok" * (i % 3 == 0) for i, row in enumerate(ROWS))),
    "remark over two lines": CLEAN.assign(remark=["loud,\nchecked", *[""] * 119]),
    "capitals": CLEAN.rename(columns=str.upper),
    "other order": CLEAN[["vibration", "speed", "time"]],
    "row numbers": CLEAN.to_csv(),
    "blank time header": TEXT.removeprefix("time"),
    "newest first": CLEAN[::-1],
    "shuffled": CLEAN.sample(frac=1, random_state=0),
    "every row twice": pd.concat([CLEAN, CLEAN]).sort_index(),
    "excel": workbook(Log=CLEAN),
    "excel with notes": workbook(Notes=pd.DataFrame({"item": ["probe"], "gap": [1.2]}), Log=CLEAN),
    "excel sheet a month": workbook(Late=CLEAN[60:], Early=CLEAN[:60]),
    "gzip of excel": gzip.compress(workbook(Log=CLEAN)),
    "parquet": CLEAN.to_parquet(),
    "parquet with time index": CLEAN.set_index("time").rename_axis(None).to_parquet(),
    "parquet of single precision": CLEAN.astype({"speed": "float32", "vibration": "float32"}).to_parquet(),
    "gzip of parquet": gzip.compress(CLEAN.to_parquet()),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_result(tmp_path, form):
    history = read(tmp_path, FORMS[form])

    assert_same(history, CLEAN)
    assert list(history.vibration) == ["vibration"]
    assert history.period_s == 1800


@pytest.mark.parametrize("frame", [CLEAN, CLEAN.set_index("time"), CLEAN.astype(str), CLEAN.astype(object)])
def test_a_dataframe_is_read_and_left_as_it_was(frame):
    before = frame.copy()

    assert_same(read_history(frame), CLEAN)
    pd.testing.assert_frame_equal(frame, before)


def test_overlapping_files_of_mixed_formats_merge_in_any_order(tmp_path):
    paths = [
        save(tmp_path, CLEAN[80:].to_parquet(), "a.parquet"),
        save(tmp_path, CLEAN[:50].rename(columns=str.title), "b.csv"),
        save(tmp_path, CLEAN[40:90].to_csv(index=False, sep=";", decimal=","), "c.csv"),
        save(tmp_path, HEADER, "d.csv"),
    ]

    for sources in (paths, paths[::-1], tmp_path):
        assert_same(read_history(sources), CLEAN)
    assert "Files with no rows of data: 1 (d.csv)" in notes(read_history(paths))


@pytest.mark.parametrize("cell", ["Bad", "I/O Timeout", "Calc Failed", "1E+30", "-9999", "#N/A", "", "inf", "about 5"])
def test_a_cell_that_is_no_reading_is_unknown_and_reported(tmp_path, cell):
    frame = CLEAN.astype({"vibration": object})
    frame.loc[7, "vibration"] = cell

    history = read(tmp_path, frame)

    assert_same(history, CLEAN.assign(vibration=CLEAN.vibration.mask(CLEAN.index == 7)))
    assert "log.csv, line 9: 'vibration' is" in notes(history)


@pytest.mark.parametrize("row", ["2024-01-12 00:30:00,0.12", "2024-01-12 00:30:00,3000,0,12", "2042" + ROWS[5][4:]])
def test_a_broken_row_is_left_out_and_reported(tmp_path, row):
    history = read(tmp_path, lines(HEADER, *ROWS[:5], row, *ROWS[6:]))

    assert_same(history, CLEAN.drop(5))
    assert "Rows left out" in history.notes[3]
    assert "log.csv, line 7" in history.notes[3]


def test_zeros_stay_and_impossible_amplitudes_go(tmp_path):
    frame = CLEAN[:5].assign(vibration=[0, -0.1, 65535, 7, 0.1])

    np.testing.assert_array_equal(read(tmp_path, frame, missing=(7,)).vibration["vibration"], [0, *[np.nan] * 3, 0.1])


@pytest.mark.parametrize(
    ("speed", "vibration", "expected"),
    [
        (["3.000", "950", "3.001"], ["0,12", "1,234", "0,5"], ([3000, 950, 3001], [0.12, 1.234, 0.5])),
        (["3,000", "950", "3,001"], ["0.12", "1.234", "0.5"], ([3000, 950, 3001], [0.12, 1.234, 0.5])),
        (["3 000,5", "3'000", "3.000,5"], ["0,12", "0.13", ",5"], ([3000.5, 3000, 3000.5], [0.12, 0.13, 0.5])),
    ],
)
def test_other_numbers_tell_thousands_from_decimals(tmp_path, speed, vibration, expected):
    history = read(tmp_path, CLEAN[:3].assign(speed=speed, vibration=vibration).to_csv(index=False, sep=";"))

    assert (list(history.speed), list(history.vibration["vibration"])) == expected


@pytest.mark.parametrize("vibration", [["1,234", "1,235", "1,236"], ["1.234", "1,25", "1.236"]])
def test_a_mark_that_could_be_either_is_asked_about(tmp_path, vibration):
    text = CLEAN[:3].assign(speed=3000, vibration=vibration).to_csv(index=False, sep=";")

    assert "--decimal" in refusal(tmp_path, text)
    assert read(tmp_path, text, decimal="comma" if "," in vibration[0] else "point").vibration["vibration"][0] == 1.234


REFUSED = {
    "empty": ("", "no rows of data"),
    "header only": (HEADER, "no rows of data"),
    "unquoted decimal commas": (TEXT.replace("0.1", "0,1"), "has 4 cells, but the header has 3"),
    "stray quote": (lines(HEADER, *ROWS[:9], ROWS[9].replace(",0.", ',"0.'), *ROWS[10:]), "line 11: a quote opens"),
    "stray quote first": (lines(HEADER, *ROWS[:9], '"' + ROWS[9], *ROWS[10:]), "line 11: a quote opens"),
    "second table": (lines(HEADER, *ROWS[:50], "time,vibration,speed", *ROWS[50:]), "line 52: another table"),
    "legacy encoding": (TEXT.replace("vibration", "vibration [µm]").encode("cp1252"), "--encoding cp1252"),
    "utf-16 with no mark": (TEXT.encode("utf-16-le"), "--encoding utf-16"),
    "gzip cut short": (gzip.compress(TEXT.encode())[:-200], "damaged or cut short"),
    "parquet cut short": (CLEAN.to_parquet()[:-200], "damaged or cut short"),
    "excel cut short": (workbook(Log=CLEAN)[:-200], "damaged or cut short"),
    "two machines": (pd.concat([CLEAN, clean(seed=1)]), "several machines"),
    "a machine a sheet": (workbook(A=CLEAN, B=clean(start="2024-01-11 22:10")), "--sheet"),
    "machine column": (CLEAN.assign(machine=["GT-1", "GT-2"] * 60), "--where 'machine=GT-1'"),
    "whole lines quoted": (lines(*(f'"{row}"' for row in [HEADER, *ROWS])), "each whole line in quotes"),
    "no header": (lines(*ROWS), "'column 2', 'column 3'"),
    "no reading at all": (CLEAN.assign(vibration="Bad"), "no good reading"),
    "mixed units in cells": (CLEAN.assign(vibration=["0.1 mm", "100 um"] * 60), "mixes the units"),
}


@pytest.mark.parametrize("form", REFUSED)
def test_what_cannot_be_read_names_the_file_and_the_cause(tmp_path, form):
    content, cause = REFUSED[form]

    message = refusal(tmp_path, content)

    assert cause in message
    assert "log.csv" in message


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (REFUSED["legacy encoding"][0], {"encoding": "cp1252"}),
        (REFUSED["utf-16 with no mark"][0], {"encoding": "utf-16"}),
        (REFUSED["a machine a sheet"][0], {"sheet": "a"}),
        (REFUSED["no header"][0], {"speed": "column 2"}),
        (pd.concat([clean(seed=1).assign(unit="GT-2"), CLEAN.assign(unit="GT-1")]), {"where": ("unit=gt-1",)}),
    ],
    ids=["cp1252", "utf-16", "sheet", "column", "where"],
)
def test_the_option_that_a_message_gives_settles_it(tmp_path, content, options):
    if "speed" in options:
        options = {**options, "vibration": ("column 3",)}

    assert_same(read(tmp_path, content, **options), CLEAN)


def test_a_unit_that_differs_between_files_is_refused(tmp_path):
    first = save(tmp_path, CLEAN[:60].rename(columns={"vibration": "vibration [mm]"}), "a.csv")
    second = save(tmp_path, CLEAN[60:].rename(columns={"vibration": "vibration [µm]"}), "b.csv")

    with pytest.raises(InputError, match=r"'mm' in .*a.csv and 'um' in .*b.csv"):
        read_history([first, second])


def test_a_missing_file_and_an_archive_are_explained(tmp_path):
    with zipfile.ZipFile(tmp_path / "logs.zip", "w") as archive:
        archive.writestr("log.csv", TEXT)

    with pytest.raises(InputError, match="does not exist"):
        read_history([tmp_path / "absent.csv"])
    with pytest.raises(InputError, match="Unpack it"):
        read_history([tmp_path / "logs.zip"])


def test_a_file_past_the_limit_is_refused_by_its_size(tmp_path):
    path = save(tmp_path, TEXT)
    with path.open("r+b") as file:
        file.truncate(limits.MAX_BYTES + 1)  # sparse: takes no room

    with pytest.raises(InputError, match="the limit is 4,294,967,296"):
        read_history([path])


@pytest.mark.parametrize(
    ("limit", "form"),
    [("MAX_BYTES", "gzip"), ("MAX_ROWS", "clean"), ("MAX_ROWS", "parquet"), ("MAX_WORKBOOK_BYTES", "excel")],
)
def test_each_format_keeps_to_its_limit(tmp_path, monkeypatch, limit, form):
    monkeypatch.setattr(limits, limit, 100 if limit == "MAX_ROWS" else 3000)

    assert "the limit is" in refusal(tmp_path, FORMS[form])


def test_a_table_needs_no_time_and_keeps_its_labels(tmp_path):
    text = "Test cell 2\nT,N [%],P3 (kPa),fault\nBad,99,1300,none\n288,98,1290,'=fouling\n\n289,97,1280,\nTotal,1,2,\n"

    table = read_table([save(tmp_path, text)], ReadOptions())

    assert table.time_s is None
    np.testing.assert_array_equal(table.column("t"), [np.nan, 288, 289])
    assert table.units == {"T": None, "N": "%", "P3": "kPa"}
    assert list(table.labels["fault"]) == ["none", "=fouling", ""]
    with pytest.raises(InputError, match="Found: 'T', 'N', 'P3'"):
        table.column("T5")


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.integers(0, 400), st.integers(0, 30), st.text('\n\r\0,;."# -:0e9TZé', max_size=4)), max_size=5
    )
)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path_factory, edits):
    text = lines(HEADER, *ROWS[:10])
    for at, cut, insert in edits:
        text = text[:at] + insert + text[at + cut :]
    try:
        history = read(tmp_path_factory.getbasetemp(), text)
    except InputError:
        return
    assert (np.diff(history.time_s) > 0).all()


def test_several_dataframes_are_refused_with_the_way_to_join_them():
    with pytest.raises(InputError, match=r"pandas\.concat"):
        read_history([CLEAN, CLEAN])
