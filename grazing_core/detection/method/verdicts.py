"""The second step of detection: from markers and probabilities to a status, and a reason that cites them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from grazing_core import labels
from grazing_core.detection.method.classifier import PROBABILITIES
from grazing_core.detection.method.cover import GRASS, NOT_GRASS, UNKNOWN
from grazing_core.detection.method.coverage import NEARLY_ALL
from grazing_core.detection.method.markers import OPTICAL
from grazing_core.errors import InputError
from grazing_core.evaluation.calibration import LEAST_CHANCE, shift_prevalence
from grazing_core.evaluation.metrics import auc
from grazing_core.labels import NOT_ASSESSABLE, NOT_GRASSLAND, OK, SUSPECT, UNCERTAIN, Find
from grazing_core.sentences import picked, worded

DEFAULT_PREVALENCE = 0.05
# Below this AUC among mown fields, a model cannot tell whether one was also grazed.
TELLS_APART_AUC = 0.9
FEWEST_TO_TELL = 20
LIKELY = 0.75
# Without a cut, an ok needs a chance of no activity below this share of the prevalence: a season that says
# nothing is no sign of use. While the season runs it needs the second, so that the ok lasts.
IN_USE, IN_USE_EARLY = 0.6, 0.3
# Before this share of the season, mid-July in April to October, only a sure cut gives an ok.
SIGNS_FROM = 0.48
_LEAST_PREVALENCE = 1e-3

# What a row is taken to have where it lacks a marker, as out-of-fold scores and unseen field-seasons do.
_NO_MARKERS = {
    "problem": "",
    "gap": "",
    "unfamiliar": "",
    "cover": GRASS,
    "cover_reason": "",
    "cover_doubt": False,
    "thin_canopy": False,
    "sward_fell": False,
    "lush_sward": False,
    "cuts": 0,
    "cut_is_sure": False,
    "cut_grew_back": False,
    "cut_sensor": OPTICAL,
    "provisional": False,
    "seen": 1.0,
}
_OPTIONAL = [*PROBABILITIES, "standing_grass", "cut_earliest", "cut_latest", "seen_to"]
_RANKED = " It is ranked by the grass left standing, which has not been validated here."


@dataclass(frozen=True)
class Policy:
    """What a visit looks for, and the share of fields that are expected to show no activity."""

    find: Find = Find.NO_ACTIVITY
    prevalence: float = DEFAULT_PREVALENCE

    def __post_init__(self) -> None:
        if not 0 < self.prevalence < 1:
            raise InputError(
                f"A prevalence of {self.prevalence} is impossible. Give a share such as 5% or 0.05."
            )


@dataclass(frozen=True)
class Case:
    applies: pd.Series | bool
    status: str
    reason: pd.Series | str

    def reason_where(self, here: np.ndarray) -> pd.Series | str:
        return self.reason if isinstance(self.reason, str) else self.reason[here]


@dataclass(frozen=True)
class VerdictRule:
    """A policy, with what follows from it and from a model's out-of-fold scores.

    A model that was `trained_here` knows the project's grass, even by bands that confuse it with trees.
    """

    policy: Policy
    trained_prevalence: float
    threshold: float
    tells_mown_apart: bool
    trained_here: bool

    @classmethod
    def from_validation(cls, validation: pd.DataFrame, policy: Policy, trained_here: bool = False) -> Self:
        """`validation` has label, p_grazed and p_no_activity, and may have `weight`."""
        found = Find.NO_ACTIVITY.among(validation["label"]).to_numpy()
        weight = np.asarray(validation.get("weight", np.ones(len(found))), float)
        trained = float(np.clip(np.average(found, weights=weight), _LEAST_PREVALENCE, 1 - _LEAST_PREVALENCE))
        risk = shift_prevalence(validation["p_no_activity"], trained, policy.prevalence)
        mown = validation[labels.is_mown(validation["label"])]
        grazed = labels.is_grazed(mown["label"])
        enough = min(grazed.sum(), (~grazed).sum()) >= FEWEST_TO_TELL
        tells = bool(enough and auc(grazed, mown["p_grazed"]) >= TELLS_APART_AUC)
        return cls(policy, trained, _threshold(risk, found, weight, policy.prevalence), tells, trained_here)

    @property
    def risk_threshold(self) -> float:
        return self.threshold if self.policy.find is Find.NO_ACTIVITY else LIKELY

    def restate(self, seasons: pd.DataFrame) -> pd.DataFrame:
        """With probabilities at the stated prevalence (Bayes' rule), and a find's chance as `risk`."""
        before = seasons["p_no_activity"].astype(float).clip(LEAST_CHANCE, 1 - LEAST_CHANCE)
        after = shift_prevalence(before, self.trained_prevalence, self.policy.prevalence)
        used = {
            name: (seasons[name] * (1 - after) / (1 - before)).clip(upper=1)
            for name in ("p_grazed", "p_mown")
            if name in seasons
        }
        rows = seasons.assign(**used, p_no_activity=after)
        return rows.assign(risk=self.policy.find.chance(rows))

    def flags(self, validation: pd.DataFrame) -> pd.Series:
        """The rows whose risk passes the threshold. A field with a cut is never taken to show no activity."""
        flagged = self.restate(validation)["risk"] >= self.risk_threshold
        if self.policy.find is Find.NO_ACTIVITY and "cuts" in validation:
            return flagged & (validation["cuts"] == 0)
        return flagged

    def scores(self, validation: pd.DataFrame) -> pd.DataFrame:
        """The out-of-fold `risk`, and whether a visit would have `found` what it looks for."""
        kept = validation[[name for name in ("weight", "group") if name in validation]]
        return kept.assign(
            risk=self.restate(validation)["risk"], found=self.policy.find.among(validation["label"])
        )

    def __call__(self, seasons: pd.DataFrame) -> pd.DataFrame:
        """Adds `status`, `reason`, `risk` and `validated` to the rows of a `Prediction`.

        Without a probability, the risk is 2 x prevalence x the standing-grass rank, whose mean is one half.
        """
        rows = self.restate(_completed(seasons))
        cases = self._cases(rows)
        chosen = np.argmax([np.broadcast_to(case.applies, len(rows)) for case in cases], axis=0)
        status = picked(chosen, [case.status for case in cases]).set_axis(rows.index)
        reasons = [case.reason_where(chosen == number) for number, case in enumerate(cases)]
        reason = picked(chosen, reasons).set_axis(rows.index)

        rated = ~status.isin((NOT_ASSESSABLE, NOT_GRASSLAND))
        ranked = rated & rows["standing_grass"].notna()
        scale = min(2 * self.policy.prevalence, 1)
        # A field that was seen to be cut has no standing grass to look for, however well it grew back.
        rank = scale * rows["standing_grass"].where(status != OK, 0)
        reason += picked((ranked & (status != OK)).to_numpy(), ["", _RANKED]).array
        early = (rows["provisional"] & (status != NOT_ASSESSABLE)).to_numpy()
        as_of = worded(rows.loc[early, ["seen_to"]], " Provisional, as of {:%Y-%m-%d}.".format)
        reason += picked(early, ["", as_of]).array
        return seasons.drop(columns="problem").assign(
            **{name: rows[name].where(rated) for name in PROBABILITIES},
            risk=rows["risk"].where(rated).mask(ranked, rank),
            validated=~ranked,
            provisional=rows["provisional"],
            status=status,
            reason=reason,
        )

    def _cases(self, rows: pd.DataFrame) -> list[Case]:
        """The first that applies decides."""
        chance, cut = rows["p_no_activity"], rows["cuts"] > 0
        sure, early = cut & rows["cut_is_sure"], rows["provisional"] & (rows["seen"] < NEARLY_ALL)
        flagged = chance >= self.threshold
        used = chance < min(self.policy.prevalence, self.threshold / 2) * np.where(
            early, IN_USE_EARLY, IN_USE
        )
        used &= ~early | (rows["seen"] >= SIGNS_FROM)
        # A fainter cut counts once the season is over, unless the season as a whole speaks against it.
        agreed = used | ((chance < self.threshold) & ~rows["provisional"] & (rows["cut_sensor"] == OPTICAL))
        cleared, cited = sure | (cut & agreed), _cited_cut(rows)
        # Haze over a forest can pass for a cut, but its fall in NDVI does not last. To the radar, so
        # can the growth of a crop.
        shown_grass = cleared & (rows["sward_fell"] | ((rows["cut_sensor"] != OPTICAL) & rows["lush_sward"]))
        shown_grass &= sure | ~rows["thin_canopy"]
        # Until its harvest, a cereal can pass for cut grass to the radar, and to the eye as it ripens.
        shown_grass &= ~early | rows["cut_grew_back"]
        may_be_trees = (rows["cover"] == UNKNOWN) & ~shown_grass & (not self.trained_here)
        doubted = rows["cover_doubt"] | (may_be_trees & (used | cleared))
        maybe_cut = "It may have been cut" + cited
        return [
            Case(rows["problem"] != "", NOT_ASSESSABLE, rows["problem"]),
            Case(rows["cover"].isin(NOT_GRASS), NOT_GRASSLAND, rows["cover_reason"]),
            Case(flagged & ~cut & (rows["gap"] != ""), NOT_ASSESSABLE, rows["gap"]),
            Case(flagged & ~cut, SUSPECT, self._suspicion(chance.where(flagged & ~cut))),
            Case(~cleared & (rows["unfamiliar"] != ""), UNCERTAIN, rows["unfamiliar"]),
            Case(doubted & cut, UNCERTAIN, maybe_cut + ". " + rows["cover_reason"]),
            Case(doubted, UNCERTAIN, rows["cover_reason"]),
            Case(cut & ~cleared, UNCERTAIN, maybe_cut + ", but that is not confirmed."),
            Case(~cut & ~used & (rows["gap"] != ""), UNCERTAIN, "No cut was detected. " + rows["gap"]),
            Case(~cut & ~used, UNCERTAIN, "No cut was detected, and the signs of use are weak."),
            *self._cases_in_use(rows, cut, cited),
        ]

    def _cases_in_use(self, rows: pd.DataFrame, cut: pd.Series, cited: pd.Series) -> list[Case]:
        # Hard grazing takes a sward down as fast as a mower, so only the season as a whole tells them apart.
        mown = rows["p_mown"] >= LIKELY * (1 - rows["p_no_activity"])
        taken = picked(mown.to_numpy(), ["Cut or grazed down", "Cut"]).set_axis(rows.index) + cited
        if self.policy.find is Find.NO_ACTIVITY:
            signs = "The season shows the signs of grazing or mowing, though no single cut stands out."
            # The cut does not lower the probability, so the reason must account for a high one.
            despite = ", though this season or its earlier ones otherwise look like grass left standing."
            return [
                Case(cut & (rows["p_no_activity"] >= self.threshold), OK, taken + despite),
                Case(cut, OK, taken + "."),
                Case(True, OK, signs),
            ]
        grazed, may_be_mown = rows["p_grazed"], cut | (rows["p_mown"] >= 0.5)
        taken = taken.where(cut, "Likely mown")
        ungrazed = may_be_mown & (grazed <= 1 - LIKELY) & (rows["gap"] == "")
        return [
            Case(
                may_be_mown & (not self.tells_mown_apart),
                UNCERTAIN,
                taken + ". The model cannot tell whether it was grazed.",
            ),
            Case(ungrazed, SUSPECT, taken + ", and likely not grazed, which is required. Worth a visit."),
            Case(grazed >= LIKELY, OK, "The season shows the signs of grazing."),
            Case(True, UNCERTAIN, "In use, but the model cannot tell whether it was grazed."),
        ]

    def _suspicion(self, chance: pd.Series) -> pd.Series:
        odds = chance.dropna().map(_about).astype("str").reindex(chance.index)
        return (
            "No cut was detected, and the season looks like that of grass left standing. "
            + odds
            + f" such fields show no activity, against {_odds(self.policy.prevalence)} overall, so it is "
            "worth a visit."
        )


def _about(chance: float) -> str:
    return "Over 9 in 10" if chance >= 0.95 else f"About {_odds(chance)}"


def _odds(chance: float) -> str:
    return f"1 in {1 / chance:.0f}" if chance < 0.55 else f"{min(10 * chance, 9):.0f} in 10"


def _completed(seasons: pd.DataFrame) -> pd.DataFrame:
    markers = {
        name: seasons[name].fillna(absent).astype(type(absent)) if name in seasons else absent
        for name, absent in _NO_MARKERS.items()
    }
    return seasons.reindex(columns=_OPTIONAL).assign(**markers)


def _cited_cut(rows: pd.DataFrame) -> pd.Series:
    """Such as " between 12 and 17 June (2 times in all)", or "" without a dated cut."""
    cuts = rows.loc[rows["cuts"] > 0, ["cut_earliest", "cut_latest", "cut_sensor", "cuts"]].dropna()
    return worded(cuts, _cut_words).reindex(rows.index, fill_value="")


def _cut_words(earliest: pd.Timestamp, latest: pd.Timestamp, sensor: str, count: int) -> str:
    first = f"{earliest.day}" if earliest.month == latest.month else f"{earliest.day} {earliest.month_name()}"
    words = f" between {first} and {latest.day} {latest.month_name()}"
    if sensor != OPTICAL:
        words += ", by radar"
    if count > 1:
        words += f" ({count} times in all)"
    return words


def _threshold(risk: np.ndarray, find: np.ndarray, weight: np.ndarray, prevalence: float) -> float:
    """For calibrated risks, F1 is highest at a threshold of half that F1.

    That is far steadier than the cut-off at which a small sample's F1 happens to peak.
    """
    order = np.argsort(-risk)
    found, alarms = (np.cumsum((weight * kind)[order]) / max(weight @ kind, 1e-9) for kind in (find, ~find))
    f1 = 2 * prevalence * found / (prevalence * (1 + found) + (1 - prevalence) * alarms)
    # A model that knows nothing must not flag everything.
    return float(max(f1.max() / 2, min(2 * prevalence, 0.5)))
