"""xAPI statements, as H5P and the PDF annotator send them."""

from typing import Any

from jumpback.logs.formats.layout import Record, Vocabulary, dig, page_from_zero

_ENDING_POINT = "http://id.tincanapi.com/extension/ending-point"
_ANNOTATED_PAGE = "http://www.risc-inc.com/annotator/extensions/page"


def _convert(record: Record) -> Record:
    if not _recognises(record):
        return {"fault": "not an xAPI statement"}
    statement = record.get("statement", record)
    verb = str(dig(statement, "verb", "id")).rstrip("/").rpartition("/")[2]
    event = {
        "student": _actor(statement["actor"]),
        "material": dig(statement, "object", "id"),
        "time": statement.get("timestamp") or statement.get("stored"),
        "id": statement.get("id"),
    }
    if verb == "progressed" and (to := _extension(statement, _ENDING_POINT)) is not None:
        return event | {"action": "flip", "to": to}
    if verb == "annotated" and (index := _extension(statement, _ANNOTATED_PAGE)) is not None:
        material = _parent(statement) or event["material"]  # the object is the note; the book is its parent
        return event | {"action": "mark", "page": page_from_zero(index), "material": material}
    return {"skip": f"{verb} with no page" if verb in ("progressed", "annotated") else verb}


def _recognises(record: Record) -> bool:
    statement = record.get("statement", record)  # a record store's own export wraps each one
    return all(isinstance(dig(statement, part), dict) for part in ("actor", "verb"))


def _actor(actor: Record) -> Any:
    """An agent has exactly one of these identifiers; its `name` is not one."""
    return (
        dig(actor, "account", "name") or actor.get("mbox") or actor.get("mbox_sha1sum") or actor.get("openid")
    )


def _extension(statement: Record, name: str) -> Any:
    holders = (dig(statement, "object", "definition"), statement.get("result"), statement.get("context"))
    return next((found for holder in holders if (found := dig(holder, "extensions", name)) is not None), None)


def _parent(statement: Record) -> Any:
    parents = dig(statement, "context", "contextActivities", "parent")
    return dig(parents[0] if isinstance(parents, list) and parents else parents, "id")


STATEMENTS = Vocabulary("xapi", _recognises, _convert)
