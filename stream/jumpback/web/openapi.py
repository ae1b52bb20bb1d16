"""The messages in the OpenAPI document, derived from the types that check them."""

from typing import Any

import msgspec

from jumpback.core.events import Event
from jumpback.core.recommendations import Recommendation
from jumpback.web.limits import MAX_BATCH_EVENTS, MAX_BODY_BYTES, MAX_STREAMS


class Accepted(msgspec.Struct):
    accepted: int


class Refusal(msgspec.Struct):
    detail: str


(_EVENT, _RECOMMENDATION, _ACCEPTED, _REFUSAL), SCHEMAS = msgspec.json.schema_components(
    [Event, Recommendation, Accepted, Refusal], ref_template="#/components/schemas/{name}"
)
SCHEMAS["Recommendation"]["properties"]["time"] = {"type": "string", "format": "date-time"}  # as encoded


def _response(description: str, schema: object = _REFUSAL, kind: str = "application/json") -> dict[str, Any]:
    return {"description": description, "content": {kind: {"schema": schema}}}


_UNKNOWN_CALLER = _response("The token is missing, expired or forged.")

SEND_EVENTS = {
    "requestBody": {
        "required": True,
        "content": {
            "application/json": {
                "schema": {
                    "oneOf": [_EVENT, {"type": "array", "items": _EVENT, "maxItems": MAX_BATCH_EVENTS}]
                },
                "example": {
                    "student": "s17",
                    "material": "info-03",
                    "action": "seek",
                    "page": 24,
                    "time": "2027-01-02T09:00:31.250Z",
                },
            }
        },
    },
    "responses": {
        "202": _response("Kafka has every event.", _ACCEPTED),
        "401": _UNKNOWN_CALLER,
        "403": _response("An event names another student than the token, or one who was erased."),
        "413": _response(f"Over {MAX_BATCH_EVENTS} events or {MAX_BODY_BYTES:,} bytes."),
        "422": _response("An event is invalid; `detail` names the field."),
        "429": _response("Too many events this minute; see `Retry-After`."),
        "503": _response("Kafka has not confirmed the events. Send them again, with the same ids."),
    },
}

RECOMMENDATIONS = {
    "responses": {
        "200": _response(
            "Each message's `data` is one recommendation.", _RECOMMENDATION, "text/event-stream"
        ),
        "401": _UNKNOWN_CALLER,
        "429": _response(f"The student has {MAX_STREAMS} streams open already."),
    }
}
