"""Teaches backscatter to date cuts, with the plain cuts of well-observed NDVI series as labels."""

from dataclasses import replace

import numpy as np

from grazing_core.detection.method import radar
from grazing_core.detection.method.backscatter import REACH_DAYS, STEP_DAYS, Backscatter, BackscatterModel
from grazing_core.detection.method.passes import REPEAT_DAYS, Passes
from grazing_core.detection.method.plain_cuts import PlainCuts
from grazing_core.evaluation.scaling import Scaling
from grazing_core.imagery.bands import RADAR

# A label covers the days this near to its cut.
LABEL_DAYS = 3
# Other years and places are cut earlier or later, so the network sees the calendar only roughly.
CALENDAR_JITTER_DAYS = 15
# Each copy of the data keeps this share of the tracks, since most places have fewer than four.
TRACK_SHARES = (1.0, 1.0, 0.6, 0.35)
UNITS = 64
EPOCHS = 30
BATCH = 512
WEIGHT_DECAY = 0.03
LOWEST_EXPECTED = 0.3


def fit_backscatter_model(passes: Passes, labels: PlainCuts, seed: int = 0) -> BackscatterModel:
    """Fitted to copies of the passes with fewer and fewer tracks, and then calibrated on the same."""
    from sklearn.neural_network import MLPClassifier

    random = np.random.default_rng(seed)
    copies = [Backscatter.of(_thinned(passes, share, random)) for share in TRACK_SHARES]
    examples = [_examples(copy, labels, random) for copy in copies]
    features, targets = (np.concatenate(part) for part in zip(*examples))
    scaling = Scaling.fit(features)
    estimator = MLPClassifier(
        (UNITS,), alpha=WEIGHT_DECAY, batch_size=BATCH, random_state=random.integers(2**31)
    )
    for _ in range(EPOCHS):
        estimator.partial_fit(scaling(features), targets, classes=[False, True])
    # With the scaling folded into the first layer.
    hidden = estimator.coefs_[0] / scaling.spread[:, None]
    layers = (
        hidden,
        estimator.intercepts_[0] - scaling.mean @ hidden,
        estimator.coefs_[1][:, 0],
        estimator.intercepts_[1],
    )
    model = BackscatterModel(*(np.asarray(part, np.float32) for part in (*layers, (1, 0))))
    return replace(model, calibration=_calibration(model, copies, labels))


def _calibration(model: BackscatterModel, copies: list[Backscatter], labels: PlainCuts) -> np.ndarray:
    """A logistic regression of whether each peak on an observed day has a plain cut within reach."""
    from sklearn.linear_model import LogisticRegression

    near_cut, expected, real = labels.near_cut(REACH_DAYS), [], []
    for copy in copies:
        daily = model.expected_cuts(copy, np.ones_like(near_cut))
        owner, day = radar.peaks(daily, LOWEST_EXPECTED)
        known = labels.observed[owner, day]
        expected.append(daily[owner, day][known])
        real.append(near_cut[owner, day][known])
    line = LogisticRegression().fit(np.log(np.concatenate(expected))[:, None], np.concatenate(real))
    return np.array([line.coef_[0, 0], line.intercept_[0]], np.float32)


def _examples(
    backscatter: Backscatter, labels: PlainCuts, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A sample of the days that are plainly near a cut or plainly not."""
    cut = labels.near_cut(LABEL_DAYS)
    usable = (cut | (labels.observed & ~labels.doubtful)) & backscatter.readable
    owner, day = np.nonzero(usable & (random.integers(STEP_DAYS, size=usable.shape) == 0))
    jitter = random.integers(-CALENDAR_JITTER_DAYS, CALENDAR_JITTER_DAYS + 1, cut.shape)
    jittered = replace(backscatter, spring_day=backscatter.spring_day + jitter)
    return jittered.features(owner, day), cut[owner, day]


def _thinned(passes: Passes, share: float, random: np.random.Generator) -> Passes:
    """Each field keeps this share of the tracks, drawn at random."""
    seasons, days = passes.spring_day.shape
    kept = (random.random((seasons, REPEAT_DAYS)) < share)[:, np.arange(days) % REPEAT_DAYS]
    thinned = {band: np.where(kept, passes.values[band], np.nan) for band in RADAR}
    return replace(passes, values=passes.values | thinned)
