import json

import pytest
from click.testing import CliRunner

from jumpback.cli.evaluate import evaluate
from jumpback.cli.train import train
from jumpback.core.automaton import Rules
from jumpback.core.engine import Engine, run_log
from jumpback.core.recommendations import decode_recommendation
from jumpback.logs.writing import write_events
from jumpback_model.files import read_model
from jumpback_model.serving import recommend
from tests.model.making import course, course_jumps, fitted, history_of


@pytest.fixture
def log(tmp_path):
    write_events(course(), tmp_path / "course.jsonl")
    return tmp_path / "course.jsonl"


@pytest.mark.parametrize(("flags", "kind"), [([], "npr+"), (["--kind", "npr"], "npr")])
def test_a_trained_file_backtests_as_the_service_would_answer(run, log, tmp_path, flags, kind):
    path = tmp_path / "model.safetensors"
    assert run("train", log, "-o", path, *flags).stdout == f"{fitted(kind).name}\n"
    sent = [decode_recommendation(line) for line in run("backtest", log, "--model", path).stdout.splitlines()]

    engine = Engine(Rules(), answer_from=0)
    list(run_log(course(), engine))
    assert [(each.student, each.time) for each in sent] == [
        (each.student, each.time) for each in engine.requests
    ]
    for request, answer in list(zip(engine.requests, sent, strict=True))[::40]:
        history = history_of(each for each in course_jumps() if each.completed < request.time)
        [live] = recommend(read_model(path), [request], history)
        assert (answer.model, answer.shortcuts) == (live.model, live.shortcuts)


def test_too_little_data_writes_no_model(run, tmp_path):
    write_events(course()[:200], tmp_path / "short.jsonl")
    assert (
        "too few jump-backs" in run("train", tmp_path / "short.jsonl", "-o", tmp_path / "m", status=1).stderr
    )
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize(
    ("command", "flags", "writer"),
    [
        (train, ["-o"], "jumpback_model.files.dump_model"),
        (
            evaluate,
            ["--method", "nearest", "--chart"],
            "matplotlib.backends.backend_svg.RendererSVG.finalize",
        ),
    ],
)
def test_ctrl_c_while_writing_leaves_the_last_file_in_place(
    log, tmp_path, monkeypatch, command, flags, writer
):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(writer, interrupt)
    last = tmp_path / "last.svg"
    last.write_text("the last result")
    assert "Aborted" in CliRunner().invoke(command, [str(log), *flags, str(last)]).stderr
    assert last.read_text() == "the last result"
    assert set(tmp_path.iterdir()) == {log, last}


def test_a_file_that_is_no_model_is_named(run, log):
    done = run("backtest", log, "--model", log, status=1)
    assert f"{log}: not a usable model" in done.stderr
    assert not done.stdout


def test_evaluate_gives_the_same_figures_as_tables_as_json_and_draws_them(run, log, tmp_path):
    flags = ["--method", "random", "--method", "lr", "--method", "nearest", "--splits", "2"]
    text = run("evaluate", log, *flags, "--chart", tmp_path / "chart.svg").stdout
    results = json.loads(run("evaluate", log, *flags, "--json").stdout)
    assert f"| LR     | {results['paper']['lr']['auc']:.3f} |" in text
    for group in ("all", "far", "unseen"):
        assert f"{results['service'][group]['methods']['random']['log_loss']['mean']:.3f} ±" in text
    assert "Nearest" in (tmp_path / "chart.svg").read_text()


@pytest.mark.parametrize(
    ("flags", "words"), [(["--method", "x"], "choose from"), (["--chart", "c.txt"], ".png")]
)
def test_a_bad_flag_is_refused_before_any_training(run, log, flags, words):
    assert words in run("evaluate", log, *flags, status=2).stderr
