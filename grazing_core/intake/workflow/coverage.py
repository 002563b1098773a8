"""How often each field was seen clearly, which decides whether it can get a verdict."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from grazing_core.errors import InputError
from grazing_core.ids import positions
from grazing_core.intake.workflow.store import notices
from grazing_core.project.exportable import Exportable
from grazing_core.project.folder import Project, ProjectLike
from grazing_core.project.run import Run
from grazing_core.project.series import SeriesSummary, series_batches, series_ids, series_run
from grazing_core.result import Result
from grazing_core.seasons import Season
from grazing_core.wording import counted, listed

MONTHS = 12


@dataclass(frozen=True)
class ClearDates:
    """Counts for one year, indexed by field: a column for each month's first day, and the season's total."""

    by_month: pd.DataFrame
    in_season: pd.Series

    @property
    def seen(self) -> pd.Series:
        """Whether each field has a clear date in the year. The others stay out of the medians."""
        return self.by_month.any(axis="columns")

    def median_by_month(self) -> pd.Series:
        return self.by_month[self.seen].median().fillna(0)


def coverage(project: ProjectLike, year: int | None = None) -> Result:
    """Count the clear dates of a year, by default the latest, bringing the series up to date first."""
    project = Project.open(project)
    run, season = series_run(project), project.season
    years = years_with_dates(run, season)
    if not years:
        raise InputError(
            "No imagery lies over the fields. Check their boundaries, or fetch imagery for them."
        )
    if year is not None and year not in years:
        raise InputError(f"The project has no dates in {year}. Choose from {listed(years, 20)}.")
    year = year or latest_season(run, season)
    counts = clear_dates(project, run, year)
    median = float(counts.in_season[counts.seen].median()) if counts.seen.any() else 0.0
    unseen = int((counts.in_season == 0).sum())
    facts = {
        "year": year,
        "median_in_season": median,
        "fields_never_clear": unseen,
        "median_by_month": {f"{month:%Y-%m}": count for month, count in counts.median_by_month().items()},
    }
    summary = f"In the {season.name(year)} season, the median field that was seen has {median:g} clear dates."
    return Result(summary, facts, [f"{counted(unseen, 'field')} had none."] if unseen else [])


def years_with_dates(run: Run, season: Season) -> list[int]:
    months = np.array(run.summary_as(SeriesSummary).dates, "datetime64[M]") - (_first_month(season) - 1)
    return np.unique(months.astype("datetime64[Y]").astype(int) + 1970).tolist()


def latest_season(run: Run, season: Season) -> int:
    """The last year with a date inside its season, or else with any date."""
    latest = int(season.year_of(run.summary_as(SeriesSummary).dates).max())
    return latest if latest > 0 else years_with_dates(run, season)[-1]


def clear_dates(project: Project, run: Run, year: int) -> ClearDates:
    """From a "series" run. A field that was never seen has a row of zeros."""
    season = project.season
    edges = pd.date_range(pd.Timestamp(year, _first_month(season), 1), periods=MONTHS + 1, freq="MS")
    first, last = season.bounds(year)
    fields = project.field_table([])["field_id"]
    ids = pd.Index(fields if len(fields) else series_ids(run), name="field_id")
    days = pd.date_range(edges[0], max(edges[-1], last))
    # A day counts in its month, or in one more for a season that runs past the twelfth; and in the season.
    month, is_in_season = edges.searchsorted(days, "right") - 1, (days >= first) & (days <= last)
    seen, counts = [pd.Series(dtype="str")], []
    for rows in series_batches(run, days[0], days[-1], ["clear"]):
        starts, clear = (rows["field_id"] != rows["field_id"].shift()).to_numpy(), rows["clear"].to_numpy()
        field, size = (starts.cumsum() - 1)[clear], starts.sum()
        day = (rows["date"].to_numpy()[clear] - days[0].to_datetime64()) // np.timedelta64(1, "D")
        own = np.bincount(field * (MONTHS + 1) + month[day], minlength=size * (MONTHS + 1))
        own = own.reshape(size, MONTHS + 1).astype(np.int32)
        own[:, MONTHS] = np.bincount(field[is_in_season[day]], minlength=size)
        seen.append(rows["field_id"][starts])
        counts.append(own)
    table = np.vstack([*counts, np.zeros(MONTHS + 1, np.int32)])[positions(ids, pd.concat(seen))]
    return ClearDates(pd.DataFrame(table[:, :MONTHS], ids, edges[:MONTHS]), pd.Series(table[:, MONTHS], ids))


def _first_month(season: Season) -> int:
    """A year starts in January, unless that would cut its season in two."""
    return int(season.start[:2]) if season.crosses_new_year else 1


def _long_table(project: Project) -> pd.DataFrame:
    run = series_run(project)
    tables = [
        clear_dates(project, run, year)
        .by_month.rename(columns=lambda month: f"{month:%Y-%m}")
        .reset_index()
        .melt("field_id", var_name="month", value_name="clear_dates")
        .assign(year=year)
        for year in years_with_dates(run, project.season)
    ]
    columns = ["field_id", "year", "month", "clear_dates"]
    return pd.concat(tables, ignore_index=True)[columns] if tables else pd.DataFrame(columns=columns)


EXPORTS = {"coverage": Exportable(_long_table), "notices": Exportable(notices)}
