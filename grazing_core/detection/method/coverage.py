"""How far each field's season has got, and whether it was seen often and evenly enough to be judged."""

import numpy as np
import pandas as pd

from grazing_core.detection.method.observations import (
    Observations,
    clear_rows,
    season_length,
    season_starts,
    years_of,
)
from grazing_core.seasons import FEWEST_CLEAR_DATES, Season
from grazing_core.sentences import picked, worded

# However little of a season has passed.
FEWEST_EARLY_DATES = 4
# A cut has grown over well within this time.
LONGEST_GAP_DAYS = 55
# Across a longer gap, a season's features describe a straight line and not the grass.
BLINDING_GAP_DAYS = 80
# Mid-May to September, in shares of an April to October season. Uplands are under snow before and after.
WATCHED = (0.21, 0.855)
# The end of June. Until then most fields have not been used, so one with no activity does not stand out.
EARLIEST = 0.42
# From this share on, a season counts as seen to its end.
NEARLY_ALL = 0.925
# Data that stop no longer than this before a day count as reaching it.
USUAL_WAIT_DAYS = 16

NO_CLEAR_DATE = "Too cloudy or not observed: there is no clear date in this season."
UNMASKED = (
    "The series include cloudy dates: NDVI keeps falling and coming back faster than any plant grows. Import "
    "them again with a cloud mask, such as SCL, or without those dates."
)
TOO_EARLY = "Too early in the season to tell a field with no activity from one that has not been used yet."
_TOO_CLOUDY = "Too cloudy or too seldom observed: too few clear dates ({}, where {} are needed)."
_LONG_GAP = (
    "A gap of {} days without a clear date in the growing season could hide a cut or grazing. "
    f"The longest allowed is {LONGEST_GAP_DAYS} days."
)


def progress(
    series: pd.DataFrame, season: Season, as_of: pd.Timestamp | None, year: int | None = None
) -> pd.DataFrame:
    """Each field-season that has any row: the date that it was `seen_to`, and whether it is `provisional`.

    That date is the season's end or `as_of`, unless the field's own rows, clear or not, stop well before.
    """
    (field, ids), (day, dates) = pd.factorize(series["field_id"]), pd.factorize(series["date"])
    which, years = pd.factorize(years_of(dates, season, year))
    own, of_year = np.divmod(pd.unique(field * len(years) + which[day]), max(len(years), 1))
    own, of_year = own[years[of_year] >= 0], of_year[years[of_year] >= 0]
    rows = pd.DataFrame({"field_id": ids[own], "year": years[of_year]})
    latest = series["date"].groupby(field).max()[own].set_axis(rows.index)
    end = rows["year"].map({one: season.bounds(one)[1] for one in years[years >= 0]}).astype("datetime64[ns]")
    asked = end if as_of is None else end.clip(upper=as_of)
    seen_to = asked.where((asked - latest).dt.days <= USUAL_WAIT_DAYS, latest).astype("datetime64[ns]")
    return rows.assign(seen_to=seen_to, provisional=seen_to < end)


def elapsed_days(rows: pd.DataFrame, season: Season) -> pd.Series:
    """From the season's first day to `seen_to`."""
    return (rows["seen_to"] - season_starts(rows["year"], season)).dt.days


def offset_of(trained: Season, season: Season) -> int | None:
    """The day of `season` on which `trained` opens, if it holds the part that a model cannot do without."""
    first, length = season.bounds(2001)[0], season_length(trained) - 1
    for year in (2001, 2002, 2000):
        offset = (trained.bounds(year)[0] - first).days
        if offset + WATCHED[0] * length >= 0 and offset + EARLIEST * length < season_length(season):
            return int(offset)
    return None


def coverage(observations: Observations, elapsed: np.ndarray) -> pd.DataFrame:
    """Given the share of each season that has passed: the share `seen`, `clear_dates`, `longest_gap_days`,
    a `problem` that rules out any probability, and a `gap` that could hide use. Both are "" for none."""
    first, last = (np.rint(np.minimum(share, elapsed) * (observations.length - 1)) for share in WATCHED)
    owner, counts = observations.owner, observations.counts
    day = np.clip(observations.day, first[owner], last[owner])
    gaps = np.diff(day, prepend=0)
    gaps[observations.starts] = day[observations.starts] - first
    closing = last - day[observations.ends]
    longest = np.maximum(np.maximum.reduceat(gaps, observations.starts), closing).astype(int)
    needed = np.maximum(np.ceil(FEWEST_CLEAR_DATES * elapsed), FEWEST_EARLY_DATES).astype(int)

    gap = _sentences(_LONG_GAP, longest > LONGEST_GAP_DAYS, longest)
    problem = _sentences(_TOO_CLOUDY, counts < needed, counts, needed)
    problem = problem.mask((longest > BLINDING_GAP_DAYS) & (counts >= needed), gap)
    problem = problem.mask(elapsed < EARLIEST, TOO_EARLY)
    seen = np.minimum(elapsed, (observations.day[observations.ends] + USUAL_WAIT_DAYS) / observations.length)
    found = {"seen": seen, "clear_dates": counts, "longest_gap_days": longest, "problem": problem, "gap": gap}
    return pd.DataFrame(found).set_axis(observations.keys.index)


def _sentences(words: str, applies: np.ndarray, *numbers: np.ndarray) -> pd.Series:
    """`words` with each row's numbers, or ""."""
    rows = pd.DataFrame(np.column_stack(numbers)[applies])
    return picked(applies.astype(int), ["", worded(rows, words.format)])


def well_observed(series: pd.DataFrame, fields: pd.DataFrame, season: Season) -> Observations:
    """The field-seasons that a model may learn from."""
    observations = Observations.of(clear_rows(series), fields, season)
    found = coverage(observations, np.ones(len(observations)))
    return observations.only((found["problem"] == "") & (found["gap"] == "") & ~observations.unscaled())
