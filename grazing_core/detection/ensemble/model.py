"""A fitted ensemble with all that is needed to use it rightly: its inputs, season and calibration."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from scipy.special import logit

from grazing_core import labels
from grazing_core.detection.ensemble.batches import Scaling
from grazing_core.detection.ensemble.network import Architecture, FusedEnsemble
from grazing_core.detection.ensemble.training import Fitted
from grazing_core.errors import InputError
from grazing_core.evaluation.calibration import Platt
from grazing_core.imagery.chips import CHIP_SIZE
from grazing_core.seasons import Season

FORMAT = 1
SETTINGS_FILE = "ensemble.json"
WEIGHTS_FILE = "ensemble.safetensors"


@dataclass(frozen=True)
class Calibration:
    """From the vote to probabilities. Fields that were only mown are calibrated on even where the network
    did not learn from them, so the two probabilities leave room for them."""

    grazed: Platt
    no_activity: Platt

    @classmethod
    def fit(cls, votes: pd.Series, label: pd.Series, weights: pd.Series) -> Self:
        """On votes for fields that the voters had not seen."""
        odds = _log_odds(votes)
        return cls(
            Platt.fit(odds, labels.is_grazed(label), weights),
            Platt.fit(-odds, label == labels.NO_ACTIVITY, weights),
        )

    def __call__(self, votes: pd.Series) -> pd.DataFrame:
        no_activity = self.no_activity(-_log_odds(votes))
        grazed = np.minimum(self.grazed(_log_odds(votes)), 1 - no_activity)
        return pd.DataFrame({"p_grazed": grazed, "p_no_activity": no_activity}, votes.index)


def _log_odds(votes: pd.Series) -> np.ndarray:
    return logit(votes.to_numpy(float).clip(1e-6, 1 - 1e-6))


@dataclass(frozen=True)
class EnsembleModel:
    fitted: Fitted
    bands: tuple[str, ...]
    season: Season
    calibration: Calibration
    simulated: bool

    @property
    def needs_imagery(self) -> bool:
        return self.fitted.network.architecture.chip_size > 1

    def check(self, bands: Sequence[str], season: Season, simulated: bool) -> None:
        """Refuse data of another kind than the model was trained on."""
        if self.simulated and not simulated:
            raise InputError(
                "This CNN-LSTM was fitted to the simulated demo, so it may not score real imagery. "
                "Run `grazing train` on this project's own labels."
            )
        if season != self.season:
            raise InputError(
                f"The CNN-LSTM was trained on seasons from {self.season.start} to {self.season.end}, but the "
                f"project's now run from {season.start} to {season.end}. Run `grazing train` again."
            )
        if missing := [band for band in self.bands if band not in bands]:
            raise InputError(
                f"The CNN-LSTM needs {', '.join(missing)}, which the project's "
                f"{'imagery lacks' if self.needs_imagery else 'series lack'}. Add the missing data, or run "
                "`grazing train` again."
            )

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        settings = {
            "format": FORMAT,
            "bands": self.bands,
            "chips": self.needs_imagery,
            "season": asdict(self.season),
            "mean": self.fitted.scaling.mean.tolist(),
            "spread": self.fitted.scaling.spread.tolist(),
            "calibration": asdict(self.calibration),
            "simulated": self.simulated,
        }
        (folder / SETTINGS_FILE).write_text(json.dumps(settings, indent=1), encoding="utf-8")
        (folder / WEIGHTS_FILE).write_bytes(save(self.fitted.network.state_dict()))

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            settings = json.loads((folder / SETTINGS_FILE).read_text(encoding="utf-8"))
            if settings["format"] <= FORMAT:
                return cls._from_stored(settings, load((folder / WEIGHTS_FILE).read_bytes()))
        except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
            raise InputError(f"The CNN-LSTM in {folder} is damaged. Run `grazing train` again.") from error
        raise InputError(
            f"The CNN-LSTM in {folder} has format {settings['format']}, which is newer than this version "
            f"reads ({FORMAT}). Upgrade Grazing Monitor, or run `grazing train` again."
        )

    @classmethod
    def _from_stored(cls, settings: dict, weights: dict[str, torch.Tensor]) -> Self:
        bands = tuple(map(str, settings["bands"]))
        mean, spread = np.array([settings["mean"], settings["spread"]], np.float32).reshape(2, len(bands))
        network = FusedEnsemble(Architecture(len(bands), CHIP_SIZE if settings["chips"] else 1))
        network.load_state_dict(weights)
        if not all(
            np.isfinite(values).all() for values in (mean, spread, *(w.numpy() for w in weights.values()))
        ):
            raise ValueError("A stored number is not finite.")
        curves = {
            name: Platt(float(line["slope"]), float(line["intercept"]))
            for name, line in dict(settings["calibration"]).items()
        }
        fitted = Fitted(network, Scaling(mean, spread))
        return cls(
            fitted, bands, Season(**settings["season"]), Calibration(**curves), bool(settings["simulated"])
        )
