"""Why a shortcut is offered, in a few words that are true of the data."""

from jumpback.core.times import MINUTE, SECOND
from jumpback_model.cases import Case

MIN_CLASSMATES = 5  # a smaller count could point to a person
_LONG_READ = 30 * SECOND


def reason(case: Case, page: int) -> str:
    read = sum([stay for read_page, stay, _ in case.context if read_page == page])
    if read >= _LONG_READ:
        return _time_read(read)
    returned = case.habits.visited(case.material, page)
    _, visitors, _ = case.crowd.find(page)
    classmates = int(visitors) - returned
    if classmates >= MIN_CLASSMATES:
        return f"{classmates:,} classmates went back here"
    if returned:
        return "you went back here before"
    if read >= SECOND:
        return _time_read(read)
    if page == 1:
        return "the first page"
    return "the page before" if page == case.reach else f"{case.reach + 1 - page:,} pages back"


def _time_read(millis: int) -> str:
    return (
        f"you read this for {millis // MINUTE} min"
        if millis >= MINUTE
        else f"you read this for {millis // SECOND} s"
    )
