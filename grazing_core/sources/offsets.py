"""Whether ESA's offset is still in reflectance, judged from the values, since dates and tags both mislead.

From January 2022, and in older scenes that were processed again, ESA adds 0.1 to every reflectance. Some
services take it off and some leave it. Dark values prove that it is gone. Green leaves that are bright in
the red suggest that it is there, though haze does the same to a single date.
"""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np
import pandas as pd

from grazing_core.errors import InputError
from grazing_core.sources.notices import Log
from grazing_core.wording import counted, listed

OFFSET = 0.1
OFFSET_SINCE = np.datetime64("2022-01-25")
# ESA's first processing baseline with the offset.
OFFSET_BASELINE = 4.0
# With the offset in them, values this low would be well below zero reflectance.
DARK, DARK_SHARE = 0.085, 0.02
# Near infrared this far above red is a closed green canopy, with or without the offset.
LUSH = 0.25
# What such a canopy never reflects, unless the offset has lifted it.
LIFTED = {"B04": 0.105, "B05": 0.17}
# One date differs from its neighbours in time only on this many clear observations, nearly all lifted.
MANY, NEARLY_ALL = 100, 0.98
# Fewer distinct values than this only count where the offset is to be expected: in recent counts.
FEW = 10
# Haze does not last for this many dates with no dark one between them.
LONG_SPELL = 8
# A field's year is lifted on this many dates. Under this share of all, such fields may just be bright.
LIFTED_DATES, ODD_SHARE = 4, 0.02


@dataclass(frozen=True)
class Evidence:
    """Counts of observations in each group, which is a scene or a field's year."""

    seen: np.ndarray
    dark: np.ndarray
    lush: np.ndarray
    lifted: np.ndarray

    @property
    def is_dark(self) -> np.ndarray:
        return (self.dark > 0) & (self.dark >= DARK_SHARE * self.seen)

    @property
    def is_lifted(self) -> np.ndarray:
        return ~self.is_dark & (2 * self.lifted > self.lush)


@dataclass(frozen=True)
class SceneEvidence:
    """That of a file's batches adds up. `lifted_values` has some of the distinct values of lifted leaves."""

    counts: Evidence
    lifted_values: frozenset[float]
    masked: bool

    def __add__(self, other: "SceneEvidence") -> "SceneEvidence":
        counts = Evidence(*map(np.add, astuple(self.counts), astuple(other.counts)))
        return SceneEvidence(counts, self.lifted_values | other.lifted_values, self.masked)


@dataclass(frozen=True)
class Signs:
    """What each observation shows. `masked` says whether cloud was kept out of `lush`."""

    darkest: np.ndarray
    lush: np.ndarray
    lifted: np.ndarray
    masked: bool = False

    @classmethod
    def of(
        cls, bands: Mapping[str, np.ndarray], clear: np.ndarray | None, green: np.ndarray | None = None
    ) -> "Signs":
        """`bands` holds reflectance with any offset still in it. `green` marks leaves, if a mask knows."""
        darkest = np.full(len(next(iter(bands.values()))), np.nan, np.float32)
        for values in bands.values():
            np.fmin(
                darkest, np.where(values > 0, values, np.nan) if (values <= 0).any() else values, out=darkest
            )
        red = next((band for band in LIFTED if band in bands), None)
        infrared = next((band for band in ("B08", "B8A", "B07") if band in bands), None)
        if red is None or (green is None and infrared is None):
            return cls(darkest, *np.zeros((2, len(darkest)), bool))
        lush = bands[str(infrared)] - bands[red] > LUSH if green is None else green
        lush = lush if clear is None else lush & clear
        return cls(darkest, lush, lush & (bands[red] > LIFTED[red]), clear is not None)

    def by_group(self, group: np.ndarray, groups: int) -> Evidence:
        signs = (np.isfinite(self.darkest), self.darkest < DARK, self.lush, self.lifted)
        return Evidence(*(np.bincount(group[sign], minlength=groups) for sign in signs))

    def by_scene(self, scene: np.ndarray, scenes: int) -> SceneEvidence:
        """`scene` numbers each observation's."""
        values = frozenset(pd.unique(self.darkest[self.lifted])[:FEW].tolist())
        return SceneEvidence(self.by_group(scene, scenes), values, self.masked)


def scenes_with_offset(
    found: SceneEvidence, days: np.ndarray, declared: np.ndarray, in_counts: bool, log: Log
) -> np.ndarray:
    """Which scenes carry the offset. `declared` says of each whether the file names one."""
    evidence = found.counts
    is_dark, is_lifted = evidence.is_dark, evidence.is_lifted
    recent = days >= OFFSET_SINCE
    if len(found.lifted_values) < FEW:
        is_lifted &= recent & in_counts
    carries = declared | _in_long_spells(days, is_dark, is_lifted)
    for era in (~recent, recent):
        if is_lifted[era].sum() > is_dark[era].sum():
            carries |= era & ~_in_dark_years(days, is_dark, is_lifted) | (recent & ~is_dark[recent].any())
    if found.masked:
        plain = evidence.lifted >= np.maximum(MANY, NEARLY_ALL * evidence.lush)
        carries |= is_lifted & plain & (evidence.dark == 0)
    carries &= ~is_dark

    _say(log, days[carries & ~declared], "still had ESA's offset of 1000 in their values, and it was removed")
    _say(log, days[declared & ~carries], "declare an offset that is not in their values, so none was removed")
    if in_counts and not (is_dark | carries)[recent].any():
        unknown = days[recent & (evidence.seen > 0)]
        _say(log, unknown, "show only bright ground, which cannot prove ESA's offset; none was removed")
    return carries


def _in_dark_years(days: np.ndarray, is_dark: np.ndarray, is_lifted: np.ndarray) -> np.ndarray:
    """The scenes of years with more dark scenes than lifted ones, in which a bright one is just bright."""
    _, year = np.unique(_periods(days), return_inverse=True)
    return (np.bincount(year, is_dark) > np.bincount(year, is_lifted))[year]


def _periods(days: np.ndarray) -> np.ndarray:
    """A number for each year, and two for the one in which the offset began."""
    return 2 * days.astype("datetime64[Y]").astype(np.int64) + (days >= OFFSET_SINCE)


def _in_long_spells(days: np.ndarray, is_dark: np.ndarray, is_lifted: np.ndarray) -> np.ndarray:
    """The scenes between two dark ones, if many are lifted: one export, joined to others."""
    order = np.argsort(days, kind="stable")
    spell = np.empty(len(days), np.intp)
    spell[order] = np.cumsum(is_dark[order])
    inside = np.zeros(len(days), bool)
    for number in np.unique(spell[is_lifted]):
        if len(lifted := np.unique(days[is_lifted & (spell == number)])) >= LONG_SPELL:
            # Exports tend to hold whole years, so the spell reaches no further than its lifted dates' do.
            inside |= (spell == number) & np.isin(_periods(days), _periods(lifted))
    # The weeks before the offset began go as one, or a spell from that day would take in their last snow.
    just_before = _periods(days) == _periods(np.array([OFFSET_SINCE - np.timedelta64(1, "D")]))
    return inside & ~just_before if is_dark[just_before].any() else inside


@dataclass(frozen=True)
class OddFields:
    """Of a batch's field-years: how many are `lush`, and how many of them `lifted` where none was removed.

    `ids` has the numbers of their fields, by their first row. They have `rows` rows, up to `last_row`.
    """

    lush: int
    lifted: int
    ids: pd.Series
    rows: int
    last_row: int

    @classmethod
    def among(cls, signs: Signs, rows: pd.DataFrame, removed: np.ndarray) -> "OddFields":
        fields, _ = pd.factorize(rows["field_id"])
        day, days = pd.factorize(rows["date"].to_numpy())
        distinct, period = np.unique(_periods(days), return_inverse=True)
        group = fields * len(distinct) + period[day]
        evidence = replace(signs, lifted=signs.lifted & ~removed).by_group(group, group.max() + 1)
        odd = evidence.is_lifted & (evidence.lifted >= LIFTED_DATES)
        named = rows.loc[odd[group] & ~removed, "field_id"].sort_index()
        ids, last_row = named.drop_duplicates(), named.index.to_numpy().max(initial=0)
        return cls((evidence.lush >= LIFTED_DATES).sum(), odd.sum(), ids, len(named), last_row)


def require_one_offset(batches: Sequence[OddFields], names: pd.Series, log: Log) -> None:
    """Refuse a table in which some fields carry the offset on dates on which others do not.

    It cannot be removed field by field, since a field that is never green does not show it.
    """
    ids = pd.concat([batch.ids for batch in batches]).sort_values().sort_index(kind="stable")
    if ids.empty:
        return
    rows, last_row = sum(batch.rows for batch in batches), max(batch.last_row for batch in batches)
    finding = (
        f"{counted(rows, 'row')} of {counted(len(ids), 'field')} ({listed(names.take(ids))}), from row "
        f"{ids.index[0]} to row {last_row}, are as bright as if ESA's offset of 1000 were in them, and other "
        "fields on the same dates are not."
    )
    if sum(batch.lifted for batch in batches) < ODD_SHARE * sum(batch.lush for batch in batches):
        log.note(f"{finding} Nothing was removed from them.")
        return
    raise InputError(
        f"{finding} Import each source's rows as a file of its own, or give --offset 0 if they are right."
    )


def _say(log: Log, days: np.ndarray, finding: str) -> None:
    if len(days := np.unique(days)):
        span = f"{pd.Timestamp(days[0]):%Y-%m-%d} to {pd.Timestamp(days[-1]):%Y-%m-%d}"
        log.note(f"The images of {counted(len(days), 'date')} ({span}) {finding}. See --offset.")
