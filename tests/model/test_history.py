from random import Random

import msgspec
import pytest

from jumpback_model.history import MAX_VISITS, History, MaterialRecord, StudentRecord
from jumpback_model.serving import recommend
from tests.model.making import ask, course_jumps, fitted, history_of, jump


def test_a_student_counts_once_for_a_page_however_often_they_return():
    history = history_of([jump(9, 2), jump(8, 2), jump(9, 2), jump(9, 2, "bo"), jump(9, 3)])
    assert history.materials["book"].visitors().tolist() == [0, 2, 1]


@pytest.mark.parametrize("flips", [1, 2, 5])
def test_a_search_that_took_a_shortcut_adds_nothing_to_the_class(flips):
    history = history_of([jump(9, 2), jump(9, 3, "bo", via="shortcut", flips=flips)])
    assert history.materials == history_of([jump(9, 2)]).materials


def test_pages_visited_in_any_order_each_keep_their_own_count():
    ends = Random(0).choices([1, 2, 3, 255, 256, 257, 700, 9999], k=200)
    history = history_of(jump(10_000, end, f"s{i}") for i, end in enumerate(ends))
    assert history.materials["book"].visitors().tolist() == [ends.count(page) for page in range(1, 10_000)]


def test_a_record_in_hand_is_a_snapshot():
    history = history_of([jump(9, 2)])
    record = history.materials["book"]
    history.add(jump(9, 2, "bo"))
    assert record.visitors().tolist() == [0, 1]


def test_the_stored_records_of_one_request_answer_it_as_the_whole_history_does():
    whole, last = history_of(course_jumps()), course_jumps()[-1]
    student, material = map(
        msgspec.msgpack.encode, (whole.students[last.student], whole.materials[last.material])
    )
    part = History(
        {last.student: msgspec.msgpack.decode(student, type=StudentRecord)},
        {last.material: msgspec.msgpack.decode(material, type=MaterialRecord)},
    )
    model, requests = fitted("npr+"), [ask(22, last.student, last.material)]
    assert recommend(model, requests, part) == recommend(model, requests, whole)
    assert recommend(model, requests, part) != recommend(model, requests, History())
    assert b"student" not in material


def test_a_long_book_with_a_large_class_keeps_a_small_record():
    history = history_of(jump(2000, 1 + i % 1999, f"s{i % 500}") for i in range(10_000))
    assert len(msgspec.msgpack.encode(history.materials["book"])) < 37_000


def test_a_student_who_invents_materials_fills_only_so_much():
    history = history_of(jump(10_000, 9999, material=f"junk-{i}") for i in range(2 * MAX_VISITS))
    assert len(history.materials) == MAX_VISITS
    assert max(len(msgspec.msgpack.encode(record)) for record in history.materials.values()) < 32
    assert len(msgspec.msgpack.encode(history.students["ann"])) < 33_000
