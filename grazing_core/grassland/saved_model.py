"""A trained model as one safetensors file: arrays, and a JSON card. Loading it runs no code from it."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from grazing_core import jsontext
from grazing_core.errors import InputError
from grazing_core.grassland.catalogue import CANDIDATES
from grazing_core.grassland.classifiers import Classifier
from grazing_core.grassland.model import GrassModel
from grazing_core.grassland.periods import Periods

FORMAT = 1
CARD = "grazing-monitor/grassland"
LARGEST_FILE_MB = 500


def save_model(model: GrassModel, path: Path) -> None:
    card = {
        "format": FORMAT,
        "kind": model.kind,
        "classifiers": [{"columns": each.columns, "settings": each.settings} for each in model.classifiers],
        "periods": asdict(model.periods),
        "simulated": model.simulated,
        "samples": model.samples,
        "scores": model.scores,
    }
    arrays = {
        f"{number}/{name}": np.ascontiguousarray(array)
        for number, classifier in enumerate(model.classifiers)
        for name, array in classifier.arrays.items()
    }
    card["checksum"] = _checksum(card, arrays)
    path.write_bytes(save(arrays, metadata={CARD: jsontext.dumps(card)}))


def load_model(path: Path) -> GrassModel:
    if not path.is_file():
        raise InputError(f"There is no model file at {path}. Give the path that training reported.")
    if path.stat().st_size > LARGEST_FILE_MB * 1e6:
        raise InputError(f"{path} is too large for a grassland model: the limit is {LARGEST_FILE_MB} MB.")
    try:
        with safe_open(path, framework="numpy") as file:
            card = json.loads(file.metadata()[CARD])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if card["format"] > FORMAT:
            raise InputError(
                f"{path} has model format {card['format']}, which is newer than this version reads "
                f"({FORMAT}). Upgrade Grazing Monitor to use it."
            )
        if card.pop("checksum") != _checksum(card, arrays):
            raise ValueError("changed since it was saved")
        model = _from_card(card, arrays)
        for classifier in model.classifiers:
            _check(classifier, model.columns)
    except InputError:
        raise
    except (SafetensorError, ValueError, LookupError, TypeError, AttributeError, RuntimeError) as error:
        raise InputError(
            f"{path} is not a grassland model, or it is damaged. Give the file that training reported, "
            "or train again."
        ) from error
    return model


def _checksum(card: dict[str, Any], arrays: dict[str, np.ndarray]) -> str:
    """A flipped bit among the weights would otherwise give a wrong map without a word."""
    digest = hashlib.sha256(jsontext.dumps(card).encode())
    for name in sorted(arrays):
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()


def _from_card(card: dict[str, Any], arrays: dict[str, np.ndarray]) -> GrassModel:
    def classifier(number: int) -> Classifier:
        prefix, described = f"{number}/", card["classifiers"][number]
        own = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
        return Classifier(card["kind"], tuple(described["columns"]), own, dict(described["settings"]))

    return GrassModel(
        (classifier(0), *map(classifier, range(1, len(card["classifiers"])))),
        Periods.from_dict(card["periods"]),
        bool(card["simulated"]),
        int(card["samples"]),
        {name: None if score is None else float(score) for name, score in card["scores"].items()},
    )


def _check(classifier: Classifier, columns: tuple[str, ...]) -> None:
    count = len(classifier.columns)
    if not count or not set(classifier.columns) <= set(columns) <= set(CANDIDATES[classifier.kind].columns):
        raise ValueError("unknown features")
    if any(classifier.arrays[name].shape != (count,) for name in ("mean", "spread")):
        raise ValueError("the scaling does not fit the features")
    if classifier.kind in ("rf", "seasonal") and not classifier.forest.is_sound(count):
        raise ValueError("unsound trees")
    trial = classifier.predict(np.zeros((2, count), np.float32))
    if trial.shape != (2,) or not ((trial >= 0) & (trial <= 1)).all():
        raise ValueError("not a probability")
