import subprocess
import sys

import pandas as pd
import polars as pl
import pytest

import jumpback
from jumpback.core.engine import find_jump_backs
from jumpback.logs.simulation import simulate
from jumpback.logs.writing import write_events

COURSE = list(simulate(students=12, materials=2, events=5000))
IDS = [jump_back.id for jump_back in find_jump_backs(COURSE)]


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    write_events(COURSE, path := tmp_path_factory.mktemp("api") / "course.csv")
    return path


@pytest.mark.parametrize(
    ("load", "kind"),
    [
        (str, pl.DataFrame),
        (lambda log: [log, log.parent], pl.DataFrame),
        (lambda log: pl.read_csv(log, try_parse_dates=True), pl.DataFrame),
        (pl.scan_csv, pl.DataFrame),
        (pd.read_csv, pd.DataFrame),
        (lambda log: pd.read_csv(log, parse_dates=["time"], index_col="time"), pd.DataFrame),
    ],
)
def test_extract_takes_paths_and_frames(log, load, kind):
    table = jumpback.extract(load(log))
    assert isinstance(table, kind)
    assert list(table["id"]) == IDS
    assert table["time"][0].timestamp() * 1000 == next(find_jump_backs(COURSE)).time


def test_thresholds_and_mappings_are_arguments():
    table = pd.DataFrame({"who": 17.0, "book": "007", "slide": [9, 3, 4], "time": [1, 11, 16]})
    mapping = {"columns": {"student": "who", "material": "book", "page": "slide"}, "page_is": "reached"}
    found = jumpback.extract(table, **mapping)
    assert found[["student", "material", "start_page", "end_page"]].values.tolist() == [["17", "007", 9, 3]]
    assert jumpback.extract(table, min_read=6, **mapping).empty
    assert jumpback.extract(table, max_read=4, **mapping).empty


def test_bad_rows_raise_a_warning(log):
    table = pl.read_csv(log)
    table[3, "action"] = "fly"
    with pytest.warns(UserWarning, match="line 4: action: .*'fly'"):
        jumpback.extract(table)


def test_a_trained_model_recommends_earlier_pages_from_memory_or_its_file(log, tmp_path):
    model = jumpback.train(log, output=tmp_path / "model.safetensors")
    asked = ("sim-student-1", "sim-book-1", 30)
    answer = jumpback.recommend(model, *asked, history=log)
    assert (model.trained_on, answer.model, len(answer.ranked)) == (len(IDS), model.name, 5)
    assert all(offered.page < 30 for offered in [*answer.ranked, *answer.shortcuts])
    assert jumpback.recommend(tmp_path / "model.safetensors", *asked, history=log) == answer
    assert jumpback.recommend(model, *asked).ranked != answer.ranked
    with pytest.raises(jumpback.JumpbackError, match="page"):
        jumpback.recommend(model, "s", "m", 0)


def test_evaluate_gives_each_figure_a_row(log):
    figures = jumpback.evaluate(log, methods=["nearest"], splits=2)
    hits = figures.filter(tests="all", measure="hits@1").row(0, named=True)
    assert 0.4 < hits["low"] < hits["value"] < hits["high"] < 0.8
    assert set(figures["tests"]) >= {"all", "far", "paper"}
    with pytest.raises(jumpback.JumpbackError, match="choose from"):
        jumpback.evaluate(log, methods=["oracle"])


def test_extract_does_not_wait_for_pytorch(log):
    script = f"import sys, jumpback; jumpback.extract({str(log)!r}); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_names_that_look_alike_raise_a_warning():
    table = pl.DataFrame({"student": ["007", "7"], "material": "m", "action": "mark", "time": [1, 2]})
    with pytest.warns(UserWarning, match="'007' and '7' look alike"):
        jumpback.extract(table)


def test_a_path_may_begin_at_home(log, monkeypatch):
    monkeypatch.setenv("HOME", str(log.parent))
    assert list(jumpback.extract(f"~/{log.name}")["id"]) == IDS


@pytest.mark.parametrize("logs", [None, [], [pl.DataFrame()]])
def test_what_is_no_log_is_refused_in_words(logs):
    with pytest.raises(jumpback.JumpbackError, match="a path, a list"):
        jumpback.extract(logs)
