"""One season's fields with all that is known about each, to search and to map."""

from math import nan

import numpy as np
import pandas as pd

from grazing_core.detection.workflow.review import apply_overrides, standing_reviews
from grazing_core.detection.workflow.verdicts import (
    COLUMNS,
    VerdictsSummary,
    is_unvalidated,
    with_declared_columns,
)
from grazing_core.labels import NO_DATA, NO_VERDICT, NOT_ASSESSABLE, STATUSES
from grazing_core.project.field_index import field_index
from grazing_core.project.folder import Project
from grazing_core.project.records import with_visits
from grazing_core.project.run import Run

# Below this share of grass, a field is pointed out.
MIN_GRASS_SHARE = 0.5
_STATUSES = pd.CategoricalDtype([*STATUSES, NO_VERDICT, NO_DATA])
# What a field without a verdict has in each column.
_BLANKS = {
    "status": NO_VERDICT,
    "risk": nan,
    "p_grazed": nan,
    "cuts": nan,
    "provisional": False,
    "unvalidated": False,
}
_WORDS = dict.fromkeys(["reason", "review_warning", "visit_outcome", "visit_date"], "")


def known_years(project: Project) -> list[int]:
    """The seasons with verdicts, or else those with series."""
    from grazing_core.project.series import has_series, season_years

    if run := project.runs.current("verdicts"):
        return run.summary_as(VerdictsSummary).years
    return season_years(project) if has_series(project) else []


def field_attributes(project: Project, year: int | None) -> pd.DataFrame:
    """The user's own columns, by id."""
    return field_index(project, year).attributes.set_index("field_id")


def season_table(project: Project, year: int | None) -> pd.DataFrame:
    """Each field's area, its status after desk review, the figures that colour a map, and its share of grass.

    The rows are those of the field index. A field without a verdict has NO_VERDICT or NO_DATA as its status.
    """
    index = field_index(project, year)
    table = index.attributes[["field_id", "area_ha"]].reset_index(drop=True)
    if run := project.in_season(year).runs.current("verdicts"):
        verdicts = _read(project, run, year or 0, ["risk", "p_grazed", "cuts", "provisional", "validated"])
        figures = verdicts.assign(unvalidated=is_unvalidated(verdicts))
        positions = index.positions(verdicts["field_id"])
        figures = figures[list(_BLANKS)].astype({"cuts": "float64", "unvalidated": "boolean"})
        table = table.join(figures.set_axis(positions)[positions >= 0]).fillna(_BLANKS)
    else:
        table = table.assign(**_BLANKS).astype({"status": _STATUSES})
    table["grass_share"] = nan
    if (grass := project.runs.current("grassland")) and grass.has("field_grass"):
        shares = grass.table("field_grass")
        positions = index.positions(shares["field_id"])
        table["grass_share"] = shares["grass_share"].set_axis(positions)[positions >= 0]
    return table.assign(riskier_share=_riskier_share(table["risk"].to_numpy()))


def _riskier_share(risk: np.ndarray) -> np.ndarray:
    """The share of the ranked fields whose risk is as high or higher. pandas' `rank` takes thrice as long."""
    ranked = np.flatnonzero(np.isfinite(risk))
    order = ranked[np.argsort(risk[ranked])]
    shares = np.full(len(risk), nan)
    shares[order] = 1 - np.searchsorted(risk[order], risk[order]) / max(len(order), 1)
    return shares


def _read(project: Project, run: Run, year: int, columns: list[str]) -> pd.DataFrame:
    """With each `status` after desk review, or NO_DATA. A country's reasons would be slow to hold."""
    season, stored = ("year", "==", year), run.columns("verdicts")
    wanted = ["field_id", "status", *columns]
    rows = run.table("verdicts", [name for name in wanted if name in stored], [season])
    codes, names = pd.factorize(rows["status"])
    statuses = pd.Series(pd.Categorical.from_codes(codes, names).set_categories(_STATUSES.categories))
    if reviewed := standing_reviews(project)["field_id"].tolist():
        own = apply_overrides(project, run.table("verdicts", filters=[season, ("field_id", "in", reviewed)]))
        changed = rows["field_id"][rows["field_id"].isin(own["field_id"])]
        statuses[changed.index] = changed.map(own.set_index("field_id")["status"]).to_numpy()
    unseen = run.table("verdicts", ["field_id"], [season, ("reason", "==", NO_DATA)])["field_id"]
    statuses[rows["field_id"].isin(unseen) & (statuses == NOT_ASSESSABLE)] = NO_DATA
    absent = {
        name: pd.Series(index=rows.index, dtype=COLUMNS["verdicts"][name])
        for name in wanted
        if name not in stored
    }
    return rows.assign(status=statuses, **absent)


def field_verdict(project: Project, table: pd.DataFrame, field_id: str, year: int | None) -> pd.Series:
    """A field's row of the `season_table`, with its verdict's reason, review and visit."""
    row = table.iloc[field_index(project, year).positions([field_id])[0]].to_dict()
    words: dict = _WORDS
    if run := project.in_season(year).runs.current("verdicts"):
        own = run.table("verdicts", filters=[("year", "==", year or 0), ("field_id", "==", field_id)])
        own = with_visits(project, apply_overrides(project, with_declared_columns("verdicts", own)))
        words = next(iter(own.to_dict("records")), _WORDS)
    return pd.Series(words | row)


def riskiest(table: pd.DataFrame, count: int) -> pd.DataFrame:
    """The highest risk first, and fields without one last."""
    return table.loc[table["risk"].fillna(-np.inf).nlargest(count).index]


def matches(attributes: pd.DataFrame, words: str) -> np.ndarray:
    """Whether each field's id or any text column contains `words`, in any letter case."""
    found = [cells.str.contains(words, case=False, regex=False, na=False) for cells in _searched(attributes)]
    return np.asarray(np.any([cells.to_numpy(bool) for cells in found], axis=0))


def best_match(attributes: pd.DataFrame, words: str) -> str:
    """The field whose whole id is `words`, else one with a whole cell of them, else the first."""
    if words in attributes.index:
        return words
    for cells in _searched(attributes):
        if (same := cells.str.casefold() == words.casefold()).any():
            return str(same.idxmax())
    return str(attributes.index[0])


def _searched(attributes: pd.DataFrame) -> list[pd.Series]:
    return [attributes.index.to_series(), *(cells for _, cells in attributes.select_dtypes("string").items())]


def status_counts(project: Project) -> pd.DataFrame:
    """Fields per season (rows) and verdict (columns), after desk review."""
    run = project.runs.current("verdicts")
    if run is None:
        return pd.DataFrame()
    summary, reviewed = run.summary_as(VerdictsSummary), set(standing_reviews(project)["year"])
    seasons = {year: counts for year, counts in summary.counts.items() if year not in reviewed}
    for year in set(summary.years) - set(seasons):
        seasons[year] = _read(project, run, year, [])["status"].value_counts().to_dict()
    counts = (
        pd.DataFrame(seasons).T.reindex(index=summary.years, columns=list(STATUSES)).fillna(0).astype(int)
    )
    return counts[counts.any(axis="columns")]
