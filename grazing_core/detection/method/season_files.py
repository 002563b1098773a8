"""Season models in the one model file, those of release 0.1.0, and the starter that ships."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields, is_dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from grazing_core import resources
from grazing_core.detection.method.classifier import HORIZONS, QUESTIONS, Classifier, Regressions
from grazing_core.detection.method.context import Context, Tally
from grazing_core.detection.method.events import Detector
from grazing_core.detection.method.familiarity import Familiarity
from grazing_core.detection.method.features import season_features
from grazing_core.detection.method.network import CONTEXT_PARTS, Layers, Network
from grazing_core.detection.method.observations import BAND_SETS, BANDS, Observations
from grazing_core.detection.method.season_model import SeasonModel
from grazing_core.detection.method.sites import TrainingSites
from grazing_core.evaluation.scaling import Scaling
from grazing_core.labels import LABELS
from grazing_core.model_file import Arrays, Card, Origin, read_model, write_model

KIND = "season"
STARTER = resources.MODELS / "starter"
MODEL_FILE = "season.safetensors"
VALIDATION_FILE = "validation.json"

_FORMAT_1_GAP_FEATURES = ("changes", "against_the_season", "lengths", "time_of_year")


@dataclass(frozen=True)
class Starter:
    """`scores` stands in for the out-of-fold scores: each label's quantiles, one for each of its rows.

    They are of the richest bands. `grazed_aucs` says how well each set of bands tells grazing.
    """

    model: SeasonModel
    scores: pd.DataFrame
    sites: TrainingSites
    grazed_aucs: dict[str, float]


@dataclass(frozen=True)
class _Names:
    """The features that the parts for one set of bands read."""

    gap_features: tuple[str, ...]
    season_features: tuple[str, ...]


@dataclass(frozen=True)
class _Settings:
    band_sets: dict[str, _Names]


@cache
def load_starter() -> Starter:
    stored = json.loads((STARTER / VALIDATION_FILE).read_text(encoding="utf-8"))
    parts = []
    for label in LABELS:
        count, levels = stored["counts"][label], stored["quantile_levels"]
        at = (np.arange(count) + 0.5) / count
        scores = {name: np.interp(at, levels, values) for name, values in stored["quantiles"][label].items()}
        parts.append(pd.DataFrame(scores).assign(label=label))
    sites = TrainingSites(*(frozenset(stored[name].split()) for name in ("site_cells", "site_blocks")))
    model = read_model(STARTER / MODEL_FILE, [KIND], _assemble)
    return Starter(model, pd.concat(parts, ignore_index=True), sites, stored["grazed_auc_by_bands"])


def save_model(model: SeasonModel, path: Path, origin: Origin | None = None) -> None:
    names = {
        name: _Names(detector.gap_features, model.classifiers[name].features)
        for name, detector in model.detectors.items()
    }
    bands = tuple(band for band in BANDS if any(band in BAND_SETS[name] for name in names)) or ("NDVI",)
    origin = replace(origin or Origin(), simulated=model.simulated)
    card = Card(KIND, bands, model.season, origin, asdict(_Settings(names)))
    write_model(path, card, dict(_arrays(model, "model")))


def load_model(path: Path) -> SeasonModel:
    """From a file, or from the folder that release 0.1.0 wrote."""
    return read_model(path, [KIND], lambda card, arrays: _tried(_assemble(card, arrays)))


def _arrays(part: Any, path: str) -> Iterator[tuple[str, np.ndarray]]:
    """Every array inside `part`, named by the way to it."""
    if isinstance(part, np.ndarray):
        yield path, part
    elif is_dataclass(part):
        yield from _arrays({field.name: getattr(part, field.name) for field in fields(part)}, path)
    elif isinstance(part, dict | tuple):
        for name, item in part.items() if isinstance(part, dict) else enumerate(part):
            yield from _arrays(item, f"{path}/{name}")


def _assemble(card: Card, arrays: Arrays) -> SeasonModel:
    if card.season is None:
        raise ValueError("It names no season.")
    if not all(np.isfinite(array).all() for name, array in arrays.items() if "familiarity" not in name):
        raise ValueError("A stored number is not finite.")
    if card.format == 1:
        parts = {name: _from_format_1(name, arrays) for name in card.settings["band_sets"]}
    else:
        parts = {
            name: _parts(name, one, arrays) for name, one in card.settings_as(_Settings).band_sets.items()
        }
    return SeasonModel(
        {name: detector for name, (detector, _) in parts.items()},
        {name: classifier for name, (_, classifier) in parts.items()},
        _filled(Familiarity, "model/familiarity", arrays),
        card.season,
        card.origin.simulated,
    )


def _filled(kind: Any, path: str, arrays: Arrays) -> Any:
    return kind(*(arrays[f"{path}/{field.name}"] for field in fields(kind)))


def _parts(band_set: str, names: _Names, arrays: Arrays) -> tuple[Detector, Classifier]:
    def network(kind: str) -> Network | None:
        path = f"model/detectors/{band_set}/{kind}"
        count = sum(name.startswith(path) and name.endswith("/hidden") for name in arrays)
        members = tuple(_filled(Layers, f"{path}/members/{number}", arrays) for number in range(count))
        return Network(_filled(Scaling, f"{path}/scaling", arrays), members) if members else None

    def regressions(path: str) -> Regressions:
        numbers = (arrays[f"{path}/{name}"] for name in ("weights", "slope", "bias"))
        return Regressions(_filled(Scaling, f"{path}/scaling", arrays), *numbers)

    root = f"model/classifiers/{band_set}"
    horizons = tuple(regressions(f"{root}/horizons/{number}") for number in range(len(HORIZONS)))
    detector = Detector(network("spoilt"), network("mowing"), network("grazing"), names.gap_features)
    context = _filled(Context, f"{root}/context", arrays)
    return detector, Classifier(names.season_features, arrays[f"{root}/lowest"], horizons, context)


def _from_format_1(band_set: str, arrays: Arrays) -> tuple[Detector, Classifier]:
    """Its networks have no context layers, and it gets the starter's test for spoilt dates.

    Its regressions also weighed later seasons, and neighbours that might be crops. They were fitted to
    work without those too, and that is how they are used.
    """
    root, bands = f"model/readers/{band_set}", BAND_SETS[band_set]

    def scaling(path: str) -> Scaling:
        return Scaling(arrays[f"{root}/{path}/centre"], arrays[f"{root}/{path}/scale"])

    def network(path: str) -> Network | None:
        if f"{root}/{path}/hidden" not in arrays:
            return None
        hidden, hidden_bias, output, output_bias = (
            arrays[f"{root}/{path}/{name}"] for name in ("hidden", "hidden_bias", "output", "output_bias")
        )
        count, units = output.shape
        no_context = np.zeros((0, CONTEXT_PARTS, units, units), np.float32), np.zeros((0, units), np.float32)
        side_by_side = np.hsplit(hidden, count), np.split(hidden_bias, count), output, output_bias[:, None]
        members = (Layers(*one[:2], *no_context, *one[2:]) for one in zip(*side_by_side, strict=True))
        return Network(scaling(path), tuple(members))

    def regressions(number: int) -> Regressions:
        paths = [f"{root}/heads/{number}/{question}" for question in QUESTIONS]
        own = np.array([arrays[f"{path}/weights"][0] for path in paths], np.float32)
        bias = np.concatenate([arrays[f"{path}/bias"] for path in paths])
        return Regressions(scaling("scaling"), np.hstack([own, np.zeros_like(own)]), np.ones_like(bias), bias)

    spoilt = load_starter().model.detectors[band_set].spoilt
    detector = Detector(
        spoilt, network("detector/mowing"), network("detector/grazing"), _FORMAT_1_GAP_FEATURES
    )
    # It did not name its season features. They are the first of today's, in order.
    names = season_features(_probe(), bands, detector.activity(_probe(), bands)).columns
    classifier = Classifier(
        tuple(names[: len(scaling("scaling").mean)]),
        arrays[f"{root}/scaling/lowest"],
        tuple(map(regressions, range(len(HORIZONS)))),
        Context(np.zeros(len(QUESTIONS)), np.zeros(len(QUESTIONS))),
    )
    return detector, classifier


def _probe() -> Observations:
    keys = pd.DataFrame({"field_id": ["probe"], "year": 2001, "longitude": 0.0, "latitude": 0.0})
    values = dict.fromkeys(("NDVI", *BANDS), np.full(2, 0.5, np.float32))
    return Observations(keys, np.zeros(2, int), np.array([0, 1]), values, length=100, opening=0)


def _tried(model: SeasonModel) -> SeasonModel:
    """Run every part once, so that weights of the wrong shape fail here and not in the middle of a job."""
    probe = _probe()
    model.familiarity.problems(probe, np.ones(1))
    for name in {*model.detectors, "NDVI"}:
        detector, bands = model.detectors[name], BAND_SETS[name]
        detector.spoilt_dates(probe, bands)
        features = season_features(probe, bands, detector.activity(probe, bands))
        classifier = model.classifiers[name]
        for seen in np.array(HORIZONS)[:, None]:
            scores = classifier.scores(features, seen)
            classifier.probabilities(classifier.context.tally(scores, scores, Tally.empty(1, 1)).level, seen)
    return model
