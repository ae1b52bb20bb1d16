"""Log files in, events out, in order of time."""

from collections.abc import Sequence
from pathlib import Path

import orjson
import polars as pl

from jumpback.core.events import Event, decode_event
from jumpback.logs.options import ReadOptions


def read_events(paths: Sequence[str | Path], options: ReadOptions | None = None) -> list[Event]:
    events = []
    for path in map(Path, paths):
        if path.suffix != ".csv":
            events += map(decode_event, path.read_bytes().splitlines())
            continue
        for row in pl.read_csv(path, null_values="NULL").iter_rows(named=True):
            if "operationname" in row:
                name, page = row["operationname"], row["pageno"]
                action = {"OPEN": "open", "CLOSE": "close", "NEXT": "flip", "PREV": "flip"}.get(name)
                to = {"NEXT": page + 1, "PREV": max(1, page - 1)}.get(name) if page else None
                if name.endswith("JUMP"):
                    action, to = "flip", int(row["description"]) + 1
                elif name.endswith(("MARK", "MARKER", "MEMO")):
                    action = "mark"
                if not action:
                    continue
                row = {
                    "student": row["userid"],
                    "material": row["contentsid"],
                    "action": action,
                    "page": page,
                    "to": to,
                    "time": row["eventtime"],
                    "session": row["devicecode"],
                }
            events.append(decode_event(orjson.dumps(row)))
    return sorted(events, key=lambda event: event.time)
