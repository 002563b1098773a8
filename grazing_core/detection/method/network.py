"""Small networks over the dates of a season. PyTorch fits them; NumPy runs them, to keep `detect` quick."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from grazing_core.evaluation.scaling import Scaling

UNITS = 32
SEASONS_PER_BATCH = 20
LEARNING_RATE = 0.01
# In standard deviations.
INPUT_LIMIT = 5.0
# Millions of rows would take gigabytes to give the same scaling as this many.
ROWS_TO_SCALE = 100_000
# Events are rare, and a network that starts out saying so learns sooner.
FIRST_LOG_ODDS = -2.5
# A context layer reads a row itself, the one before, the one after, and the mean of its season.
CONTEXT_PARTS = 4


@dataclass(frozen=True)
class Recipe:
    """With a few hundred events, `input_noise` (in standard deviations) is the main guard on overfitting."""

    context_layers: int
    steps: int
    input_noise: float
    weight_decay: float
    seasons_per_batch: int = SEASONS_PER_BATCH


@dataclass(frozen=True)
class Layers:
    """One member's weights: NumPy arrays, or tensors while it is being fitted."""

    hidden: Any
    hidden_bias: Any
    context: Any
    context_bias: Any
    output: Any
    output_bias: Any

    def log_odds(self, inputs: Any, links: "Links", library: "Library") -> Any:
        """h = relu(x W + b); in each context layer h += relu([h, before, after, mean] C + c); h v + d."""
        state = inputs @ self.hidden
        state += self.hidden_bias
        state = library.relu(state)
        for (own, before, after, season), bias in zip(self.context, self.context_bias, strict=True):
            mixed = library.take(links.mean @ state @ season + bias, links.season)
            mixed += state @ own
            mixed += library.take(state, links.before) @ before
            mixed += library.take(state, links.after) @ after
            state = state + library.relu(mixed)
        return state @ self.output + self.output_bias


@dataclass(frozen=True)
class Library:
    """What NumPy and PyTorch spell differently. Plain indexing and `clip` serve both, at half the speed."""

    take: Callable[[Any, Any], Any]
    relu: Callable[[Any], Any]


_NUMPY = Library(
    lambda values, rows: values.take(rows, axis=0), lambda values: np.maximum(values, 0, out=values)
)


@dataclass(frozen=True)
class Links:
    """For each row: its season's number, and its neighbours there, or itself. `mean` is (season, row)."""

    season: Any
    before: Any
    after: Any
    mean: Any

    @classmethod
    def of(cls, owner: np.ndarray) -> Self:
        row, opens = np.arange(len(owner)), np.diff(owner, prepend=-1) != 0
        season, edges = np.cumsum(opens) - 1, np.append(np.flatnonzero(opens), len(owner))
        share = (1 / np.diff(edges)).astype(np.float32)[season]
        mean = csr_array((share, row, edges), shape=(len(edges) - 1, len(owner)))
        return cls(season, row - ~opens, row + ~np.roll(opens, -1), mean)


@dataclass(frozen=True)
class Network:
    """Rows are in order of date within each `owner`.

    The chance is the mean of the members'. Release 0.1.0 fitted several, but a second gains nothing now.
    """

    scaling: Scaling
    members: tuple[Layers, ...]

    @classmethod
    def fit(
        cls,
        features: np.ndarray,
        owner: np.ndarray,
        targets: np.ndarray,
        recipe: Recipe,
        seed: int,
        start: Self | None = None,
    ) -> Self:
        """Minimise the cross-entropy against targets between 0 and 1, with Adam and a falling rate.

        A row whose target is NaN is only context. A network to `start` from keeps its shape and its scaling.
        """
        from grazing_core.torch_threads import one_thread

        random = np.random.default_rng(seed)
        fresh = (_initial(features.shape[1], recipe.context_layers, random),)
        sample = features[:: len(features) // ROWS_TO_SCALE + 1]
        scaling, members = (start.scaling, start.members) if start else (Scaling.fit(sample), fresh)
        inputs = np.ascontiguousarray(scaling(features, INPUT_LIMIT))
        with one_thread():
            return cls(
                scaling, tuple(_fitted(one, inputs, owner, targets, recipe, random) for one in members)
            )

    def predict(self, features: np.ndarray, owner: np.ndarray) -> np.ndarray:
        inputs, links = self.scaling(features, INPUT_LIMIT), Links.of(owner)
        return np.mean([expit(member.log_odds(inputs, links, _NUMPY)) for member in self.members], axis=0)


def _fitted(
    start: Layers,
    inputs: np.ndarray,
    owner: np.ndarray,
    targets: np.ndarray,
    recipe: Recipe,
    random: np.random.Generator,
) -> Layers:
    import torch

    from grazing_core.detection.method.adam import Adam

    weights = [torch.tensor(getattr(start, part.name), requires_grad=True) for part in fields(Layers)]
    # Without context layers, their weights are empty and get no gradient.
    used = [weight for weight in weights if weight.numel()]
    optimiser = Adam(used, LEARNING_RATE, beta2=0.99, weight_decay=recipe.weight_decay)
    library = Library(lambda values, rows: values.index_select(0, rows), torch.relu_)
    known, targets = np.isfinite(targets).astype(np.float32), np.nan_to_num(targets).astype(np.float32)
    seasons = np.split(np.arange(len(owner)), np.flatnonzero(np.diff(owner)) + 1)
    # Drawing noise costs more than the step itself, so batches take slices of one pool.
    largest_batch = recipe.seasons_per_batch * max(map(len, seasons))
    noise = random.standard_normal((4 * largest_batch, inputs.shape[1]), np.float32) * recipe.input_noise
    for step in range(recipe.steps):
        batch = [seasons[one] for one in random.integers(len(seasons), size=recipe.seasons_per_batch)]
        rows, offset = np.concatenate(batch), random.integers(3 * largest_batch)
        links = Links.of(np.repeat(np.arange(len(batch)), [len(one) for one in batch]))
        log_odds = Layers(*weights).log_odds(
            torch.from_numpy(inputs.take(rows, axis=0) + noise[offset : offset + len(rows)]),
            Links(*map(torch.from_numpy, (links.season, links.before, links.after, links.mean.toarray()))),
            library,
        )
        wanted, weight = (torch.from_numpy(column[rows]) for column in (targets, known))
        torch.nn.functional.binary_cross_entropy_with_logits(log_odds, wanted, weight).backward()
        optimiser.learning_rate = LEARNING_RATE * (1 - step / recipe.steps)
        optimiser.step()
    return Layers(*(weight.detach().numpy() for weight in weights))


def _initial(width: int, context_layers: int, random: np.random.Generator) -> Layers:
    def uniform(fan_in: int, *shape: int) -> np.ndarray:
        return random.uniform(-1, 1, shape).astype(np.float32) / fan_in**0.5

    return Layers(
        uniform(width, width, UNITS),
        uniform(width, UNITS),
        uniform(CONTEXT_PARTS * UNITS, context_layers, CONTEXT_PARTS, UNITS, UNITS),
        uniform(CONTEXT_PARTS * UNITS, context_layers, UNITS),
        uniform(UNITS, UNITS),
        np.array([FIRST_LOG_ODDS], np.float32),
    )
