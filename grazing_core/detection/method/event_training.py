"""Fits the event detectors to dated cuts and grazing periods."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.ndimage import maximum_filter1d

from grazing_core.detection.method.augmentation import Augmenter, Examples
from grazing_core.detection.method.events import REGROWTH_DAYS, Detector
from grazing_core.detection.method.gaps import Gaps, date_features
from grazing_core.detection.method.network import SEASONS_PER_BATCH, Network, Recipe
from grazing_core.detection.method.observations import BAND_SETS, Observations, season_starts
from grazing_core.detection.method.plain_cuts import PlainCuts
from grazing_core.ids import KEY
from grazing_core.labels import GRAZING, MOWING, is_grazed, is_mown
from grazing_core.seasons import Season

FEWEST_EVENTS = 20
# Below this, the starter's detector is better left as it is.
EVENTS_TO_ADAPT = 150
MOST_SEASONS = 700
SPOILT_RECIPE = Recipe(context_layers=0, steps=1500, input_noise=0.03, weight_decay=4e-5)
GRAZING_RECIPE = Recipe(context_layers=1, steps=500, input_noise=0.5, weight_decay=5e-4)
# Rounds of altered copies: for the starter, and for a project, whose users wait.
THOROUGH_ROUNDS, QUICK_ROUNDS = 4, 1
QUICK_STEPS_PER_SEASON, MOST_QUICK_STEPS = 4, 400
# The share of dates that are spoilt, to learn to bear those that get through.
SPOILT_TO_BEAR = 0.02
# A recorded cut moves by up to this many days to a gap in which NDVI fell, by this much more for each day.
DATE_ERROR_DAYS, FALL_PER_DAY_MOVED = 8, 0.015
GRAZING_SHOWS_DAYS = 3

# The features, owners and targets of one copy of the seasons.
_Part = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class _CutRecipe:
    """With the numbers of some kinds of copies in a round. Splices find faint cuts, and decoys cost some."""

    network: Recipe
    spliced: int
    spoilt_decoys: int
    dry_decoys: int
    veiled_share: float = 0
    two_sensor_share: float = 0


@dataclass(frozen=True)
class _SpoiltShares:
    """Of spoilt dates, and of seasons under a veil, in the copies that teach to tell such dates."""

    dates: float
    veiled: float = 0


# Many bands repeat each other and so bear much noise. With the red and near infrared at most, noise would
# drown a small cut, a veil makes a plain one faint, and only the series' course can give haze away.
MANY_BANDS = _CutRecipe(
    Recipe(context_layers=1, steps=2000, input_noise=0.3, weight_decay=1.5e-4, seasons_per_batch=60),
    spliced=2,
    spoilt_decoys=4,
    dry_decoys=8,
)
FEW_BANDS = _CutRecipe(
    Recipe(context_layers=1, steps=2500, input_noise=0.1, weight_decay=1.5e-4, seasons_per_batch=60),
    spliced=4,
    spoilt_decoys=24,
    dry_decoys=16,
    veiled_share=0.3,
    two_sensor_share=0.15,
)
# The blue shows haze for what it is, so a network that has it may be quick to doubt a date, provided that it
# knows a season's veil from a date's haze. Without the blue, such doubt would take the dates after cuts.
SPOILT_WITH_BLUE, SPOILT_WITHOUT_BLUE = _SpoiltShares(0.18, veiled=0.3), _SpoiltShares(0.08)


def fit_detectors(
    observations: Observations,
    labels: pd.DataFrame,
    events: pd.DataFrame | None,
    season: Season,
    band_sets: Collection[str],
    starter: Mapping[str, Detector] | None = None,
    seed: int = 0,
    thorough: bool = False,
    lowland: Observations | None = None,
) -> dict[str, Detector]:
    """`labels` has field_id, year, label and region. With enough events, the starter's are adapted.

    Where its column `fully_dated` is false, a mown season may have more cuts than are listed. The plain drops
    of unlabelled `lowland` seasons teach the cut networks too.
    """
    detectors = {name: (starter or {}).get(name, Detector()) for name in band_sets}
    labelled = observations.only(observations.keys[KEY].merge(labels, "left")["label"].notna())
    plain = None if lowland is None else Examples.of(lowland, (), PlainCuts.of(lowland).daily())
    for name in band_sets if events is not None else ():
        for _, own in labelled.by_bands([name]):
            rows = own.keys[KEY].merge(labels, "left")
            dated = _in_days(events, own, season)
            trainer = _Trainer(BAND_SETS[name], Augmenter(np.random.default_rng(seed)), seed, thorough, plain)
            detectors[name] = trainer.refitted(detectors[name], own, rows, dated)
    return detectors


@dataclass(frozen=True)
class _Trainer:
    bands: Sequence[str]
    augmenter: Augmenter
    seed: int
    thorough: bool
    lowland: Examples | None

    def refitted(
        self, detector: Detector, observations: Observations, labels: pd.DataFrame, events: pd.DataFrame
    ) -> Detector:
        cuts, periods = (events[events["event"] == kind] for kind in (MOWING, GRAZING))
        if len(cuts) >= (EVENTS_TO_ADAPT if detector.mowing else FEWEST_EVENTS):
            daily = _daily(_at_their_falls(cuts, observations), observations)
            in_part = ~np.asarray(labels.get("fully_dated", True)) & daily.any(axis=1)
            daily[in_part[:, None] & (maximum_filter1d(daily, 2 * DATE_ERROR_DAYS + 1) == 0)] = np.nan
            real = self._examples(observations, daily, ~is_mown(labels["label"]))
            detector = replace(detector, spoilt=detector.spoilt or self._fit_spoilt(real))
            detector = replace(detector, mowing=self._fit_cuts(real, detector))
        if len(periods) >= (EVENTS_TO_ADAPT if detector.grazing else FEWEST_EVENTS):
            # Where nobody dated grazing, light grazing goes unrecorded too.
            recorded = labels["region"].isin(labels["region"].iloc[periods["owner"]])
            daily = _daily(periods, observations)
            real = self._examples(observations, daily, recorded & ~is_grazed(labels["label"]))
            detector = replace(detector, grazing=self._fit_grazing(real, detector))
        return detector

    def _examples(self, observations: Observations, daily: np.ndarray, without: pd.Series) -> Examples:
        """The seasons with events, and those known to be `without`: undated is not absent."""
        known = daily.any(axis=1) | without.to_numpy()
        known[self.augmenter.random.permutation(np.flatnonzero(known))[MOST_SEASONS:]] = False
        return Examples.of(observations, self.bands, daily).where(known[observations.owner])

    def _fit_spoilt(self, real: Examples) -> Network:
        """Real dates all count as clear. The few that are not look like the spoilt ones, and are outvoted."""
        shares = SPOILT_WITH_BLUE if "B02" in self.bands else SPOILT_WITHOUT_BLUE
        augmenter = Augmenter(self.augmenter.random, shares.veiled)
        parts = (
            (date_features(copy.observations(), self.bands), copy.dates.owner, copy.spoilt)
            for copy in augmenter.copies_with_cuts(real, shares.dates, self._cut_recipe.spliced)
        )
        return self._fit(parts, SPOILT_RECIPE, len(real.dates))

    def _fit_cuts(self, real: Examples, detector: Detector) -> Network:
        """The target is whether a gap holds a cut that has not yet grown over at its end.

        To count older ones would teach the network to guess a cut in any long gap, with no sign of it.
        """

        def described(copy: Examples) -> _Part:
            clear, gaps = self._gaps(copy, detector)
            cuts = clear.in_gaps(REGROWTH_DAYS)[gaps.row + 1]
            return gaps.features(detector.gap_features), gaps.owner, np.minimum(cuts, 1)

        parts = map(described, self._copies_with_cuts(real))
        return self._fit(parts, self._cut_recipe.network, len(real.dates), detector.mowing)

    @property
    def _cut_recipe(self) -> _CutRecipe:
        return MANY_BANDS if "B02" in self.bands else FEW_BANDS

    def _copies_with_cuts(self, real: Examples) -> Iterator[Examples]:
        recipe = self._cut_recipe
        augmenter = Augmenter(self.augmenter.random, recipe.veiled_share, recipe.two_sensor_share)
        for _ in range(THOROUGH_ROUNDS if self.thorough else QUICK_ROUNDS):
            yield from augmenter.copies_with_cuts(real, SPOILT_TO_BEAR, recipe.spliced)
            yield from augmenter.decoys(real, recipe.spoilt_decoys, recipe.dry_decoys)
            if self.lowland is not None:
                yield from augmenter.lowland_copies(self.lowland, real, SPOILT_TO_BEAR)

    def _fit_grazing(self, real: Examples, detector: Detector) -> Network:
        """The target is the share of a gap's days with grazing.

        Grazing is dated less often than cuts are, so a new network starts from the one for cuts.
        """

        def described(copy: Examples) -> _Part:
            clear, gaps = self._gaps(copy, detector)
            return gaps.features(detector.gap_features), gaps.owner, clear.in_gaps()[gaps.row + 1] / gaps.days

        copies = self.augmenter.copies(real, SPOILT_TO_BEAR)
        return self._fit(
            map(described, copies), GRAZING_RECIPE, len(real.dates), detector.grazing or detector.mowing
        )

    def _gaps(self, copy: Examples, detector: Detector) -> tuple[Examples, Gaps]:
        clear = copy.where(~detector.spoilt_dates(copy.observations(), self.bands))
        return clear, Gaps(clear.observations(), self.bands)

    def _fit(
        self, parts: Iterable[_Part], recipe: Recipe, seasons: int, start: Network | None = None
    ) -> Network:
        features, owners, targets = zip(*parts, strict=True)
        owner = np.cumsum(np.concatenate([np.diff(one, prepend=-1) != 0 for one in owners]))
        if not self.thorough:
            steps = min(QUICK_STEPS_PER_SEASON * seasons, MOST_QUICK_STEPS)
            recipe = replace(recipe, steps=steps, seasons_per_batch=SEASONS_PER_BATCH)
        return Network.fit(np.concatenate(features), owner, np.concatenate(targets), recipe, self.seed, start)


def _in_days(events: pd.DataFrame, observations: Observations, season: Season) -> pd.DataFrame:
    """The events of these field-seasons, with their first and last day. A period counts where it overlaps."""
    seasons = observations.keys[KEY].assign(owner=np.arange(len(observations)))
    paired = events[["field_id", "event", "start", "end"]].merge(seasons, on="field_id")
    opening, start = season_starts(paired["year"], season), pd.to_datetime(paired["start"])
    end = pd.to_datetime(paired["end"]).where(paired["event"] == GRAZING).fillna(start)
    last = (end - opening).dt.days + GRAZING_SHOWS_DAYS * (paired["event"] == GRAZING)
    paired = paired.assign(first=(start - opening).dt.days, last=last)
    return paired[(paired["last"] >= 0) & (paired["first"] < observations.length)]


def _at_their_falls(cuts: pd.DataFrame, observations: Observations) -> pd.DataFrame:
    """A recorded date is often a few days out, which would put its cut in the gap beside the fall."""
    gaps = Gaps(observations, ())
    falls = gaps.spread(-gaps.step[0] * gaps.days)
    moves = np.arange(-DATE_ERROR_DAYS, DATE_ERROR_DAYS + 1)
    days = np.clip(cuts["first"].to_numpy()[:, None] + moves, 0, observations.length - 1)
    merit = falls[cuts["owner"].to_numpy()[:, None], days] - FALL_PER_DAY_MOVED * np.abs(moves)
    day = days[np.arange(len(days)), merit.argmax(axis=1)]
    return cuts.assign(first=day, last=day)


def _daily(events: pd.DataFrame, observations: Observations) -> np.ndarray:
    """(field-season, day): 1 on the days of an event."""
    daily = np.zeros((len(observations), observations.length), np.float32)
    for owner, first, last in zip(events["owner"], events["first"], events["last"], strict=True):
        daily[owner, max(first, 0) : last + 1] = 1
    return daily
