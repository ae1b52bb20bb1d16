import pytest

from jumpback.core.automaton import Rules
from jumpback.logs.checking import check_log
from jumpback.logs.simulation import FIRST_CLASS, simulate

NOW = 2 * FIRST_CLASS
HEADER = "student,material,action,page,time,id,pages\n"


@pytest.mark.parametrize("given", ["left", "reached"])
@pytest.mark.parametrize("truth", ["left", "reached"])
def test_a_page_column_that_means_the_other_thing_is_revealed(read, truth, given):
    rows = "".join(
        f"{e.student},{e.material},{e.action},{e.to or e.page if truth == 'reached' else e.page},{e.time}\n"
        for e in simulate(events=3000)
    )
    warnings = check_log(read(HEADER + rows, page_is=given), Rules(), NOW).warnings
    assert ["--page-is" in warning for warning in warnings] == [True] * (truth != given)


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        ("007,m,open,1,1600000001\n7,m,open,1,1600000001", "students '007' and '7' look alike"),
        ("s,m,open,1,1600000001,a\ns,m,mark,1,1600000002,a", "1 event repeat"),
        ("s,m,open,9,1600000001,,8", "beyond the last page"),
        ("s,m,open,1,7000000001", "in the future"),
        ("s,m,open,1,17", "before 2000"),
        ("", "No row is"),
    ],
)
def test_what_looks_wrong(read, rows, warning):
    assert warning in " ".join(check_log(read(HEADER + rows), Rules(), NOW).warnings)


def test_the_command_says_what_is_in_a_log(run, write):
    flips = "".join(f"s,m,flip,{page},{1_600_000_001 + 5 * (9 - page)}\n" for page in (9, 8, 7))
    printed = " ".join(run("check", write(HEADER + flips)).stdout.split())
    for fact in (
        "jumpback (1)",
        "Students 1",
        "2020-09-13",
        "resolution 1 s",
        "jump-back (2)",
        "Nothing looks",
    ):
        assert fact in printed
