"""What people saw outranks the pictures. Then seasons add up to a rule's result, and rules to a field's."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from grazing_core import labels
from grazing_core.compliance.method.rules import Kind, Rule, date_words
from grazing_core.ids import KEY, among, positions
from grazing_core.labels import CANNOT_TELL, MET, NOT_MET, PENDING, RESULTS, Find
from grazing_core.seasons import Season
from grazing_core.sentences import worded

DESK_REVIEW, VISIT = "desk review", "visit"
# The chance of no activity in a season of which nothing is known, on a field with none in the others.
UNKNOWN_SEASON = 0.5

_USED = (labels.GRAZED, labels.MOWN, labels.GRAZED_AND_MOWN)
_MOWN = (labels.MOWN, labels.GRAZED_AND_MOWN)
_GRAZED = (labels.GRAZED, labels.GRAZED_AND_MOWN)
# What a desk review's status says of a season, besides the outcomes that a visit can have.
_IN_USE, _NOT_GRAZED, _GRAZED_AT_LEAST = "in use", "not grazed", "grazed at least"
_STATUS_MEANS = {
    Find.NO_ACTIVITY: {labels.OK: _IN_USE, labels.SUSPECT: labels.NO_ACTIVITY},
    Find.NOT_GRAZED: {labels.OK: _GRAZED_AT_LEAST, labels.SUSPECT: _NOT_GRAZED},
}
_GRASS = (*labels.LABELS, _IN_USE, _NOT_GRAZED, _GRAZED_AT_LEAST)


@dataclass(frozen=True)
class _Telling:
    """The outcomes that show that the thing a rule is about `happened`, and those that show it `did_not`."""

    happened: Collection[str]
    did_not: Collection[str]


_ABOUT_MOWING = _Telling(_MOWN, (labels.GRAZED, labels.NO_ACTIVITY))
_TELLING = {
    Kind.ACTIVITY: _Telling((*_USED, _IN_USE, _GRAZED_AT_LEAST), (labels.NO_ACTIVITY,)),
    Kind.MOWING: _ABOUT_MOWING,
    Kind.NO_MOWING: _ABOUT_MOWING,
    Kind.GRAZING: _Telling((*_GRAZED, _GRAZED_AT_LEAST), (labels.MOWN, labels.NO_ACTIVITY, _NOT_GRAZED)),
    Kind.NO_PLOUGHING: _Telling((labels.PLOUGHED,), _GRASS),
    Kind.GRASS_COVER: _Telling(labels.NOT_GRASS, _GRASS),
}


def from_reviews(reviews: pd.DataFrame, find: Find) -> pd.DataFrame:
    """Reviews of a field's verdict as testimony: field_id, year, outcome, date, words, source, entered."""
    words = "Judged " + reviews["status"] + " at desk review by " + reviews["reviewed_by"] + ". "
    return reviews[KEY].assign(
        outcome=reviews["status"].replace(_STATUS_MEANS[find]),
        date=pd.NaT,
        words=(words + reviews["review_note"]).str.strip(),
        source=DESK_REVIEW,
        entered=reviews["reviewed_at"],
    )


def from_visits(visits: pd.DataFrame) -> pd.DataFrame:
    """Outcomes of visits as testimony."""
    dates = pd.to_datetime(visits["visit_date"].replace("", None))
    when = worded(dates.to_frame(), lambda day: "" if pd.isna(day) else f" on {date_words(day)}")
    words = "The visit" + when + " found: " + visits["outcome"] + "."
    return visits[[*KEY, "outcome", "entered"]].assign(date=dates, words=words, source=VISIT)


def settle(rule: Rule, season: Season, checks: pd.DataFrame, testimony: pd.DataFrame) -> pd.DataFrame:
    """A rule's checks of single seasons, with the testimony on them. Later rows outrank earlier ones.

    That something happened settles a rule whose period holds all the season up to then. That it did not
    settles one whose period is over, if the visit came in its second half or later, and no sign appeared
    after the visit. Testimony that settles nothing, but shows that the pictures missed something, still
    withdraws their claim that nothing happened.
    """
    if testimony.empty:
        return checks
    told = checks[among(checks["field_id"], testimony["field_id"])].reset_index(names="row")
    told = testimony.merge(told[["row", *KEY, "result", "last_sign", "last_sign_in_time"]], on=KEY)
    if told.empty:
        return checks
    days = {year: (*season.bounds(year), *rule.period(season, year)) for year in told["year"].unique()}
    start, end, first, last = (pd.Series(part) for part in zip(*told["year"].map(days), strict=True))
    date, telling = told["date"].astype("datetime64[ns]").fillna(end).clip(upper=end), _TELLING[rule.kind]
    if_happened, if_not = (MET, NOT_MET) if rule.kind.is_duty else (NOT_MET, MET)

    happened = told["outcome"].isin(telling.happened) & (date >= start)
    in_period = ((first <= start) | (rule.kind is Kind.GRASS_COVER)) & (date <= last)
    late_enough = (date >= first + (last - first) / 2) & ~(
        told["last_sign_in_time"].between(date, last) & (date < end)
    )
    did_not = told["outcome"].isin(telling.did_not) & late_enough & (told["result"] != PENDING)
    missed = happened & (told["result"] == if_not) & told["last_sign"].isna()
    doubted = told["outcome"].isin([labels.UNCERTAIN, labels.NOT_ASSESSABLE]) & (rule.kind is Kind.ACTIVITY)
    result = np.select(
        [happened & in_period, did_not, missed | (doubted & told["result"].isin([MET, NOT_MET]))],
        [if_happened, if_not, CANNOT_TELL],
        "",
    )
    words = told["words"].mask(missed & ~in_period, told["words"] + " The pictures do not show when.")
    return overrule(checks, told.assign(result=result, words=words)[result != ""])


def overrule(checks: pd.DataFrame, decisions: pd.DataFrame) -> pd.DataFrame:
    """`decisions` has the `row` of the checks, with result, words, source and entered. The last counts."""
    if decisions.empty:
        return checks
    last, checks = decisions.drop_duplicates("row", keep="last").set_index("row"), checks.copy()
    chance = last["result"].map({MET: 0.0, NOT_MET: 1.0}).astype(float)
    cells = {"result": last["result"], "reason": last["words"], "settled_by": last["source"]}
    for name, values in (cells | {"settled_at": last["entered"], "chance": chance}).items():
        checks.loc[last.index, name] = values
    return checks


def across_seasons(rule: Rule, season: Season, checks: pd.DataFrame) -> pd.DataFrame:
    """Each row by its own season and those before it: met by any, and not met only by all.

    A field that is left alone tends to stay so, so the chance is the lowest of the seasons', which is the
    most that it can be, and not their product.
    """
    if rule.within_seasons == 1 or checks.empty:
        return checks
    # Years of different fields must not meet, whatever is subtracted.
    place = pd.Index(pd.factorize(checks["field_id"])[0] * 10_000 + checks["year"].to_numpy())
    rows = np.array([place.get_indexer(place - back) for back in range(rule.within_seasons)])

    def by_season(values: pd.Series, missing: float) -> np.ndarray:
        return np.where(rows >= 0, values.to_numpy()[rows], missing)

    met, not_met = (by_season(checks["result"] == result, False) for result in (MET, NOT_MET))
    chances = by_season(checks["chance"], np.nan)
    unknown = np.isnan(chances)
    chance = np.fmin.reduce(chances) * UNKNOWN_SEASON ** unknown.sum(axis=0)
    # The newest season that met the rule speaks for it, or else the newest that is still in doubt.
    back = np.where(met.any(axis=0), met.argmax(axis=0), not_met.argmin(axis=0))
    speaking = rows[back, np.arange(len(checks))]
    own = checks.iloc[np.where(speaking >= 0, speaking, np.arange(len(checks)))].set_axis(checks.index)

    names = {
        year: season.name(year) for year in range(checks["year"].min() - len(rows), checks["year"].max() + 1)
    }
    earliest, named, latest = (
        (checks["year"] - steps).map(names).astype("str") for steps in (len(rows) - 1, back, 0)
    )
    seasons = f"No {rule.kind.demand} was seen in any season from " + earliest + " to " + latest + "."
    reason = ("Season " + named + ": " + own["reason"].where(speaking >= 0, "It has not been judged.")).where(
        ~not_met.all(axis=0), seasons
    )
    pending = by_season(checks["result"] == PENDING, False)[0]
    result = np.select([met.any(axis=0), not_met.all(axis=0), pending], [MET, NOT_MET, PENDING], CANNOT_TELL)
    settled = {name: own[name].where(speaking >= 0, "") for name in ("settled_by", "settled_at")}
    return checks.assign(result=result, reason=reason, chance=chance, **settled)


def any_broken(checks: pd.DataFrame) -> pd.DataFrame:
    """For each field and season: the `chance` that any rule is broken, and its worst check's other columns.

    Rules of different kinds are taken to be independent: 1 - product of (1 - chance). Those that one cause
    breaks together count once, at the highest of their chances. `kind` names each check's kind.
    """
    field = checks.groupby(KEY, sort=False).ngroup().to_numpy()
    cause = np.array(list(_CAUSES.values()))[
        positions(checks["kind"], pd.Index([kind.value for kind in _CAUSES]))
    ]
    chances = np.full((max(_CAUSES.values()) + 1, field.max(initial=-1) + 1), np.nan)
    np.fmax.at(chances, (cause, field), checks["chance"].to_numpy(float))
    chance = np.where(np.isnan(chances).all(axis=0), np.nan, 1 - np.nanprod(1 - chances, axis=0))
    severity = positions(checks["result"], pd.Index(RESULTS))
    order = np.lexsort((-checks["chance"].fillna(0).to_numpy(), severity, field))
    worst = order[np.diff(field[order], prepend=-1) > 0]
    return checks.iloc[worst].assign(chance=chance).reset_index(drop=True)


# Leaving a field alone breaks every duty, and ploughing it breaks both rules on cover.
_CAUSES = {
    Kind.ACTIVITY: 0,
    Kind.MOWING: 0,
    Kind.GRAZING: 0,
    Kind.NO_MOWING: 1,
    Kind.NO_PLOUGHING: 2,
    Kind.GRASS_COVER: 2,
}
