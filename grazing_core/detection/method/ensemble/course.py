"""The default CNN-LSTM for series, which reads the course of a season at even steps.

The paper's layers are sized for chips, and see neither when a date was nor how fast the sward changed. Here
each step has the bands and indices, their change since the step before, and its place in the season. A 1 x 1
convolution feeds the bidirectional LSTM, and the heads read the mean of its states over the whole season.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional

from grazing_core import labels
from grazing_core.detection.method.adam import Adam
from grazing_core.detection.method.ensemble.architecture import GATE_WIDTH, MEMBERS, UNITS
from grazing_core.detection.method.ensemble.batches import SHARE_OF_DATES_DROPPED, SHARE_OF_SERIES_THINNED
from grazing_core.detection.method.ensemble.lstm import run_lstms
from grazing_core.detection.method.ensemble.network import uniform
from grazing_core.detection.method.ensemble.training import Epoch
from grazing_core.detection.method.observations import REFLECTANCE_FLOOR, Observations
from grazing_core.evaluation.scaling import Scaling

# A step is the mean of three days within it: a fortnight, in a season from April to October.
STEPS, DAYS_PER_STEP = 15, 3
FILTERS = 24
# Mowing is only learned from: it teaches the shared layers what a cut looks like.
HEADS = {
    "grazed": labels.is_grazed,
    "in_use": lambda label: label != labels.NO_ACTIVITY,
    "mown": labels.is_mown,
}
# Means of states are small, and Adam's steps have a fixed size, so without these gains both would learn late.
_HEAD_GAIN, _REGION_GAIN = 10.0, 5.0
_BATCH, _LEARNING_RATE, _WEIGHT_DECAY = 64, 0.01, 0.003
_UPDATES, _FEWEST_EPOCHS, _MOST_EPOCHS = 135, 5, 40
# In standard deviations. The level's noise is the same all season, as another soil or sward would be.
_INPUT_LIMIT, _STEP_NOISE, _LEVEL_NOISE = 3.0, 0.3, 0.3
# Of each signal: its level, change, rise and fall.
_VIEWS = 4


def courses(observations: Observations, bands: Sequence[str]) -> np.ndarray:
    """(field-season, step, view x signal), with NaN for the steps after the last clear date."""
    signals = observations.signals(bands)
    signals |= {band: np.log(signals[band] + REFLECTANCE_FLOOR) for band in bands}
    days = np.rint(np.linspace(0, observations.length - 1, STEPS * DAYS_PER_STEP)).astype(int)
    by_day = observations.on_days(np.column_stack(list(signals.values())), days)
    level = by_day.reshape(len(observations), STEPS, DAYS_PER_STEP, -1).mean(axis=2)
    change = np.diff(level, axis=1, prepend=level[:, :1])
    # The root lets the small swings of grazing count beside the large ones of a cut.
    views = np.concatenate([level, change, np.sqrt(change.clip(0)), np.sqrt((-change).clip(0))], axis=-1)
    views[days[::DAYS_PER_STEP] > observations.day[observations.ends, None]] = np.nan
    return views


class CourseEnsemble(nn.Module):
    """Independent members, computed together."""

    def __init__(self, channels: int, seed: int = 0) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(seed)
        self.filters = uniform(generator, channels, MEMBERS * FILTERS, channels)
        self.filter_bias = uniform(generator, channels, MEMBERS * FILTERS, 1)
        self.calendar_weight = uniform(generator, channels, MEMBERS * FILTERS, 2)
        self.input_weight = uniform(generator, UNITS, MEMBERS, 2 * GATE_WIDTH, FILTERS)
        self.gate_bias = uniform(generator, UNITS, MEMBERS, 2 * GATE_WIDTH, 1)
        self.recurrent_weight = uniform(generator, UNITS, 2 * MEMBERS, GATE_WIDTH, UNITS)
        self.head_weight = uniform(generator, 2 * UNITS, MEMBERS, len(HEADS), 2 * UNITS)
        self.head_bias = uniform(generator, 2 * UNITS, MEMBERS, len(HEADS), 1)

    def forward(self, inputs: Tensor) -> Tensor:
        """Logits (field, member, head) of standardised courses."""
        calendar = torch.outer(torch.tensor([1.0, 2.0]), torch.linspace(0, torch.pi, STEPS)).cos()
        by_step = (self.calendar_weight @ calendar + self.filter_bias).T[:, :, None]
        features = torch.baddbmm(by_step, self.filters.expand(STEPS, -1, -1), inputs.permute(1, 2, 0)).relu_()
        # Each direction runs as a member of its own.
        both_ways = torch.cat([features, features.flip(0)], dim=1).view(-1, FILTERS, len(inputs))
        bias, weight = (
            torch.cat(one.split(GATE_WIDTH, dim=1)).repeat(STEPS, 1, 1)
            for one in (self.gate_bias, self.input_weight)
        )
        gates = torch.baddbmm(bias, weight, both_ways).unflatten(0, (STEPS, -1))
        states = run_lstms(gates, self.recurrent_weight).mean(dim=0)
        logits = _HEAD_GAIN * self.head_weight @ torch.cat(states.split(MEMBERS), dim=1) + self.head_bias
        return logits.permute(2, 0, 1)

    def penalty(self) -> Tensor:
        weights = (self.filters, self.input_weight, self.recurrent_weight, self.head_weight)
        return torch.stack([weight.square().sum() for weight in weights]).sum()


@dataclass(frozen=True)
class FittedCourse:
    """`scaling` is by step and channel, so the network sees departures from the labelled fields' course.

    The members vote on `find`.
    """

    network: CourseEnsemble
    scaling: Scaling
    find: labels.Find
    curve: tuple[Epoch, ...] = ()

    def chances(self, observations: Observations, bands: Sequence[str]) -> dict[str, np.ndarray]:
        """(field-season, member) for each of the `HEADS`, as if its two answers were equally common."""
        with torch.inference_mode():
            logits = self.network(_standardised(courses(observations, bands), self.scaling))
        return dict(zip(HEADS, logits.double().sigmoid().permute(2, 0, 1).numpy(), strict=True))


def fit_course(
    observations: Observations,
    bands: Sequence[str],
    rows: pd.DataFrame,
    find: labels.Find,
    most_epochs: int | None = None,
    seed: int = 0,
    report: Callable[[float], None] = lambda share_done: None,
) -> FittedCourse:
    """`rows` matches the field-seasons, with a `label` and perhaps a `region`.

    Each region gets an offset that is then dropped, so that no weight learns where a field is.
    """
    rng, generator = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
    scaling = Scaling.fit(courses(observations, bands).reshape(len(rows), -1))
    network = CourseEnsemble(len(scaling.mean) // STEPS, seed)
    region = pd.factorize(rows.get("region", pd.Series(0, rows.index)), use_na_sentinel=False)[0]
    offsets = torch.zeros(region.max() + 1, 1, len(HEADS), requires_grad=True)
    truth = torch.tensor(np.column_stack([is_true(rows["label"]) for is_true in HEADS.values()]))[:, None]
    share = truth.float().mean(dim=0)
    weights, targets = 0.5 / torch.where(truth, share, 1 - share), truth.float().expand(-1, MEMBERS, -1)

    optimiser = Adam([*network.parameters(), offsets], _LEARNING_RATE)
    batches = max(len(rows) // _BATCH, 1)
    epochs = min(max(_UPDATES // batches, _FEWEST_EPOCHS), most_epochs or _MOST_EPOCHS)
    curve = []
    for done in range(epochs):
        # Steady for half of the epochs, then falling towards zero.
        optimiser.learning_rate = _LEARNING_RATE * min(1, 2 * (1 - done / epochs))
        inputs = _standardised(courses(_thinned(observations, rng), bands), scaling)
        inputs, total = _with_noise(inputs, generator), 0.0
        for chosen in np.array_split(rng.permutation(len(rows)), batches):
            logits = network(inputs[chosen]) + _REGION_GAIN * offsets[region[chosen]]
            losses = functional.binary_cross_entropy_with_logits(
                logits, targets[chosen], weights[chosen], reduction="none"
            ).mean(dim=0)
            (losses.sum() + _WEIGHT_DECAY * network.penalty()).backward()
            optimiser.step()
            total += float(losses.detach().mean())
        curve.append(Epoch(done + 1, total / batches, np.nan))
        report((done + 1) / epochs)
    return FittedCourse(network, scaling, find, tuple(curve))


def _standardised(views: np.ndarray, scaling: Scaling) -> Tensor:
    """Steps that have not been seen become the mean, which speaks for neither answer."""
    return torch.from_numpy(scaling(views.reshape(len(views), -1), _INPUT_LIMIT).reshape(views.shape))


def _thinned(observations: Observations, rng: np.random.Generator) -> Observations:
    """The paper's temporal dropout. Every season keeps its first date, and so its row."""
    is_thinned = rng.random(len(observations)) < SHARE_OF_SERIES_THINNED
    dropped = is_thinned[observations.owner] & (rng.random(len(observations.day)) < SHARE_OF_DATES_DROPPED)
    dropped[observations.starts] = False
    return observations.where(~dropped)


def _with_noise(inputs: Tensor, generator: torch.Generator) -> Tensor:
    noisy = inputs + _STEP_NOISE * torch.randn(inputs.shape, generator=generator)
    levels = noisy[:, :, : inputs.shape[2] // _VIEWS]
    levels += _LEVEL_NOISE * torch.randn(levels[:, :1].shape, generator=generator)
    return noisy
