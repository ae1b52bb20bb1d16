import msgspec

from jumpback_model.history import MAX_VISITS, History, MaterialRecord, StudentRecord
from jumpback_model.serving import recommend
from tests.model.making import ask, course_jumps, fitted, history_of, jump


def test_a_student_counts_once_for_a_page_however_often_they_return():
    history = history_of([jump(9, 2), jump(8, 2), jump(9, 2), jump(9, 2, "bo"), jump(9, 3)])
    assert history.materials["book"].visitors().tolist() == [0, 2, 1]


def test_a_page_reached_by_a_shortcut_counts_only_if_the_student_moved_on_from_it():
    history = history_of([jump(9, 2, via="shortcut"), jump(9, 3, via="shortcut", flips=2)])
    assert history.materials["book"].visitors().tolist() == [0, 0, 1]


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
    assert len(msgspec.msgpack.encode(history.materials["book"])) < 33_000


def test_a_student_who_invents_materials_fills_only_so_much():
    history = history_of(jump(9, 2, material=f"junk-{i}") for i in range(2 * MAX_VISITS))
    assert len(history.materials) == MAX_VISITS
    assert len(msgspec.msgpack.encode(history.students["ann"])) < 33_000
