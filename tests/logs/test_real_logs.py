import json
import random

import polars as pl
import pytest

from jumpback.core.engine import find_jump_backs
from jumpback.logs.checking import Rules, check_log
from jumpback.logs.options import ReadOptions
from jumpback.logs.reading import read_events

RELEASES = {
    "2018": {},
    "LAK": {},
    "raw export": {"userid": "ssokid", "pageno": "page_no", "eventtime": "operationdate"},
    "LRS": {
        "userid": "actor_account_name",
        "contentsid": "contents_id",
        "operationname": "operation_name",
        "pageno": "page_no",
        "devicecode": "device_code",
        "eventtime": "timestamp",
    },
}


@pytest.fixture(scope="module")
def expected(real_logs):
    return sorted(pl.read_csv(real_logs / "bookroll.expected.csv").rows())


def found(*paths):
    jump_backs = find_jump_backs(read_events(paths))
    return sorted((j.student, j.material, j.start_page, j.end_page, j.time, j.stay_ms) for j in jump_backs)


def pages_and_stays(jump_backs):
    """Without a jump's destination, a search may be dated from the jump rather than from the next flip."""
    return sorted((*jump_back[:4], jump_back[5]) for jump_back in jump_backs)


@pytest.mark.parametrize("described", [True, False])
@pytest.mark.parametrize("release", RELEASES)
def test_every_release_gives_the_expected_jump_backs(bookroll, expected, write, release, described):
    rows = bookroll if described else bookroll.drop("description")
    if release != "2018":
        rows = rows.drop("action", "processcode", "memotext").with_columns(pl.col("eventtime").str.head(19))
    jump_backs = found(write(rows.rename(RELEASES[release]).write_csv()))
    assert pages_and_stays(jump_backs) == pages_and_stays(expected)


def test_the_2018_release_gives_them_to_the_millisecond(real_logs, expected):
    assert found(real_logs / "bookroll.csv") == expected
    assert len(expected) == 1080


@pytest.mark.parametrize("seed", range(5))
def test_overlapping_cuts_in_any_order_give_the_whole_log(bookroll, real_logs, write, seed):
    chance = random.Random(seed)
    cuts = [0, *sorted(chance.sample(range(len(bookroll)), 7)), len(bookroll)]
    parts = [
        write(
            bookroll[max(0, cuts[part] - chance.randint(1, 3000)) : cuts[part + 1]].write_csv(), f"{part}.csv"
        )
        for part in chance.sample(range(8), 8)
    ]
    assert list(read_events(parts)) == list(read_events([real_logs / "bookroll.csv"]))


def test_overlapping_exports_of_different_releases_count_once(bookroll, expected, write):
    earlier = write(bookroll[:15_000].write_csv(), "earlier.csv")
    later = write(bookroll[5000:].drop("description").rename(RELEASES["LRS"]).write_csv(), "later.csv")
    assert pages_and_stays(found(later, earlier)) == pages_and_stays(expected)


def test_extract_prints_the_jump_backs_of_both_logs(real_logs, run):
    assert len(run("extract", real_logs / "bookroll.csv").stdout.splitlines()) == 1080
    exam = [json.loads(line) for line in run("extract", real_logs / "exam.csv").stdout.splitlines()]
    assert len({jump_back["id"] for jump_back in exam}) == len(exam) == 17_280


def test_check_finds_nothing_wrong_until_the_pages_are_shifted(bookroll, real_logs, write):
    def warnings(path, **options):
        return check_log(read_events([path], ReadOptions(**options)), Rules(), now=2 * 10**12).warnings

    step = pl.col("operationname").replace_strict({"NEXT": 1, "PREV": -1}, default=0)
    reached = bookroll.with_columns((pl.col("pageno").cast(int, strict=False) + step).clip(1))
    assert warnings(real_logs / "bookroll.csv") == []
    assert "--page-is" in warnings(write(reached.write_csv()))[0]
    assert "--page-is" in warnings(real_logs / "bookroll.csv", page_is="reached")[0]


def test_the_examples_of_the_standards_are_read_without_a_bad_row(real_logs):
    log = read_events([real_logs.parent / "formats"])
    assert set(log.tally.formats.values()) == {"xapi", "caliper"}
    assert not log.tally.rejected
    assert [event.action for event in log] == ["mark", "mark"]


def test_newest_first_gives_the_same_whether_or_not_each_second_is_reversed_too(bookroll, expected, write):
    assert found(write(bookroll.reverse().write_csv())) == expected
    assert (
        found(write(bookroll.sort("eventtime", descending=True, maintain_order=True).write_csv())) == expected
    )
