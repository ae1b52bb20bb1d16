"""Jumpback in a notebook: one call for each job, and no servers. Every failure is a JumpbackError."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import IOBase
from operator import attrgetter
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

import orjson
import polars as pl

from jumpback.core.automaton import Rules
from jumpback.core.engine import find_jump_backs
from jumpback.core.errors import JumpbackError
from jumpback.core.events import decode_event
from jumpback.core.jump_backs import JumpBack
from jumpback.core.recommendations import Recommendation, Request
from jumpback.core.times import SECOND
from jumpback.logs.checking import look_alikes
from jumpback.logs.options import ReadOptions
from jumpback.logs.reading import Log, read_events, read_frame
from jumpback.logs.tally import Tally, describe
from jumpback.logs.writing import jump_back_table, replacing
from jumpback_model import files, serving, training
from jumpback_model.history import History
from jumpback_model.models import Model

File = str | PathLike[str]
Logs = File | Sequence[File] | pl.DataFrame | pl.LazyFrame | Any  # or a pandas DataFrame

_FIGURES = pl.Schema(
    dict.fromkeys(("tests", "method", "measure"), pl.String())
    | dict.fromkeys(("value", "low", "high"), pl.Float64())
)


class Reading(TypedDict, total=False):
    """The flags of `jumpback extract`. The thresholds are in seconds."""

    min_read: float
    max_read: float
    format: str
    timezone: str
    date_order: str
    encoding: str
    columns: Mapping[str, str]
    actions: Mapping[str, str]
    page_is: Literal["left", "reached"]


def extract(logs: Logs, **reading: Unpack[Reading]) -> Any:
    """The jump-backs of files, folders or a data frame: a pandas table for pandas, otherwise a Polars one."""
    return _like(logs, jump_back_table(_jump_backs(logs, reading)))


def train(
    logs: Logs, *, kind: str = "npr+", seed: int = 0, output: File | None = None, **reading: Unpack[Reading]
) -> Model:
    """Train a model, and save it to `output` if given, for `jumpback models load`."""
    model = training.train(_jump_backs(logs, reading), kind, seed)
    if output is not None:
        with replacing(Path(output)) as file:
            file.write(files.dump_model(model))
    return model


def evaluate(
    logs: Logs,
    *,
    methods: Sequence[str] = (),
    splits: int = 5,
    seeds: Sequence[int] = (0,),
    **reading: Unpack[Reading],
) -> Any:
    """Compare models and baselines, by default all. Gives a row for each figure of `jumpback evaluate`."""
    from jumpback_model import evaluation  # scikit-learn takes seconds to import
    from jumpback_model.methods import methods_named

    chosen = methods_named(methods)
    if splits < 1 or not seeds:
        raise JumpbackError("an evaluation needs at least one split and one seed")
    results = evaluation.evaluate(_jump_backs(logs, reading), seeds, splits, chosen)
    rows: list[tuple[object, ...]] = [
        (tests, method, measure, figure.mean, figure.low, figure.high)
        for tests, group in results.service.items()
        for method, figures in group.methods.items()
        for measure, figure in figures.items()
        if figure is not None
    ]
    rows += [
        ("paper", method, measure, value, None, None)
        for method, values in results.paper.items()
        for measure, value in values.items()
        if value is not None
    ]
    return _like(logs, pl.DataFrame(rows, _FIGURES, orient="row"))


def recommend(
    model: Model | File,
    student: str | int,
    material: str | int,
    page: int,
    *,
    history: Logs = None,
    **reading: Unpack[Reading],
) -> Recommendation:
    """The answer for a student who opens a material at `page` and seeks, just after the logs in `history`."""
    known, time, pages = History(), 0, None
    for jump_back in sorted(
        [] if history is None else _jump_backs(history, reading), key=attrgetter("completed")
    ):
        known.add(jump_back)
        time = jump_back.completed
        pages = jump_back.pages or pages if jump_back.material == str(material) else pages
    fields = {"student": student, "material": material, "action": "open", "page": page, "time": time}
    seek = decode_event(orjson.dumps(fields, str, orjson.OPT_SERIALIZE_NUMPY))
    request = Request(seek.student, seek.material, "", seek.page, time, pages, [], "seek", None, time)
    return serving.recommend(
        model if isinstance(model, Model) else files.read_model(Path(model)), [request], known
    )[0]


def _jump_backs(logs: Logs, reading: Reading) -> Iterator[JumpBack]:
    flags: dict[str, Any] = dict(reading)
    thresholds = {
        f"{name}_ms": round(flags.pop(name) * SECOND) for name in ("min_read", "max_read") if name in flags
    }
    rules, first_bad = Rules(**thresholds), list[dict[str, Any]]()
    tally = Tally(lambda rows: first_bad.extend(rows.head(0 if first_bad else 1).to_dicts()))
    log = _read(logs, ReadOptions(**flags), tally)
    notes = [*(f"{row['file']}: {describe(row)}" for row in first_bad), *look_alikes(log)]
    if notes or tally.passed_over:
        warnings.warn("\n".join([*tally.summary(), *notes]), stacklevel=3)
    return find_jump_backs(log, rules)


def _read(logs: Logs, options: ReadOptions, tally: Tally) -> Log:
    if _is_pandas(logs):
        return read_frame(_from_pandas(logs).lazy(), options, tally)
    if isinstance(logs, pl.DataFrame | pl.LazyFrame):
        return read_frame(logs.lazy(), options, tally)
    paths: list[Any] = (
        list(logs) if isinstance(logs, Iterable) and not isinstance(logs, str | IOBase) else [logs]
    )
    if not paths or not all(isinstance(path, str | PathLike) for path in paths):
        raise JumpbackError("logs must be a path, a list of one or more paths, or one data frame")
    return read_events([Path(path).expanduser() for path in paths], options, tally)


def _is_pandas(logs: Logs) -> bool:
    return hasattr(logs, "iloc")  # asking pandas would make it a dependency


def _from_pandas(table: Any) -> pl.DataFrame:
    """As text, which needs no PyArrow and takes columns of mixed types. A named index counts as a column."""
    table = table.reset_index(drop=not any(name and name not in table for name in table.index.names))
    if table.columns.has_duplicates:
        raise JumpbackError("two columns of the table have the same name; remove or rename one")
    text = table.convert_dtypes().astype("string")
    return pl.DataFrame(
        pl.Series(str(name), cells.to_numpy(object, na_value=None).tolist(), pl.String)
        for name, cells in text.items()
    )


def _like(logs: Any, table: pl.DataFrame) -> Any:
    if not _is_pandas(logs):
        return table
    result = type(logs)({column.name: column.to_numpy() for column in table})
    for name in table.select(pl.col(pl.Datetime)).columns:
        result[name] = result[name].dt.tz_localize("UTC")
    return result
