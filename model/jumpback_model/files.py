"""A model as one safetensors file, with all but the weights as JSON in its metadata. Loading runs no code."""

from pathlib import Path

import msgspec
import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from jumpback.core.errors import JumpbackError
from jumpback.core.events import MAX_PAGE
from jumpback_model.identities import Vocabulary
from jumpback_model.models import Model
from jumpback_model.networks import NETWORKS

VERSION = 1  # also of the features: weights mean nothing without the features they were trained on

_LARGEST_WEIGHT = 1e4  # far above any that training gives, and far below any that could overflow


class InvalidModel(JumpbackError):
    """A file that is not a whole, sound model of this release."""


class _Versioned(msgspec.Struct):
    version: int


class _Description(_Versioned):
    kind: str
    vocabulary: Vocabulary
    students: list[str]
    trained_on: int
    learned_until: int
    digest: str


class _Metadata(msgspec.Struct):
    jumpback: str  # one entry, because safetensors writes several in no fixed order


class _Header(msgspec.Struct):
    metadata: _Metadata = msgspec.field(name="__metadata__")


def dump_model(model: Model) -> bytes:
    origin = sorted(model.students), model.trained_on, model.learned_until
    description = _Description(VERSION, model.kind, model.vocabulary, *origin, model.digest)
    return safetensors.numpy.save(
        dict(model.weights), {"jumpback": msgspec.json.encode(description).decode()}
    )


def load_model(raw: bytes) -> Model:
    """Raises InvalidModel."""
    try:
        return _load(raw)
    except (SafetensorError, msgspec.DecodeError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InvalidModel(f"not a usable model: {error!s:.200}") from None


def read_model(path: Path) -> Model:
    """Raises InvalidModel, naming the file."""
    try:
        return load_model(path.read_bytes())
    except OSError as error:
        raise InvalidModel(f"{path}: {error.strerror}") from None
    except InvalidModel as error:
        raise InvalidModel(f"{path}: {error}") from None


def _load(raw: bytes) -> Model:
    weights = safetensors.numpy.load(raw)
    # The library gives metadata only for a file on disk. The header is JSON, after its length.
    metadata = msgspec.json.decode(raw[8 : 8 + int.from_bytes(raw[:8], "little")], type=_Header).metadata
    if (version := msgspec.json.decode(metadata.jumpback, type=_Versioned).version) != VERSION:
        raise ValueError(f"its format is version {version}; this release reads {VERSION}")
    about = msgspec.json.decode(metadata.jumpback, type=_Description)
    if about.kind not in NETWORKS:
        raise ValueError(f"its kind, {about.kind!r:.20}, is unknown")
    origin = frozenset(about.students), about.trained_on, about.learned_until
    model = Model(about.kind, weights, about.vocabulary, *origin)
    if model.digest != about.digest:
        raise ValueError("its content does not match its checksum")
    if {name: array.shape for name, array in weights.items()} != NETWORKS[about.kind].shapes(
        about.vocabulary
    ):
        raise ValueError(f"its weights do not have the shapes of {about.kind}")
    if not all(
        array.dtype == np.float32 and (abs(array) <= _LARGEST_WEIGHT).all() for array in weights.values()
    ):
        raise ValueError("its weights are not all finite 32-bit numbers of a sane size")
    if not all(1 <= page <= MAX_PAGE for page in about.vocabulary.pages):
        raise ValueError(f"it names a page that is not from 1 to {MAX_PAGE:,}")
    return model
