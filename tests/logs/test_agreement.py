"""A line of JSON means the same in a file as on the events topic, so backfill and live traffic share ids."""

import json
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jumpback.core.errors import InvalidMessage, JumpbackError
from jumpback.core.events import MAX_PAGE, decode_event, encode_event
from jumpback.core.times import END_OF_TIME
from jumpback.logs.options import ACTIONS
from jumpback.logs.reading import read_events

letters = st.characters(codec="utf-8", exclude_characters="\ufffd")  # which stops a file, as undecoded
junk = st.sampled_from([None, True, 1.5, [], {"a": 1}])
names = st.text(letters, max_size=4) | st.integers(-(2**63), 2**63 - 1)
names |= st.sampled_from(["007", "NULL", " a ", "é" * 32, "é" * 33, "é" * 256, "é" * 257])
pages = st.integers(1, 30) | st.sampled_from([-1, 0, MAX_PAGE, MAX_PAGE + 1, 65_537])
zones = st.none() | st.integers(-720, 840).map(lambda minutes: timezone(timedelta(minutes=minutes)))
moments = st.datetimes(datetime(1969, 12, 1), datetime(2200, 2, 1), timezones=zones)  # noqa: DTZ001
times = (
    st.integers(-5, END_OF_TIME + 5)
    | st.floats(-1, END_OF_TIME * 2)
    | st.floats(30_000, 70_000).map(lambda days: round(days, 6))
    | st.builds(datetime.isoformat, moments, st.sampled_from("T "))
    | moments.map(lambda moment: moment.replace(tzinfo=UTC).isoformat().replace("+00:00", "Z"))
)
sound = st.fixed_dictionaries(
    {"student": names, "material": names, "action": st.sampled_from([*ACTIONS, "fly"]), "time": times},
    optional={
        "page": pages,
        "to": pages,
        "pages": pages,
        "session": names,
        "id": names,
        "via": names.map(str),
    },
)
spoiled = st.builds(
    lambda record, field, value: record | {field: value},
    sound,
    st.sampled_from(["student", "action", "page", "to", "id"]),
    junk,
)

# Enough good lines that no file is refused as a whole.
FILLER = [json.dumps({"student": "s", "material": "m", "action": "mark", "time": 1_600_000_001})] * 30


def live(line):
    try:
        return [decode_event(line.encode())]
    except InvalidMessage:
        return []


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("agreement") / "log.jsonl"


@settings(max_examples=100)
@given(st.lists(sound | spoiled, max_size=30), st.booleans())
def test_a_file_accepts_and_rejects_what_the_topic_does(path, records, escaped):
    lines = FILLER + [json.dumps(record, ensure_ascii=escaped) for record in records]
    path.write_bytes("\n".join(lines).encode())
    expected = sorted((event for line in lines for event in live(line)), key=lambda event: event.time)
    log = read_events([path])
    assert list(log) == expected
    assert log.tally.rejected.total() == len(lines) - len(expected)


@settings(max_examples=100)
@given(st.lists(st.text('sm1.,;" \n\\-:Eflipopen', max_size=20).map("s,m,{}".format), max_size=8))
def test_whatever_a_table_yields_the_topic_accepts(path, rows):
    path.write_text("student,material,action,page,time\n" + "s,m,open,1,1600000001\n" * 200 + "\n".join(rows))
    try:
        events = set(map(encode_event, read_events([path])))
    except JumpbackError as error:
        assert "quoted cell" in str(error)  # noqa: PT017
    else:
        assert events == {encode_event(decode_event(raw)) for raw in events}
