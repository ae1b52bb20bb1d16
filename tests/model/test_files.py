from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from jumpback.core.recommendations import Request
from jumpback_model import files
from jumpback_model.files import InvalidModel, dump_model, load_model
from jumpback_model.history import History
from jumpback_model.identities import Vocabulary
from jumpback_model.models import FALLBACK
from jumpback_model.networks import NETWORKS
from jumpback_model.serving import recommend
from tests.model.making import course_cases, fitted


@pytest.mark.parametrize("kind", NETWORKS)
def test_a_model_comes_back_as_it_was(kind):
    model = fitted(kind)
    loaded = load_model(dump_model(model))
    assert (loaded.name, loaded.students, loaded.trained_on) == (model.name, model.students, model.trained_on)
    assert loaded.learned_until == model.learned_until > 0
    assert dump_model(loaded) == dump_model(model)
    np.testing.assert_array_equal(loaded.scores(course_cases()), model.scores(course_cases()))


def test_any_flipped_bit_is_refused():
    for model, bits in ((FALLBACK, None), (fitted("npr+"), 1000), (fitted("npr"), 1000)):
        raw = dump_model(model)
        for bit in Random(0).sample(range(8 * len(raw)), bits or 8 * len(raw)):
            damaged = bytearray(raw)
            damaged[bit // 8] ^= 1 << bit % 8
            with pytest.raises(InvalidModel):
                load_model(bytes(damaged))


def test_any_truncation_is_refused():
    raw = dump_model(fitted("npr+"))
    for length in range(len(raw)):
        with pytest.raises(InvalidModel):
            load_model(raw[:length])


@given(st.binary())
def test_noise_is_refused(raw):
    with pytest.raises(InvalidModel):
        load_model(raw)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"weights": {"slopes": np.zeros(2, np.float32)}}, "shapes"),
        ({"weights": {}}, "shapes"),
        ({"weights": {"slopes": np.full(5, np.nan, np.float32)}}, "finite"),
        ({"weights": {"slopes": np.full(5, 3e38, np.float32)}}, "finite"),
        ({"weights": {"slopes": np.zeros(5, np.int32)}}, "finite"),
        ({"kind": "oracle"}, "unknown"),
        ({"vocabulary": Vocabulary(pages=(10**6,))}, "page"),
    ],
)
def test_a_whole_file_of_an_unsound_model_is_refused(changes, cause):
    with pytest.raises(InvalidModel, match=cause):
        load_model(dump_model(replace(FALLBACK, **changes)))


def test_another_programs_safetensors_file_is_refused():
    with pytest.raises(InvalidModel):
        load_model(safetensors.numpy.save({"slopes": np.zeros(5, np.float32)}))


def test_another_version_is_named(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(files, "VERSION", 99)
        raw = dump_model(FALLBACK)
    with pytest.raises(InvalidModel, match="version 99"):
        load_model(raw)


@pytest.mark.parametrize(("kind", "probability"), [("npr+", 0.5578), ("npr", 0.1773)])
def test_a_file_in_format_1_opens_and_answers_as_it_did(kind, probability):
    model = load_model((Path(__file__).parent / f"format-1/simulated-{kind}.model").read_bytes())
    request = Request("sim-student-1", "sim-book-1", "", 12, 0, None, [(4, 60_000, 5000)], "seek", None, 0)
    best = recommend(model, [request], History())[0].ranked[0]
    assert (best.page, best.probability) == (11, pytest.approx(probability, abs=0.0001))
