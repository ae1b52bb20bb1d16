import json

import pytest

from jumpback.core.engine import find_jump_backs
from jumpback.core.errors import JumpbackError
from jumpback.core.events import Event
from jumpback.logs.reading import read_events

NOW, SPELLED = 1_712_566_801_000, "2024-04-08T09:00:01Z"
BOOKROLL = "userid,contentsid,operationname,pageno,description,memotext,devicecode,eventtime\n"


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def moves(log):
    return [(event.action, event.page, event.to) for event in log]


@pytest.mark.parametrize(
    ("operation", "page", "description", "meaning"),
    [
        ("OPEN", 3, "NULL", ("open", 3, None)),
        ("CLOSE", "NULL", "NULL", ("close", None, None)),
        ("NEXT", 3, "7", ("flip", 3, 4)),
        ("PREV", 3, "", ("flip", 3, 2)),
        ("prev", 1, "", ("flip", 1, 1)),
        ("PAGE_JUMP", 9, "0", ("flip", 9, 1)),
        ("SEARCH JUMP", 9, "4.0", ("flip", 9, 5)),
        ("SEARCH_JUMP", 9, "entropy", ("flip", 9, None)),
        ("BOOKMARK_JUMP", 9, "4", ("flip", 9, None)),
        *(
            (name, 2, "", ("mark", 2, None))
            for name in ("ADD MARKER", "DELETE_MEMO", "NOTGETIT", "ADD_HW_MEMO")
        ),
    ],
)
def test_bookroll_operations(read, operation, page, description, meaning):
    assert moves(read(f"{BOOKROLL}s,m,{operation},{page},{description},,pc,{SPELLED}")) == [meaning]


def test_other_bookroll_operations_are_counted_and_skipped(read):
    log = read(f"{BOOKROLL}s,m,TIMER_STOP,1,,,pc,{SPELLED}\ns,m,TIMER_STOP,x,,,pc,\n")
    assert (len(log), log.tally.skipped, log.tally.rejected) == (0, {"TIMER_STOP": 2}, {})


def test_a_jump_has_no_destination_in_releases_that_may_count_it_otherwise(read):
    header = BOOKROLL.replace("userid", "ssokid")
    assert moves(read(f"{header}s,m,PAGE_JUMP,9,4,,pc,{SPELLED}")) == [("flip", 9, None)]


def test_a_rejected_row_carries_none_of_the_students_words(read, rejected):
    read(f"{BOOKROLL}s,m,SEARCH_JUMP,x,secret,secret,pc,{SPELLED}\ns,m,NEXT,1,,,pc,{SPELLED}")
    assert len(rejected) == 1
    assert "secret" not in str(rejected)


@pytest.mark.parametrize("given", ["the file", "both", "the folder"])
def test_page_counts_come_from_the_lecture_material_file(write, given):
    stream = write(
        f"{BOOKROLL}s,m,NEXT,1,,,pc,{SPELLED}\ns,x,NEXT,1,,,pc,{SPELLED}", "Course_A_EventStream.csv"
    )
    counts = write("lecture,contentsid,pages\n1,m,67.0\n", "Course_A_LectureMaterial.csv")
    write("userid,score\ns,90\n", "Course_A_QuizScore.csv")
    paths = {"the file": [stream], "both": [counts, stream], "the folder": [stream.parent]}[given]
    assert [event.pages for event in read_events(paths)] == [67, None]


def statement(verb, extensions, **others):
    return {
        "actor": {"name": "A Name", "account": {"homePage": "https://example.edu", "name": "007"}},
        "verb": {"id": f"http://adlnet.gov/expapi/verbs/{verb}"},
        "object": {"id": "book", "definition": {"extensions": extensions}},
        "timestamp": "2024-04-08T18:00:01+09:00",
        **others,
    }


@pytest.mark.parametrize(
    "save",
    [
        lambda records: lines(*records),
        json.dumps,
        lambda records: lines(*({"statement": record, "voided": False} for record in records)),
        lambda records: json.dumps({"statements": records, "more": ""}, indent=2),
        lambda records: "\n".join(json.dumps(record, indent=2) for record in records),
    ],
)
def test_xapi(read, save):
    note = {
        "id": "note",
        "definition": {"extensions": {"http://www.risc-inc.com/annotator/extensions/page": 0}},
    }
    records = [
        statement("progressed", {"http://id.tincanapi.com/extension/ending-point": 4}, id="a"),
        statement("annotated", {}, object=note, context={"contextActivities": {"parent": [{"id": "book"}]}}),
        statement("progressed", {}),
        statement("completed", {}),
    ]
    log = read(save(records))
    assert list(log) == [
        Event("007", "book", "flip", NOW, to=4, id="a"),
        Event("007", "book", "mark", NOW, 1),
    ]
    assert log.tally.skipped == {"progressed with no page": 1, "completed": 1}


def test_caliper(read):
    frame = {"id": "book?index=7", "type": "Frame", "index": 7, "isPartOf": {"id": "book"}}
    event = {"type": "NavigationEvent", "actor": "s", "eventTime": SPELLED, "session": {"id": "tab"}}
    data = [
        {"id": "s", "type": "Person"},
        event | {"object": frame},
        event | {"actor": {"id": "s"}, "object": "book", "target": {"type": "Frame", "index": 2}},
        event | {"type": "AnnotationEvent", "object": {"id": "p", "type": "Page", "isPartOf": "book"}},
        event | {"object": {"id": "p", "type": "Page"}},
    ]
    log = read(lines({"sensor": "x", "data": data}))
    assert moves(log) == [("flip", None, 7), ("flip", None, 2), ("mark", None, None)]
    assert {(e.student, e.material, e.session, e.time) for e in log} == {("s", "book", "tab", NOW)}
    assert log.tally.skipped == {"Person": 1, "NavigationEvent with no page": 1}


@pytest.mark.parametrize(
    "logger", ["", "2024-04-08 09:00:01,618 INFO 29 [tracking] [user 5] [ip 192.0.2.1] logger.py:42 - "]
)
def test_open_edx(read, logger):
    common = {"username": "s", "time": "2024-04-08T09:00:01.000123+00:00", "session": "tab"}
    log = read(
        lines(
            common | {"event_type": "/courses/x/info", "event": "{}"},
            common | {"event_type": "book", "event": json.dumps({"chapter": "c.pdf", "old": 5, "new": 4})},
            common | {"event_type": "textbook.pdf.page.navigated", "event": {"chapter": "c.pdf", "page": 2}},
        ).replace('{"username', logger + '{"username')
    )
    assert list(log) == [
        Event("s", "c.pdf", "flip", NOW, 5, 4, "tab"),
        Event("s", "c.pdf", "flip", NOW, None, 2, "tab"),
    ]
    assert log.tally.skipped == {"request": 1}


COLUMNS = {"student": "Who", "material": "Book", "page": "Slide", "time": "When"}


@pytest.mark.parametrize(("page_is", "pages"), [("reached", (9, 8, 3, 4)), ("left", (1, 9, 8, 3))])
def test_a_mapped_table_says_which_page_it_holds(read, page_is, pages):
    rows = "".join(f"s,m,{page},{time}\n" for page, time in zip(pages, (1, 11, 12, 22), strict=True))
    [jump_back] = find_jump_backs(read("Who,Book,Slide,When\n" + rows, columns=COLUMNS, page_is=page_is))
    assert (jump_back.start_page, jump_back.end_page, jump_back.stay_ms) == (9, 3, 10_000)


def test_a_mapped_page_is_never_guessed(read):
    with pytest.raises(JumpbackError, match="--page-is"):
        read("Who,Book,Slide,When\ns,m,1,1\n", columns=COLUMNS)


def test_mapped_words_become_actions_and_the_rest_are_skipped(read):
    table = "Who,Book,Slide,When,What\ns,m,1,1,Turn Page\ns,m,2,2,zoom\ns,m,2,3,close\n"
    log = read(table, columns=COLUMNS | {"action": "What"}, actions={"turn page": "flip"}, page_is="left")
    assert (moves(log), log.tally.skipped) == ([("flip", 1, None), ("close", 2, None)], {"zoom": 1})


def test_the_format_can_be_named(read):
    both = "student,material,action,page,time," + BOOKROLL + f"a,b,open,1,1,s,m,NEXT,1,,,pc,{SPELLED}"
    assert moves(read(both)) == [("open", 1, None)]
    assert moves(read(both, format="bookroll")) == [("flip", 1, 2)]
    with pytest.raises(JumpbackError, match="reads JSON"):
        read(both, format="xapi")


def test_another_tables_id_is_an_events_only_if_mapped(read):
    table = "ID,Who,Book,Slide,When\n17,s,m,9,1\n17,s,m,3,11\n17,s,m,4,21\n"
    assert len(list(find_jump_backs(read(table, columns=COLUMNS, page_is="reached")))) == 1
    assert {event.id for event in read(table, columns=COLUMNS | {"id": "ID"}, page_is="reached")} == {"17"}


def test_a_flip_that_names_only_its_destination_keeps_it_whatever_the_page_means(read):
    assert moves(read("student,material,action,to,time\ns,m,flip,3,5\n", page_is="reached")) == [
        ("flip", None, 3)
    ]
