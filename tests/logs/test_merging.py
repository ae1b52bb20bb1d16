from itertools import permutations

import pytest
from msgspec.structs import replace

from jumpback.core.engine import find_jump_backs
from jumpback.core.errors import JumpbackError
from jumpback.core.events import encode_event
from jumpback.logs import merging
from jumpback.logs.options import ReadOptions
from jumpback.logs.reading import read_events
from jumpback.logs.simulation import simulate

HEADER = "student,material,action,page,to,time,session\n"


@pytest.fixture
def merged(write):
    def merged(*files):
        """The same whatever the order of the files."""
        paths = [
            write(HEADER + "".join(f"s,m,flip,{row}\n" for row in rows), f"{n}.csv")
            for n, rows in enumerate(files)
        ]
        log, *others = (read_events(order) for order in permutations(paths))
        assert all(list(other) == list(log) for other in others)
        return log

    return merged


def test_a_search_is_followed_across_files(merged):
    [jump_back] = find_jump_backs(merged(["9,8,10"], ["8,7,11"], ["7,8,15"]))
    assert (jump_back.start_page, jump_back.end_page) == (9, 7)


def test_shared_rows_count_once_and_repeats_within_a_file_stay(merged):
    log = merged(["1,2,1", "2,3,2", "2,3,2"], ["2,3,2", "3,4,3", "3,4,3"])
    assert [event.page for event in log] == [1, 2, 2, 3, 3]
    assert (log.tally.rows, log.tally.shared, log.tally.events) == (6, 1, 5)


@pytest.mark.parametrize(
    "files",
    [
        (["1,2,1", "2,3,5"], ["3,4,5", "4,5,6"]),
        (["1,2,1", "2,3,5", "3,4,5"], ["3,4,5", "4,5,5"]),
        (["1,2,1", "2,3,1", "3,4,2"], ["2,3,1", "3,4,2", "4,5,3"]),
    ],
)
def test_a_cut_inside_a_second_keeps_that_seconds_order(merged, files):
    assert [event.page for event in merged(*files)] == [1, 2, 3, 4]


def test_rows_of_different_sessions_are_different(write):
    paths = [write(f"{HEADER}s,m,flip,1,2,1,{session}\n", session) for session in ("pc", "phone")]
    assert len(read_events(paths)) == 2


def test_a_long_overlap_is_merged_period_by_period(write, monkeypatch):
    monkeypatch.setattr(merging, "_SLICE_ROWS", 100)
    events = list(simulate(students=5, events=3000))
    cuts = ((1000, 3000), (0, 1500), (1200, 1300))
    paths = [write(b"\n".join(map(encode_event, events[start:end])), str(start)) for start, end in cuts]
    assert list(read_events(paths)) == events


@pytest.mark.parametrize("second", [["2,3,5", "3,4,5"], ["3,4,5", "2,3,5"]])
def test_in_a_file_that_runs_newest_first_the_pages_show_a_seconds_order(merged, second):
    assert [event.page for event in merged(["4,5,9", *second, "1,2,1"])] == [1, 2, 3, 4]


def test_a_copy_that_lost_its_milliseconds_stops_the_run(write):
    events = list(simulate(students=2, events=200))
    rounded = [replace(event, time=round(event.time, -3)) for event in events]
    logs = {"original": events[:100], "copy": rounded[50:], "later": rounded[100:]}
    original, copy, later = (write(b"\n".join(map(encode_event, logs[name])), name) for name in logs)
    assert len(read_events([original, later])) == 200
    with pytest.raises(JumpbackError, match=r"copy repeats events of .*original"):
        read_events([original, copy])


@pytest.mark.parametrize("overlap", [0, 1])
def test_pieces_of_an_export_sorted_by_student_keep_the_order_of_the_second_they_share(write, overlap):
    rows = [
        "a,m,flip,1,2,50\n",
        "a,m,flip,2,3,60\n",
        "a,m,flip,3,4,60\n",
        "a,m,flip,4,5,60\n",
        "b,m,flip,9,8,1\n",
    ]
    paths = [write(HEADER + "".join(rows[:3]), "1"), write(HEADER + "".join(rows[3 - overlap :]), "2")]
    for order in permutations(paths):
        assert [event.page for event in read_events(order)] == [9, 1, 2, 3, 4]


@pytest.mark.parametrize("row", ["{},,{}", ",{},{}"], ids=["page left", "page reached"])
@pytest.mark.parametrize("second", [(2, 3), (3, 2)])
def test_newest_first_with_only_one_page_to_a_flip(merged, row, second):
    log = merged([row.format(4, 9), *(row.format(page, 5) for page in second), row.format(1, 1)])
    assert [event.page or event.to for event in log] == [1, 2, 3, 4]


@pytest.mark.parametrize(("padded", "bare"), [("007,m", "7,m"), ("s,01", "s,1")])
def test_a_copy_whose_names_lost_their_zeros_stops_the_run(write, padded, bare):
    def log(names, start, file):
        return write(
            HEADER + "".join(f"{names},flip,{n},{n + 1},{n}\n" for n in range(start, start + 5)), file
        )

    assert len(read_events([log(padded, 1, "original"), log(bare, 6, "another")])) == 10
    with pytest.raises(JumpbackError, match=r"copy repeats events of .*original without the zeros"):
        read_events([log(padded, 1, "original"), log(bare, 2, "copy")])


def test_a_copy_in_local_time_stops_the_run_until_its_zone_is_given(write):
    def log(hour, zone):
        rows = (f"s,m,flip,{n},{n + 1},2024-04-08T{hour}:00:{n}{zone}\n" for n in range(10, 30))
        return write(HEADER + "".join(rows), hour)

    paths = [log("09", "Z"), log("18", "")]
    with pytest.raises(JumpbackError, match=r"repeats events of .* [-+]9 h apart; .* --timezone"):
        read_events(paths)
    assert len(read_events(paths, ReadOptions(timezone="Asia/Tokyo"))) == 20


def test_a_heartbeat_that_runs_on_into_the_next_file_is_no_copy(write):
    def log(hour):
        beats = range(hour * 3600, (hour + 1) * 3600, 30)
        return write(
            HEADER + "".join(f"s{n},m,flip,,5,{time}\n" for time in beats for n in range(12)), str(hour)
        )

    assert len(read_events([log(1), log(2)])) == 2 * 120 * 12
