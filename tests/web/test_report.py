import csv
import re
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from hypothesis import given
from hypothesis import strategies as st

from jumpback.core.jump_backs import JumpBack
from jumpback.service.backfill import replay
from jumpback.service.control import record_erasure
from jumpback.web.report.page import render_report
from jumpback.web.report.tally import tally

_ids = count()


def jumps(students, start, end, material="m", pages=None):
    return [
        JumpBack(str(next(_ids)), f"pupil-{n}", material, "", start, end, 0, 0, 4000, 1, None, pages, [])
        for n in students
    ]


def students(groups):
    return {key: group.students for key, group in groups.items()}


def test_students_count_once_and_groups_under_five_are_hidden():
    course = tally(
        jumps([*range(5), 0, 0], 9, 8)
        + jumps([0, 1, 2, 3] * 10, 20, 8)
        + jumps([7], 19, 7)
        + jumps(range(4), 3, 2, material="seminar")
    )
    [material] = course.materials
    assert (course.students, course.hidden_materials) == (6, 1)
    assert students(material.routes) == {(9, 8): 5}
    assert students(material.left) == {9: 5}
    assert material.reread == {8: (5, 47, 4000)}
    assert students(material.far) == {(16, 6): 5}


def test_one_students_stray_page_does_not_stretch_the_chart():
    [material] = tally(jumps(range(6), 9, 8, pages=30) + jumps([0], 9999, 1, pages=10_000)).materials
    assert material.pages == 30


@given(st.lists(st.tuples(st.integers(2, 10_000), st.integers(1, 9999), st.integers(1, 7)), max_size=6))
def test_whatever_is_shown_lies_within_the_chart(routes):
    found = [j for start, end, n in routes for j in jumps(range(n), start, min(end, start - 1))]
    for material in tally(found).materials:
        firsts = [page for route in material.far for page in route]
        assert max([*material.left, *material.reread, *firsts], default=1) <= material.pages


def test_the_page_names_no_student_loads_nothing_and_keeps_ids_as_text(new_page):
    name = '</h2><img src="http://127.0.0.1:1/x"><script>throw 1</script>$x^$ {{ 7 * 7 }}'
    html = render_report(jumps(range(5), 9, 2, name) + jumps([1], 9, 2, "solo-study"), "<i>Week 3</i>")
    assert "pupil" not in html
    assert "solo-study" not in html

    page = new_page()
    page.set_content(html)
    assert (page.inner_text("h1"), page.inner_text("h2")) == ("<i>Week 3</i>", name)
    assert page.evaluate("[...document.images].map(i => [i.src.slice(0, 5), i.naturalWidth > 0])") == [
        ["data:", True]
    ]
    assert page.locator("table", has_text="Top routes").locator("td").all_inner_texts() == [
        "9 → 2",
        "5",
        "5",
        "4 s",
    ]


def test_without_a_log_it_reads_the_training_topic_less_repeats_and_erased_students(settings, run):
    assert "Nothing to show yet" in run("report", settings=settings).stdout
    found = jumps(range(7), 9, 2)
    with ThreadPoolExecutor() as threads:  # Playwright may hold this thread's event loop
        threads.submit(replay, settings, found + found).result()
    record_erasure(settings, "pupil-0")
    assert "6 students made 6 jump-backs" in run("report", settings=settings).stdout


def test_on_the_real_log_it_agrees_with_the_separately_computed_jump_backs(real_logs, run, tmp_path):
    by_material = defaultdict(list)
    with (real_logs / "bookroll.expected.csv").open() as file:
        for row in csv.DictReader(file):
            by_material[row["material"]].append(row["student"])
    run("report", real_logs / "bookroll.csv", "-o", tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text()

    shown = re.findall(r"<h2>(\w+)</h2>\s*<p>(\d+) students made (\d+)", html)
    assert set(shown) == {(name, str(len(set(who))), str(len(who))) for name, who in by_material.items()}
