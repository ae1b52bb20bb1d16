"""A pinned model. The decision and the file are both kept in Kafka, so that losing Redis undoes neither."""

from contextlib import closing

from jumpback.core.errors import JumpbackError
from jumpback.service.control import Control, read_control, record_pin
from jumpback.service.kafka_clients import kafka_errors, new_producer
from jumpback.service.registry import Registry, is_tainted, usable_model
from jumpback.service.settings import Settings
from jumpback.service.topics import PINNED, read_topic
from jumpback.service.training_topic import Place, delete_records
from jumpback_model.files import dump_model
from jumpback_model.models import FALLBACK, Model

PART_BYTES = 500_000  # a broker's usual limit for a record is 1 MB


def pin(settings: Settings, registry: Registry, model: Model) -> None:
    """Put a model in service until it is released. Raises JumpbackError."""
    if is_tainted(model, read_control(settings).erased):
        raise JumpbackError(f"model {model.name} learned from a student who has been erased")
    if model is not FALLBACK:
        _save_file(settings, model)
        registry.add(model)
    record_pin(settings, model.name)
    registry.pin(model.name)
    _delete_files(settings, but=model.name)


def release(settings: Settings, registry: Registry) -> None:
    """Let the trainer promote again."""
    record_pin(settings, None)
    registry.pin(None)
    _delete_files(settings)


def enforce(settings: Settings, registry: Registry, control: Control) -> list[str]:
    """Make the registry agree with the control topic. Returns the names of the models that it retired."""
    retired = registry.retire(control.erased)
    if (name := control.pinned) and not registry.find(name):
        if not (file := _read_file(settings, name)):  # it was released after `control` was read
            return retired
        model = usable_model(name, file)
        if is_tainted(model, control.erased):
            release(settings, registry)
            return retired
        if model:
            registry.add(model)
    registry.pin(name)
    return retired


def _save_file(settings: Settings, model: Model) -> None:
    file = dump_model(model)
    with closing(new_producer(settings)) as producer, kafka_errors(settings):
        for at in range(0, len(file), PART_BYTES):
            key = f"{model.name}/{at:012}".encode()
            producer.send(settings.name(PINNED), file[at : at + PART_BYTES], key).get(timeout=30)


def _read_file(settings: Settings, name: str) -> bytes:
    parts = {key: part for (_, key), part in _read_parts(settings).items() if key.startswith(f"{name}/")}
    return b"".join(parts[key] for key in sorted(parts))


def _delete_files(settings: Settings, but: str = "") -> None:
    if places := [place for place in _read_parts(settings) if not place.key.startswith(f"{but}/")]:
        delete_records(settings, PINNED, places)


def _read_parts(settings: Settings) -> dict[Place, bytes]:
    latest = {Place.of(record): record.value for record in read_topic(settings, PINNED)}
    return {place: part for place, part in latest.items() if part}
