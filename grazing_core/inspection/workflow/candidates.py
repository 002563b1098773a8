"""The fields that a season's visits are chosen from."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from grazing_core.compliance.method.rules import Kind
from grazing_core.compliance.method.settling import any_broken
from grazing_core.compliance.workflow.checks import check_batches, checks_run, read_checks
from grazing_core.compliance.workflow.scheme import rules_of
from grazing_core.detection.workflow.review import apply_overrides
from grazing_core.detection.workflow.verdicts import VerdictsSummary, read_verdicts, season_source
from grazing_core.errors import InputError
from grazing_core.ids import positions
from grazing_core.inspection.workflow.declarations import grass_declarations
from grazing_core.labels import CANNOT_TELL, NO_DATA, NOT_ASSESSABLE, NOT_GRASSLAND, NOT_MET
from grazing_core.project.field_index import FieldIndex, field_index
from grazing_core.project.folder import Project
from grazing_core.project.run import Run
from grazing_core.sources.tables.cells import column_text
from grazing_core.sources.tables.dates import is_future
from grazing_core.wording import listed


@dataclass(frozen=True)
class Scope:
    """A season (default: the latest), and the values of a column that make a field eligible."""

    year: int | None = None
    column: str | None = None
    values: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if bool(self.values) != bool(self.column):
            raise InputError("Eligibility takes a column (--eligible-column) and its values (--eligible).")

    @property
    def words(self) -> str:
        return f"fields whose {self.column} is {' or '.join(self.values)}" if self.column else "all fields"


@dataclass(frozen=True)
class Candidates:
    """The eligible `fields` without their shapes, and a `table` of their verdicts after review, with any
    `declaration` of grass.

    Both are indexed by each field's position in `index`. With rules, the table has the columns of
    `_with_rules`.
    """

    year: int
    index: FieldIndex
    fields: pd.DataFrame
    table: pd.DataFrame
    _read_checks: Callable[[], pd.DataFrame] = pd.DataFrame

    @cached_property
    def checks(self) -> pd.DataFrame:
        """The season's, on every rule."""
        return self._read_checks()

    @property
    def by_rules(self) -> bool:
        return "rule" in self.table

    @property
    def without_data(self) -> pd.Series:
        return self.table["reason"] == NO_DATA

    @property
    def rightly_not_grass(self) -> pd.Series:
        """Crops and trees that nobody declared as grass. There is nothing to inspect on them."""
        return (self.table["status"] == NOT_GRASSLAND) & ~self.table["declared_grass"]


def candidates(project: Project, verdicts: Run, scope: Scope) -> Candidates:
    year = season_year(project, verdicts, scope.year)
    project, verdicts = season_source(project, verdicts, year)
    index = field_index(project, year)
    fields, judged = (
        _eligible(index.attributes, scope),
        apply_overrides(project, read_verdicts(verdicts, year)),
    )
    table = fields[["field_id", "area_ha"]].join(_in_order_of(fields, judged))
    declaration = grass_declarations(fields, scope.column, table["status"] == NOT_GRASSLAND)
    table = table.assign(
        risk=table["risk"].mask(table["model_status"] == NOT_ASSESSABLE),
        declaration=declaration,
        declared_grass=declaration != "",
    )
    if not rules_of(project):
        return Candidates(year, index, fields, table)
    run = checks_run(project, verdicts)
    worst = partial(_worst, ranking=table[["field_id", "risk"]].dropna().sort_values("field_id"))
    checked = _in_order_of(table, pd.concat(check_batches(project, run, year, worst)))
    table = _with_rules(table, checked, verdicts.summary_as(VerdictsSummary).threshold)
    return Candidates(year, index, fields, table, partial(read_checks, project, run, year))


def _in_order_of(fields: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """The other columns of each field's row, which are empty where it has none."""
    others = rows.drop(columns="field_id").reset_index(drop=True)
    if rows["field_id"].array.equals(fields["field_id"].array):  # The usual case, which needs no copy.
        return others.set_axis(fields.index)
    return others.reindex(positions(fields["field_id"], rows["field_id"])).set_axis(fields.index)


def looked_up(ids: pd.Series, by_id: pd.Series) -> pd.Series:
    """For each id its text, if any. `Series.map` would make a Python string of every id."""
    return pd.Series(by_id.astype("str").array.take(positions(ids, by_id.index), allow_fill=True), ids.index)


def _with_rules(table: pd.DataFrame, worst: pd.DataFrame, threshold: float) -> pd.DataFrame:
    """Each field's worst check as `rule`, `rule_result`, `rule_reason` and `rule_settled_by`, and the chance
    that any is broken as `risk`. That is its `probability` too, unless it rests on the verdict's ranking.

    `rule_flagged` is a breach, or a doubt whose probability reaches the `threshold` of a suspect verdict.
    """
    probability = worst["chance"].where(worst["ranked"].ne(True))
    doubted = (worst["result"] == CANNOT_TELL) & (probability >= threshold)
    return table.assign(
        **{f"rule_{name}": worst[name].fillna("") for name in ("result", "reason", "settled_by")},
        rule=worst["rule"].fillna(""),
        risk=worst["chance"],
        probability=probability,
        rule_flagged=(worst["result"] == NOT_MET) | doubted,
        declared_grass=table["declared_grass"] | worst["must_be_grass"].eq(True),
    )


def _worst(checks: pd.DataFrame, ranking: pd.DataFrame) -> pd.DataFrame:
    """A duty without a chance takes the field's `risk` from `ranking`, which is sorted by id."""
    field, ids = pd.factorize(checks["field_id"])
    known, risks = ranking["field_id"].array, ranking["risk"].to_numpy()
    first, end = (bisect_left(known, ids.min()), bisect_right(known, ids.max())) if len(ids) else (0, 0)
    risk = np.append(risks[first:end], np.nan)[positions(ids, ranking["field_id"].iloc[first:end])]
    ranked = checks["chance"].isna() & checks["kind"].isin([kind for kind in Kind if kind.is_duty])
    numbered = checks[["year", "kind", "result"]].assign(field_id=field, row=np.arange(len(checks)))
    worst = any_broken(numbered.assign(chance=checks["chance"].mask(ranked, risk[field]), ranked=ranked))
    # A rule on its cover declares a field as grass.
    on_cover = field[checks["kind"].isin([Kind.NO_PLOUGHING, Kind.GRASS_COVER])]
    words = checks[["field_id", "rule", "reason", "settled_by"]].take(worst["row"]).set_axis(worst.index)
    return words.join(worst[["result", "chance", "ranked"]]).assign(
        must_be_grass=worst["field_id"].isin(on_cover)
    )


def begun_seasons(project: Project, verdicts: Run) -> list[int]:
    """The seasons with verdicts, less any that a mistyped date has put in the future."""
    season = project.season
    return [
        year for year in verdicts.summary_as(VerdictsSummary).years if not is_future(season.bounds(year)[0])
    ]


def texts(values: Sequence[object] | str) -> tuple[str, ...]:
    """Ids or codes as a caller may give them: one alone, or as numbers."""
    return (values,) if isinstance(values, str) else tuple(dict.fromkeys(map(str, values)))


def missing(wanted: tuple[str, ...], present: pd.Series) -> list[str]:
    return sorted(set(wanted) - set(present[present.isin(wanted)]))


def season_year(project: Project, verdicts: Run, year: int | None) -> int:
    years = begun_seasons(project, verdicts)
    if not years:
        raise InputError("No season with verdicts has begun. Check the dates of the series.")
    if year is None or year in years:
        return year or max(years)
    problem = f"There are no verdicts for {year}."
    if year in verdicts.summary_as(VerdictsSummary).years:
        problem = f"The {project.season.name(year)} season has not begun, so its dates must be mistyped."
    raise InputError(f"{problem} Choose one of {', '.join(map(str, years))}.")


def _eligible(fields: pd.DataFrame, scope: Scope) -> pd.DataFrame:
    if not scope.column:
        return fields
    values = column_text(fields, scope.column)
    wanted, written = tuple(value.strip().lower() for value in scope.values), values.str.lower()
    if unknown := missing(wanted, written):
        raise InputError(
            f"No field has {listed(unknown)} in the column {scope.column!r}. "
            f"Its values are {listed(values.value_counts().index, 20)}."
        )
    return fields[written.isin(wanted)]
