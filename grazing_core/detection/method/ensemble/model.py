"""A fitted ensemble with all that is needed to use it rightly, and its file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import torch

from grazing_core.detection.method.calibration import Calibration
from grazing_core.detection.method.ensemble.architecture import Architecture
from grazing_core.detection.method.ensemble.course import STEPS, CourseEnsemble, FittedCourse
from grazing_core.detection.method.ensemble.network import FusedEnsemble
from grazing_core.detection.method.ensemble.training import Fitted
from grazing_core.detection.method.familiarity import Familiarity
from grazing_core.errors import InputError
from grazing_core.evaluation.scaling import Scaling
from grazing_core.imagery.chips import CHIP_SIZE
from grazing_core.labels import Find
from grazing_core.model_file import Arrays, Card, Origin, read_model, write_model
from grazing_core.seasons import Season

KIND = "cnn-lstm"
_FAMILIARITY = "familiarity/"


@dataclass(frozen=True)
class _Settings:
    chips: bool
    mean: list[float]
    spread: list[float]
    calibration: Calibration | None = None
    # Only the default network for series has one.
    find: Find | None = None


@dataclass(frozen=True)
class EnsembleModel:
    """One from release 0.1.0 has no `familiarity`, and carries a `calibration` of its votes."""

    fitted: Fitted | FittedCourse
    bands: tuple[str, ...]
    season: Season
    familiarity: Familiarity | None
    calibration: Calibration | None = None

    @property
    def needs_imagery(self) -> bool:
        return isinstance(self.fitted, Fitted) and self.fitted.network.architecture.chip_size > 1

    def chances(self, votes: pd.Series) -> pd.DataFrame:
        rows = pd.DataFrame({"vote": votes, "p_grazed": votes, "p_no_activity": 1 - votes})
        return self.calibration(rows) if self.calibration else rows

    def check(self, bands: Sequence[str], season: Season) -> None:
        """Refuse data of another kind than the model was trained on."""
        if season != self.season:
            raise InputError(
                f"The CNN-LSTM was trained on seasons from {self.season.start} to {self.season.end}, but the "
                f"project's run from {season.start} to {season.end}. Run `grazing train` again, or go back "
                "to the starter with `grazing models PROJECT --use starter`."
            )
        if missing := [band for band in self.bands if band not in bands]:
            raise InputError(
                f"The CNN-LSTM needs {', '.join(missing)}, which the project's "
                f"{'imagery lacks' if self.needs_imagery else 'series lack'}. Add the missing data, or run "
                "`grazing train` again."
            )

    def save(self, path: Path, origin: Origin) -> None:
        scaling = self.fitted.scaling
        find = self.fitted.find if isinstance(self.fitted, FittedCourse) else None
        settings = _Settings(
            self.needs_imagery, scaling.mean.tolist(), scaling.spread.tolist(), self.calibration, find
        )
        arrays = {name: weights.numpy() for name, weights in self.fitted.network.state_dict().items()}
        if self.familiarity:
            arrays |= {_FAMILIARITY + name: array for name, array in vars(self.familiarity).items()}
        write_model(path, Card(KIND, self.bands, self.season, origin, vars(settings)), arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        return read_model(path, [KIND], cls._assemble)

    @classmethod
    def _assemble(cls, card: Card, arrays: Arrays) -> Self:
        settings = card.settings_as(_Settings)
        mean, spread = np.array([settings.mean, settings.spread], np.float32)
        weights = {name: array for name, array in arrays.items() if not name.startswith(_FAMILIARITY)}
        ranges = {name.removeprefix(_FAMILIARITY): arrays[name] for name in arrays.keys() - weights.keys()}
        if not card.season or not all(np.isfinite(one).all() for one in (mean, spread, *weights.values())):
            raise ValueError("The season is missing, or a stored number is not finite.")
        fitted = _untrained(settings, len(card.bands), Scaling(mean, spread))
        fitted.network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        familiarity = Familiarity(**ranges) if ranges else None
        return cls(fitted, card.bands, card.season, familiarity, settings.calibration)


def _untrained(settings: _Settings, bands: int, scaling: Scaling) -> Fitted | FittedCourse:
    if settings.find:
        return FittedCourse(CourseEnsemble(len(scaling.mean) // STEPS), scaling, settings.find)
    if len(scaling.mean) != bands:
        raise ValueError("The scaling does not match the bands.")
    return Fitted(FusedEnsemble(Architecture(bands, CHIP_SIZE if settings.chips else 1)), scaling)
