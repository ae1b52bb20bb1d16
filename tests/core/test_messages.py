"""The wire formats."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jumpback.core.engine import find_jump_backs
from jumpback.core.errors import InvalidMessage
from jumpback.core.events import Event, decode_event, encode_event
from jumpback.core.jump_backs import decode_jump_back, encode_jump_back
from jumpback.core.times import END_OF_TIME, format_time, parse_time
from tests.core.reading import T0, logs, reading

GOOD = {"student": "s", "material": "m", "action": "flip", "page": 2, "to": 1, "time": T0}


def sent(**changes):
    return json.dumps({k: v for k, v in (GOOD | changes).items() if v != "absent"}).encode()


@pytest.mark.parametrize(
    "time",
    [
        T0,
        T0 // 1000,
        T0 / 1000,
        "2027-01-15T08:00:00Z",
        "2027-01-15T17:00:00.000+09:00",
        "2027-01-15 08:00:00",
    ],
)
def test_every_spelling_of_a_time_is_the_same_time(time):
    assert decode_event(sent(time=time)).time == T0


def test_integers_are_names_nulls_are_absent_and_unknown_fields_are_ignored():
    raw = sent(student=17, material=0, session=3, id=4, pages=None, via=None, colour={"a": [1]})
    assert decode_event(raw) == Event("17", "0", "flip", T0, 2, 1, "3", "4")


@pytest.mark.parametrize(
    ("raw", "reason"),
    [
        (b"", "not JSON"),
        (b"page 3", "not JSON"),
        (sent().replace(b'"s"', b'"\xff"'), "not JSON"),
        (sent(student="\ud800"), "not JSON"),
        (sent(time=float("nan")), "not JSON"),
        (b"[1]", "Expected `object`"),
        (sent(student="absent"), "missing required field `student`"),
        (sent(student=None), "student: "),
        (sent(student=""), "student: "),
        (sent(student=True), "student: "),
        (sent(student=10**300), "student: "),
        (sent(material="m" * 257), "material: "),
        (sent(action="scroll"), "action: .*scroll"),
        (sent(page=0), "page: .*>= 1"),
        (sent(to=10**9), "to: .*<= 10000"),
        (sent(page="2"), "page: "),
        (sent(page=2.5), "page: "),
        (sent(page="absent", to="absent"), "page: a flip needs"),
        (sent(action="open", page=None), "page: an open needs"),
        (sent(time="yesterday"), "time: 'yesterday' is not ISO 8601"),
        (sent(time="2027-01-15"), "time: .* has no time of day"),
        (sent(time=-1), "time: .*1970"),
        (sent(time=1e300), "time: .*2199"),
        (sent(note="x" * 20_000), "the limit is 16,384"),
        (sent(note=0).replace(b": 0}", b":" + b"[" * 7000 + b"]" * 7000 + b"}"), "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_event_is_refused_with_its_cause(raw, reason):
    with pytest.raises(InvalidMessage, match=reason):
        decode_event(raw)


any_json = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(st.characters())
    | st.datetimes().map(str),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)
near_events = st.dictionaries(st.sampled_from(Event.__struct_fields__), any_json, max_size=2).map(
    lambda c: sent(**c)
)


@given(near_events | st.binary())
def test_any_record_is_refused_or_survives_a_round_trip(raw):
    try:
        event = decode_event(raw)
    except InvalidMessage:
        return
    assert decode_event(encode_event(event)) == event


@given(st.integers(0, END_OF_TIME - 1))
def test_times_keep_every_millisecond(time):
    assert parse_time(format_time(time)) == time


@given(logs)
def test_jump_backs_survive_a_round_trip(events):
    found = list(find_jump_backs(events))
    assert [decode_jump_back(encode_jump_back(jump)) for jump in found] == found


def test_format_1_of_the_training_topic_opens():
    record = (
        b'{"version":1,"id":"e42b5794f3066af5afbfb8f41aebe7fa","student":"s","material":"m","session":"",'
        b'"start_page":9,"end_page":8,"time":"2027-01-15T08:00:10.000Z","completed":"2027-01-15T08:00:20.000Z",'
        b'"stay_ms":10000,"flips":1,"via":null,"pages":null,"context":[[9,10000,0]],"unknown":1}'
    )
    assert [decode_jump_back(record)] == list(find_jump_backs(reading("0 open 9, 10 9>8, 20 8>9")))
    with pytest.raises(InvalidMessage, match="version 2"):
        decode_jump_back(record.replace(b'"version":1', b'"version":2'))
