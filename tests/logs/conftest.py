import polars as pl
import pytest

from jumpback.logs.options import ReadOptions
from jumpback.logs.reading import read_events
from jumpback.logs.tally import Tally


@pytest.fixture
def write(tmp_path):
    def write(content, name="log"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def rejected():
    """The rows that `read` rejected."""
    return []


@pytest.fixture
def read(write, rejected):
    """`read(text or bytes, **options)` is the Log of one file."""

    def read(content, **options):
        tally = Tally(lambda rows: rejected.extend(rows.to_dicts()))
        return read_events([write(content)], ReadOptions(**options), tally)

    return read


@pytest.fixture(scope="session")
def bookroll(real_logs):
    return pl.read_csv(real_logs / "bookroll.csv", infer_schema=False)
