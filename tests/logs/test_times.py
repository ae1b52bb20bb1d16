from datetime import UTC, datetime

import pytest

from jumpback.core.errors import JumpbackError
from jumpback.logs import sources


@pytest.fixture
def times(read):
    def times(*spelled, **options):
        rows = "".join(f's,m,mark,"{time}"\n' for time in spelled)
        log = read("student,material,action,time\n" + rows, **options)
        return [f"{datetime.fromtimestamp(event.time / 1000, UTC):%F %T}" for event in log]

    return times


@pytest.mark.parametrize(
    "spelled",
    [
        "2017-11-22 17:05:08.0000000",
        "2017-11-22T17:05:08Z",
        "2017-11-23T02:05:08+09:00",
        "2017-11-22 12:05:08 -0500",
        "2017-11-22 17:05:08+00",
        "2017-11-22 17:05:08 UTC",
        "2017/11/22 17:05:08",
        "2017年11月22日 17:05:08",
        "20171122T170508Z",
        "20171122170508",
        "22.11.2017 17:05:08",
        "22/11/2017 17.05.08",
        "11/22/2017 5:05:08 PM",
        "11/22/17, 5:05:08\N{NARROW NO-BREAK SPACE}p.m.",
        "22-Nov-17 17:05:08",
        "November 22, 2017 at 5:05:08 PM",
        "Wed, 22 Nov 2017 17:05:08 GMT",
        "Thu Nov 23 2017 02:05:08 GMT+0900 (Japan Standard Time)",
        "1511370308",
        "1511370308000.0",
        "1,511,370,308,000",
        "1511370308,25",
        "1.511370308E+12",
        "43061.71190",
    ],
)
def test_the_usual_spellings(times, spelled):
    assert times(spelled) == ["2017-11-22 17:05:08"]


@pytest.mark.parametrize(
    "spelled",
    [
        "2017-02-30 01:02:03",
        "2017-11-22 24:05:08",
        "2017-11-22 17:05:08 JST",
        "1969-12-31 23:59:59",
        "1.51137E+12",
        "-1",
        "inf",
        "nan",
    ],
)
def test_what_is_no_time_is_rejected(times, rejected, spelled):
    assert len(times(spelled, "1511370308")) == 1
    assert [row["time"] for row in rejected] == [spelled]


def test_the_zone_applies_only_to_times_that_name_none(times):
    spelled = (
        "2017-11-23 02:05:08",
        "23.11.2017 02:05:08",
        "2017-11-22T17:05:08Z",
        "1511370308",
    )
    assert times(*spelled, timezone="Asia/Tokyo") == ["2017-11-22 17:05:08"] * 4
    assert times("43062,08690", timezone="Asia/Tokyo") == ["2017-11-22 17:05:08"]


def test_elapsed_seconds_are_not_taken_for_a_spreadsheets_days(times):
    assert times("0.500000", "43061.711900") == ["1970-01-01 00:00:00", "1970-01-01 11:57:41"]


def test_a_time_that_summer_time_skipped_is_rejected(times, rejected):
    assert times("2024-03-31 02:30:01", "2024-10-27 02:30:01", timezone="Europe/Berlin") == [
        "2024-10-27 00:30:01"
    ]
    assert len(rejected) == 1


def test_ambiguous_dates_stop_the_run_until_their_order_is_given(times):
    with pytest.raises(
        JumpbackError, match=r"line 2: the date '01/02/2024' may be dmy or mdy; .* --date-order"
    ):
        times("01/02/2024 09:00:01")
    assert times("01/02/2024 09:00:01", date_order="dmy") == ["2024-02-01 09:00:01"]
    assert times("01/02/2024 09:00:01", date_order="mdy") == ["2024-01-02 09:00:01"]
    assert times("17/11/22 09:00:01", date_order="ymd") == ["2017-11-22 09:00:01"]


def test_a_date_far_down_the_file_settles_the_order_of_those_above(times, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 20)
    assert times("01/02/2024 09:00:01", "01/13/2024 09:00:01") == [
        "2024-01-02 09:00:01",
        "2024-01-13 09:00:01",
    ]


def test_dates_in_two_orders_stop_the_run(times):
    with pytest.raises(JumpbackError, match=r"line 3: .* another order"):
        times("13/01/2024 09:00:01", "01/14/2024 09:00:01")


@pytest.mark.parametrize(
    "spelled",
    [
        ["2017/11/22 5:55"],
        ["22.11.2017 05:55"],
        ["2017-11-22T05:55+09:00"],
        ["2017-11-22"],
        [f"2017-11-22 05:{minute}:00" for minute in range(10, 30)],
        ["2017-11-22 05:55:18"] * 40 + ["2017-11-23 05:55"] * 10,
    ],
)
def test_a_file_whose_times_lost_their_seconds_stops_the_run(times, spelled):
    with pytest.raises(JumpbackError, match="lost their seconds"):
        times(*spelled)


def test_times_on_the_minute_are_fine_among_others(times):
    assert len(times("2017-11-22T05:55", *(f"2017-11-22T05:55:{second}" for second in range(10, 60)))) == 51
    assert len(times("2017-11-22 05:55:00", "2017-11-22 05:56:00")) == 2


def test_an_abbreviation_is_read_only_in_its_own_zone(times, rejected):
    spelled = ("2024-01-15 09:00:01 CST", "2024-07-15 09:00:01 CDT", "2024-07-15 09:00:01 JST")
    assert times(*spelled, timezone="America/Chicago") == ["2024-01-15 15:00:01", "2024-07-15 14:00:01"]
    assert [row["time"] for row in rejected] == [spelled[2]]
