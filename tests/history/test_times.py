import io

import numpy as np
import pandas as pd
import pytest

from shaftwatch.errors import InputError
from shaftwatch_training.history import Clock, read_history
from support.exports import assert_same, clean, long_form, notes, read, refusal, save, seconds

CLEAN = clean()
TIME = CLEAN.time
SERIAL = (TIME - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)
VALUES = CLEAN.drop(columns="time")
AUTUMN = clean(start="2024-10-26 20:00+00:00", period="10min")
SPRING = clean(start="2024-03-30 20:00+00:00", period="10min")


def local(frame, zone="Europe/Oslo"):
    return frame.assign(time=frame.time.dt.tz_convert(zone).dt.tz_localize(None))


@pytest.mark.parametrize(
    "pattern",
    [
        *("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M", "%Y/%m/%d %H:%M:%S", "%Y-%m-%d %H:%M:%S,000", "%Y%m%d%H%M%S"),
        *("%d/%m/%Y %H:%M", "%-m/%-d/%Y %-I:%M:%S %p", "%d.%m.%Y %H.%M.%S", "%d.%m.%y %H:%M", "%m/%d/%y %H:%M"),
        *("%d-%b-%y %H:%M:%S", "%B %d, %Y %I:%M %p", "%a, %d %b %Y %H:%M:%S GMT", "%Y%m%dT%H%M%S", "%Y%m%d_%H%M"),
        *("%Y-%m-%dT%H:%M:%S.0000000Z", "%Y-%m-%d %H:%M:%S UTC", "%d%b%Y:%H:%M:%S", "%Y年%m月%d日 %H:%M"),
    ],
)
def test_dates_in_one_column(tmp_path, pattern):
    assert_same(read(tmp_path, CLEAN.assign(time=TIME.dt.strftime(pattern))), CLEAN)


@pytest.mark.parametrize(
    "time",
    [seconds(TIME), seconds(TIME).astype(int) * 1000, seconds(TIME).astype(int) * 10**9, SERIAL, SERIAL.round(5)],
    ids=["unix", "unix ms", "unix ns", "excel", "excel to five decimals"],
)
def test_times_as_numbers(tmp_path, time):
    assert_same(read(tmp_path, CLEAN.assign(time=time)), CLEAN)


@pytest.mark.parametrize(
    ("date", "time"),
    [
        (TIME.dt.strftime("%d/%m/%Y"), TIME.dt.strftime("%H.%M.%S")),
        (TIME.dt.strftime("%m/%d/%Y"), TIME.dt.strftime("%-I:%M %p")),
        (TIME.dt.strftime("%d.%m.%Y"), TIME.dt.strftime("%H.%M")),
        (TIME.dt.strftime("%Y%m%d"), TIME.dt.strftime("%H%M")),
        (TIME.dt.normalize().dt.strftime("%Y-%m-%d %H:%M:%S"), TIME.dt.time),
        (SERIAL // 1, SERIAL % 1),
        (TIME.dt.date.mask(TIME.dt.date.duplicated()), TIME.dt.time),
    ],
    ids=["dots", "am and pm", "short dots", "compact", "midnight", "excel", "date once a day"],
)
def test_date_and_time_in_two_columns(tmp_path, date, time):
    assert_same(read(tmp_path, VALUES.assign(Date=date, Time=time)), CLEAN)
    assert_same(read(tmp_path, VALUES.assign(Time=time, Date=date), time="time"), CLEAN)


def test_date_and_time_in_two_typed_columns(tmp_path):
    frame = VALUES.assign(Date=TIME.dt.date, Time=TIME.dt.time)
    frame.to_excel(buffer := io.BytesIO(), index=False)

    assert_same(read(tmp_path, buffer.getvalue()), CLEAN)
    assert_same(read(tmp_path, frame.to_parquet()), CLEAN)


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("time", np.arange(120) * 1800),
        ("t", np.arange(120) * 1800),
        ("Elapsed (h)", np.arange(120) / 2),
        ("time_min", np.arange(120) * 30),
        ("time", [f"{half // 2}:{half % 2 * 30:02}:00" for half in range(120)]),
        ("time", TIME - TIME[0]),
    ],
)
def test_elapsed_time(tmp_path, name, time):
    for history in read(tmp_path, VALUES.assign(**{name: time})), read_history(VALUES.assign(**{name: time})):
        np.testing.assert_array_equal(history.time_s, np.arange(120) * 1800)
        assert history.clock.parse_range("10h..7200000") == (36000, 7200000)


def test_an_absurd_elapsed_time_is_left_out(tmp_path):
    assert list(read(tmp_path, CLEAN[:4].assign(time=[0, 60, 1e30, 180])).time_s) == [0, 60, 180]


def test_numbers_that_could_be_days_or_seconds_are_asked_about(tmp_path):
    frame = CLEAN.assign(time=45000 + np.arange(120))

    assert "--time-unit" in refusal(tmp_path, frame)
    assert read(tmp_path, frame, time_unit="s").period_s == 1
    assert read(tmp_path, frame, time_unit="excel").period_s == 86400


def test_day_or_month_first_is_asked_unless_something_settles_it(tmp_path):
    early = clean(start="2024-02-01")
    text = early.to_csv(index=False, date_format="%d/%m/%Y %H:%M")
    later = save(tmp_path, clean(start="2024-02-20").to_csv(index=False, date_format="%d/%m/%Y %H:%M"), "later.csv")

    message = refusal(tmp_path, text)

    assert "line 2: 'time' is '01/02/2024 00:00'" in message
    assert "01 February 2024 (--date-order dmy) or 02 January 2024 (--date-order mdy)" in message
    assert read_history([save(tmp_path, text), later]).time_s[0] == seconds(early.time)[0]
    assert_same(read(tmp_path, text, date_order="dmy"), early)
    assert_same(read(tmp_path, text.replace("time", "time (dd/mm/yyyy hh:mm)")), early)


def test_a_two_digit_year_first_is_asked_about(tmp_path):
    text = CLEAN.to_csv(index=False, date_format="%y/%m/%d %H:%M")

    assert "could start with the year" in refusal(tmp_path, text)
    assert_same(read(tmp_path, text, date_order="ymd"), CLEAN)


def test_a_date_order_that_the_dates_contradict_is_refused(tmp_path):
    assert "--date-order" in refusal(
        tmp_path, CLEAN.to_csv(index=False, date_format="%d/%m/%Y %H:%M"), date_order="mdy"
    )


def test_dates_that_a_spreadsheet_half_converted_are_refused(tmp_path):
    swapped = TIME.dt.strftime("%Y-%d-%m %H:%M").where(TIME.dt.day <= 12, TIME.dt.strftime("%d/%m/%Y %H:%M"))

    assert "swapped day and month" in refusal(tmp_path, CLEAN.assign(time=swapped))


def test_times_that_lost_their_seconds_are_refused(tmp_path):
    assert "lost their seconds" in refusal(tmp_path, clean(period="10s").to_csv(index=False, date_format="%F %H:%M"))


def test_times_of_day_with_no_date_are_refused(tmp_path):
    assert "no column gives the date" in refusal(tmp_path, CLEAN.assign(time=TIME.dt.time))


def test_a_few_unreadable_times_are_left_out_and_many_are_refused(tmp_path):
    text = TIME.astype(str)
    few = text.mask(text.index == 4, "2024-01-32 00:00").mask(text.index == 9, "1970-01-01 00:00:00")

    history = read(tmp_path, CLEAN.assign(time=few))

    assert_same(history, CLEAN.drop([4, 9]))
    assert "no time: 2 (log.csv, line 6" in notes(history)
    assert "not a time that can be read" in refusal(tmp_path, CLEAN.assign(time=text.mask(text.index > 70, "12 Foo")))


@pytest.mark.parametrize("frame", [AUTUMN, SPRING, clean(start="2024-10-26 20:00+00:00", period="1h")])
def test_clock_changes(tmp_path, frame):
    zoned = frame.time.dt.tz_convert("Europe/Oslo")

    assert_same(read(tmp_path, frame.assign(time=zoned)), frame)
    assert_same(read(tmp_path, frame.assign(time=zoned.dt.strftime("%d.%m.%Y %H:%M %Z"))), frame)
    assert_same(read(tmp_path, local(frame).rename(columns={"time": "time [Europe/Oslo]"})), frame)
    assert_same(read(tmp_path, local(frame).assign(time_utc=local(frame, "UTC").time)), frame)
    by_wall_clock = local(frame).sort_values("time", kind="stable")
    for form in local(frame), local(frame)[::-1], by_wall_clock, long_form(local(frame)):
        assert_same(read(tmp_path, form, timezone="Europe/Oslo"), frame)


def test_without_a_zone_the_repeated_hour_is_left_out_and_the_remedy_given(tmp_path):
    history = read(tmp_path, local(AUTUMN))

    assert_same(history, local(AUTUMN).drop_duplicates("time"))
    assert "clocks went back: 6 (log.csv, line 32; give --timezone" in notes(history)


def test_a_zone_name_with_several_meanings_is_asked_about(tmp_path):
    frame = AUTUMN.assign(time=AUTUMN.time.dt.tz_convert("Europe/London").dt.strftime("%F %T %Z"))

    assert "'BST' does not name one time zone" in refusal(tmp_path, frame)
    assert_same(read(tmp_path, frame, timezone="Europe/London"), AUTUMN)
    assert "is not known" in refusal(tmp_path, frame, timezone="../Mars")


def test_files_with_and_without_zones_need_the_zone(tmp_path):
    paths = [save(tmp_path, AUTUMN[:20], "a.csv"), save(tmp_path, local(AUTUMN[20:]), "b.csv")]

    with pytest.raises(InputError, match="Give --timezone"):
        read_history(paths)


@pytest.mark.parametrize("period", ["100ms", "30min"])
def test_times_are_written_back_as_they_came(tmp_path, period):
    frame = clean(period=period)
    history = read(tmp_path, frame)

    assert list(pd.to_datetime(history.clock.format(history.time_s))) == list(frame.time)
    assert history.period_s == pd.Timedelta(period).total_seconds()


def test_local_times_are_written_with_their_offset():
    text = Clock("Europe/Oslo").format(seconds(["2024-10-27 00:30", "2024-10-27 01:30"]))

    assert list(text) == ["2024-10-27T02:30:00+02:00", "2024-10-27T02:30:00+01:00"]


def test_a_range_is_in_the_historys_zone_and_takes_in_its_last_day():
    clock = Clock("Europe/Oslo")
    start_s, end_s = seconds(["2024-10-26 22:00", "2024-10-27 23:00"])

    assert clock.parse_range("2024-10-27..2024-10-27") == clock.parse_range("2024-10-27") == (start_s, end_s)
    assert clock.parse_range("..2024-10-26T22:00Z") == (-np.inf, start_s)


@pytest.mark.parametrize("text", ["01/02/2024..", "2024-02-01..2024-01-01", "..2024-13-01", "now", ""])
def test_a_bad_range_is_refused(text):
    with pytest.raises(InputError):
        Clock().parse_range(text)
