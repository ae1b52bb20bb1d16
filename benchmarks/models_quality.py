"""NPR+ against the span prior, against LightGBM on the same features, and without each of its features.

python -m benchmarks.models_quality LOG
"""

from collections.abc import Iterable, Sequence
from functools import partial

import click
import lightgbm
import numpy as np
from scipy.special import softmax

from jumpback.cli.log_options import with_logs
from jumpback.core.engine import find_jump_backs
from jumpback.core.events import Event
from jumpback.core.jump_backs import JumpBack
from jumpback_model.cases import Case
from jumpback_model.examples import choices, fair_sample
from jumpback_model.features import PAGE_FEATURES, SITUATION_FEATURES, SPAN_FEATURES, Features, describe
from jumpback_model.fitting import fit_softmax
from jumpback_model.methods import METHODS, Method
from jumpback_model.models import Model, Scores
from jumpback_model.networks import span_prior
from jumpback_model.service_protocol import MEASURES, TRAINING_SHARE, is_far, outcomes, resampled_means
from jumpback_model.splits import split_by_time, tests_of
from jumpback_model.tables import markdown

SEEDS = (0, 1, 2)
REMOVABLE = (*PAGE_FEATURES[len(SPAN_FEATURES) :], *SITUATION_FEATURES)


class Boosted:
    """LightGBM with NPR+'s features, examples and loss. It too starts from the span prior.

    The number of trees is chosen on the latest 15% of the training data, then it is fitted on all of it.
    """

    def __init__(self, jump_backs: Sequence[JumpBack], seed: int) -> None:
        examples = choices(fair_sample(jump_backs), jump_backs, np.random.default_rng(seed))
        self.prior = fit_softmax("prior", examples, seed)
        start = span_prior(self.prior, examples.features) + examples.offsets
        rows, real = _rows(examples.features), examples.offsets >= 0
        chosen = np.arange(real.shape[1]) == examples.chosen[:, None]

        def chances(correction: np.ndarray, part: slice) -> np.ndarray:
            scores = start[part].astype(np.float64)
            scores[real[part]] += correction
            return softmax(scores, axis=1)[real[part]]

        def dataset(part: slice) -> lightgbm.Dataset:
            return lightgbm.Dataset(rows[part][real[part]], chosen[part][real[part]])

        def boost(part: slice, trees: int, **options: object) -> lightgbm.Booster:
            def objective(correction: np.ndarray, data: lightgbm.Dataset) -> tuple[np.ndarray, np.ndarray]:
                p = chances(correction, part)
                return p - data.get_label(), p * (1 - p)

            settings = {"learning_rate": 0.05, "num_leaves": 15, "lambda_l2": 10, "feature_fraction": 0.8}
            plumbing = {
                "objective": objective,
                "metric": "None",
                "seed": seed,
                "num_threads": 1,
                "verbose": -1,
            }
            return lightgbm.train(settings | plumbing, dataset(part), trees, **options)

        def loss(correction: np.ndarray, data: lightgbm.Dataset) -> tuple[str, float, bool]:
            return "log-loss", -np.log(chances(correction, late)[data.get_label() > 0]).mean(), False

        cut = len(real) * 85 // 100
        early, late = slice(cut), slice(cut, None)
        stop = lightgbm.early_stopping(30, verbose=False)
        trial = boost(early, 1000, valid_sets=[dataset(late)], feval=loss, callbacks=[stop])
        self.booster = boost(slice(None), trial.best_iteration)

    def scores(self, cases: Sequence[Case]) -> Scores:
        features = describe(cases)
        rows = _rows(features)
        correction = self.booster.predict(rows.reshape(-1, rows.shape[2]), num_threads=1)
        return span_prior(self.prior, features) + correction.reshape(rows.shape[:2])


def _rows(features: Features) -> np.ndarray:
    """By case, candidate and feature."""
    situation = features.situation[:, :, None].repeat(features.pages.shape[2], 2)
    return np.concatenate([features.pages, situation], 1).transpose(0, 2, 1)


def without(features: Sequence[str], jump_backs: Sequence[JumpBack], seed: int) -> Model:
    """NPR+ trained with these features at zero, and with no weight on them afterwards."""
    examples = choices(fair_sample(jump_backs), jump_backs, np.random.default_rng(seed))
    of_page, of_situation = np.isin(PAGE_FEATURES, features), np.isin(SITUATION_FEATURES, features)
    examples.features.pages[:, of_page] = examples.features.situation[:, of_situation] = 0
    w = fit_softmax("npr+", examples, seed)
    w["slopes"][of_page] = w["tilts"][:, of_page] = w["from_page"][:, of_page] = 0
    w["tilts"][of_situation] = w["from_situation"][of_situation] = 0
    return Model("npr+", w)


@click.command()
@click.option("--ablation/--no-ablation", default=True, help="Also leave out each feature in turn.")
@with_logs
def main(events: Iterable[Event], ablation: bool) -> None:
    """Print each variant's figures, and how far they are from NPR+'s, with paired 95% intervals."""
    splits = split_by_time(list(find_jump_backs(events)), TRAINING_SHARE, 5)
    students = np.array([test.student for test in tests_of(splits)])
    far = [is_far(test) for test in tests_of(splits)]
    methods = [METHODS["npr+"], METHODS["prior"], Method("LightGBM", Boosted)]
    if ablation:
        methods += [Method(f"without {name}", partial(without, [name])) for name in REMOVABLE]

    columns = [
        (MEASURES.index("log_loss"), slice(None), 4),
        (MEASURES.index("presses_shortcuts"), slice(None), 3),
        (MEASURES.index("presses_shortcuts"), far, 2),
    ]
    rows, reference = [], None
    for method in methods:
        click.echo(method.title, err=True)
        measured = outcomes(splits, method, SEEDS)
        reference = measured if reference is None else reference
        rows.append([method.title])
        for column, tests, digits in columns:
            excess = (measured - reference)[tests][:, [column]]
            low, high = np.percentile(resampled_means(excess, students[tests]), [2.5, 97.5])
            difference = f"{excess.mean():+.{digits}f} ±{(high - low) / 2:.{digits}f}" if excess.any() else ""
            rows[-1] += [f"{measured[tests, column].mean():.{digits}f}", difference]
    print(
        markdown(
            ["method", "log-loss", "over NPR+", "presses", "over NPR+", "far presses", "over NPR+"], rows
        )
    )


if __name__ == "__main__":
    main()
