"""The paper's two experiments: train on the first 80%, then judge a few listed end pages for each jump-back.

As in the paper, the list for a start page holds the pages that anyone in the log went back to from it. So it
always holds the right answer, which a live service cannot count on.
"""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
from scipy.special import expit, softmax
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

from jumpback.core.jump_backs import JumpBack
from jumpback_model.baselines import Random
from jumpback_model.cases import batches, cases_at_the_time
from jumpback_model.examples import end_pages, negatives
from jumpback_model.history import span_of
from jumpback_model.methods import Method
from jumpback_model.splits import split_by_time

TRAINING_SHARE = 0.8
HITS_AT = (1, 2, 3, 4, 5)

Figures = dict[str, float | None]


def paper_figures(jump_backs: Sequence[JumpBack], method: Method, seeds: Sequence[int]) -> Figures:
    """AUC, precision, recall, F1 and hits@n, each the mean over the seeds. None where it has no meaning."""
    runs = [_run(jump_backs, method, seed) for seed in seeds]
    return {
        name: None if runs[0][name] is None else fmean(run[name] or 0 for run in runs) for name in runs[0]
    }


def _run(jump_backs: Sequence[JumpBack], method: Method, seed: int) -> Figures:
    [split] = split_by_time(jump_backs, TRAINING_SHARE, 1)
    tests, ranker = split.tests, method.fit_to(split, seed)
    listed, random = end_pages(jump_backs), np.random.default_rng(seed)
    labels: list[bool] = []
    chances: list[float] = []
    ranks = []
    for positions, cases in batches(cases_at_the_time(tests, split.known)):
        for position, scores in zip(positions, ranker.scores(cases), strict=True):
            test, truth = tests[position], span_of(tests[position])
            spans = [test.start_page - page for page in reversed(listed[test.material, test.start_page])]
            own = scores[np.array(spans) - 1].astype(np.float64)
            chance_of = dict(zip(spans, expit(own) if method.classifier else softmax(own), strict=True))
            for span in (truth, *negatives(test, truth, listed, random)):
                labels.append(span == truth)
                chances.append(chance_of[span])
            if isinstance(ranker, Random):  # the paper's draws from all earlier pages
                spans, own = list(range(1, test.start_page)), scores[: test.start_page - 1]
            ranks.append(np.argsort(-own, kind="stable").tolist().index(spans.index(truth)) + 1)

    figures: Figures = dict.fromkeys(("auc", "precision", "recall", "f1"))
    if (method.classifier or method.has_probabilities) and not isinstance(ranker, Random) and not all(labels):
        precision, recall, f1, _ = precision_recall_fscore_support(
            labels, np.array(chances) > 0.5, average="binary", zero_division=0
        )
        figures = {
            "auc": float(roc_auc_score(labels, chances)),
            "precision": float(precision),
            "recall": float(recall),
            "f1": float(f1),
        }
    return figures | {f"hits@{n}": fmean(rank <= n for rank in ranks) for n in HITS_AT}
