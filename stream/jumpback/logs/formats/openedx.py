"""The textbook events of an Open edX tracking log."""

import orjson

from jumpback.logs.formats.layout import Record, Vocabulary, dig

_NAVIGATED = "textbook.pdf.page.navigated"


def _convert(record: Record) -> Record:
    kind, details = record.get("event_type"), record.get("event")
    if not isinstance(kind, str):
        return {"fault": "not an Open edX event"}
    if kind not in ("book", _NAVIGATED):
        return {"skip": "request" if kind.startswith("/") else kind}  # a request's type is its whole address
    if isinstance(details, str):
        try:
            details = orjson.loads(details)
        except orjson.JSONDecodeError:
            return {"fault": "event: not JSON"}
    return {
        "student": record.get("username") or dig(record, "context", "user_id"),
        "material": dig(details, "chapter"),
        "action": "flip",
        "page": dig(details, "old"),
        "to": dig(details, "page" if kind == _NAVIGATED else "new"),
        "time": record.get("time"),
        "session": record.get("session"),
    }


TRACKING_LOG = Vocabulary("openedx", lambda record: record.keys() >= {"event_type", "event"}, _convert)
