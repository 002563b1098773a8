"""Every field against every rule that covers it. What the pictures say is stored; what people said is added
on reading, so that a review or a visit shows at once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

import pandas as pd

from grazing_core.compliance.method import settling
from grazing_core.compliance.method.rules import Rule
from grazing_core.compliance.workflow.scheme import holding_column, holdings_of, rules_file, rules_of
from grazing_core.compliance.workflow.stored import single_seasons, store_checks
from grazing_core.detection.workflow.batches import Batch, Store, stored_batches
from grazing_core.detection.workflow.detect import verdicts_run
from grazing_core.detection.workflow.review import apply_overrides, standing_reviews
from grazing_core.detection.workflow.succession import keep_to_compare_with
from grazing_core.detection.workflow.verdicts import VerdictsSummary, caveats
from grazing_core.errors import InputError
from grazing_core.execution import map_here
from grazing_core.ids import KEY, among
from grazing_core.labels import CANNOT_TELL, NOT_MET, RESULTS
from grazing_core.project import records
from grazing_core.project.closing import closings
from grazing_core.project.exportable import Exportable
from grazing_core.project.field_index import field_index
from grazing_core.project.folder import Project
from grazing_core.project.run import Run
from grazing_core.seasons import Season

COLUMNS = [*KEY, "rule", "result", "reason", "chance", "settled_by", "model_result", "kind"]
CHECKS_BEFORE, RULES_BEFORE = "checks_before", "rules_before"
REPLACED_CHECKS = {"checks": CHECKS_BEFORE, "rules": RULES_BEFORE}


def checks_run(project: Project, verdicts: Run | None = None) -> Run:
    """The "checks" of these verdicts, or of up-to-date ones, made now if need be."""
    if not rules_of(project):
        raise InputError("The project has no rules. Set them with `grazing rules PROJECT FILE`.")
    verdicts = verdicts or verdicts_run(project)
    inputs = {**project.versions("rules", "fields"), "verdicts": verdicts.id}
    run = project.runs.current("checks")
    # Checks are as current as they can be while only their verdicts are out of date.
    is_same = run and (project.runs.is_frozen or run.inputs == inputs)
    if run and is_same and project.outdated(run) in ("", project.outdated(verdicts)):
        return run
    with project.runs.create("checks", inputs) as draft:
        store_checks(Store(draft, run), project, verdicts)
        draft.write_table("rules", pd.DataFrame({"text": [rules_file(project)]}))
        keep_to_compare_with(draft, run, REPLACED_CHECKS)
    return draft.run


def read_checks(project: Project, run: Run, year: int | None = None) -> pd.DataFrame:
    """The checks after reviews and visits, by rule: `COLUMNS`. `chance` is that of the rule being broken.

    A closed season has the checks that it was closed with.
    """
    closed = closings(project)
    if year in closed:
        return _closed_checks([closed[year]])
    checks = Checks.of(project, run)
    batches = [batch for batch in checks.batches(year) if batch.year not in closed]
    tables = map_here(checks.read, batches, "Reading the checks")
    by_rule = [rows for of_rule in zip(*tables, strict=True) for rows in of_rule]
    return pd.concat([_closed_checks(closed.values() if year is None else []), *by_rule], ignore_index=True)


def check_batches(
    project: Project, run: Run, year: int, then: Callable[[pd.DataFrame], pd.DataFrame] = pd.DataFrame
) -> Iterator[pd.DataFrame]:
    """`read_checks` in bounded memory. Each piece has all the rules of its fields, for `then`."""
    if year in closings(project):
        return iter([then(read_checks(project, run, year))])
    checks = Checks.of(project, run)

    def read(batch: Batch) -> pd.DataFrame:
        return then(pd.concat(checks.read(batch), ignore_index=True))

    return map_here(read, checks.batches(year), "Reading the checks")


def field_checks(project: Project, run: Run, year: int, field_id: str) -> pd.DataFrame:
    """`read_checks` for one field."""
    if closing := closings(project).get(year):
        return _closed_checks([closing], [("field_id", "==", field_id)])
    checks = Checks.of(project, run)
    own = (one for one in checks.batches(year) if one.holds(run, "checks", field_id))
    found = pd.concat([_closed_checks([]), *(rows for batch in own for rows in checks.read(batch))])
    return found[found["field_id"] == field_id].reset_index(drop=True)


def _closed_checks(closed: Iterable[Run], filters: object = None) -> pd.DataFrame:
    none = pd.DataFrame(columns=COLUMNS, dtype="str").astype({"year": "int64", "chance": "float64"})
    tables = [
        run.table("checks", None, filters).reindex(columns=COLUMNS) for run in closed if run.has("checks")
    ]
    return pd.concat(tables or [none], ignore_index=True)


@dataclass(frozen=True)
class Checks:
    """A stored `table` of single seasons, with what people found on fields and decided about rules."""

    run: Run
    table: str
    rules: tuple[Rule, ...]
    season: Season
    testimony: pd.DataFrame = field(default_factory=pd.DataFrame)
    decisions: pd.DataFrame = field(default_factory=pd.DataFrame)

    @classmethod
    def of(cls, project: Project, run: Run) -> Self:
        view = project.as_of(run)
        people = _testimony(project, view), standing_decisions(project)
        return cls(run, "checks", rules_of(view), view.season, *people)

    def batches(self, year: int | None = None) -> list[Batch]:
        return stored_batches(self.run, self.table, year)

    def read(self, batch: Batch) -> list[pd.DataFrame]:
        """A table of `COLUMNS` for each rule."""
        stored = single_seasons(self.run, self.table, self.rules, batch)
        return [self._settled(rule, rows, batch.year) for rule, rows in zip(self.rules, stored, strict=True)]

    def by_rule(self, batches: Sequence[Batch]) -> dict[str, pd.DataFrame]:
        tables = zip(*map(self.read, batches), strict=True)
        return {rule.name: pd.concat(parts) for rule, parts in zip(self.rules, tables)}

    def _settled(self, rule: Rule, rows: pd.DataFrame, year: int) -> pd.DataFrame:
        rows = rows.assign(settled_by="", settled_at="")
        by_model = settling.across_seasons(rule, self.season, rows)
        settled = settling.settle(rule, self.season, rows, self.testimony)
        rows = by_model if settled is rows else settling.across_seasons(rule, self.season, settled)
        rows = rows.assign(model_result=by_model["result"], kind=rule.kind.value)
        rows = rows[rows["applies"] & (rows["year"] == year)]
        return _with_decisions(rule, rows, self.decisions)[COLUMNS]


def standing_decisions(project: Project) -> pd.DataFrame:
    """The latest review of each rule on each field and season, unless it was withdrawn."""
    latest = records.history(project, records.RuleReview).drop_duplicates([*KEY, "rule"], keep="last")
    return latest[latest["result"] != ""]


def _testimony(project: Project, view: Project) -> pd.DataFrame:
    """Desk reviews that have not lapsed, then visits, which outrank them."""
    verdicts, visits = view.runs.current("verdicts"), settling.from_visits(records.visits_made(project))
    reviewed = standing_reviews(project)["field_id"].unique().tolist()
    if not verdicts or not reviewed:
        return visits
    judged = apply_overrides(project, verdicts.table("verdicts", filters=[("field_id", "in", reviewed)]))
    find = verdicts.summary_as(VerdictsSummary).target
    return pd.concat([settling.from_reviews(judged[judged["reviewed_by"] != ""], find), visits])


def _with_decisions(rule: Rule, checks: pd.DataFrame, decisions: pd.DataFrame) -> pd.DataFrame:
    """A review of the rule itself stands, unless a visit has settled the rule since.

    As with verdicts, a confirmation holds only for the result that it confirmed.
    """
    if decisions.empty:
        return checks
    decisions = decisions[(decisions["rule"] == rule.name) & (decisions["terms"] == rule.terms)]
    own = checks[among(checks["field_id"], decisions["field_id"])].reset_index(names="row")
    own = own.rename(columns={"model_result": "said"})
    rows = decisions.merge(own[["row", *KEY, "settled_by", "settled_at", "said"]], on=KEY)
    rows = rows[(rows["result"] != rows["model_result"]) | (rows["said"] == rows["model_result"])]
    rows = rows[(rows["settled_by"] != settling.VISIT) | (rows["entered"] > rows["settled_at"])]
    words = ("Decided at desk review by " + rows["reviewer"] + ". " + rows["note"]).str.strip()
    return settling.overrule(checks, rows.assign(words=words, source=settling.DESK_REVIEW))


def with_holdings(project: Project, checks: pd.DataFrame) -> pd.DataFrame:
    """With each field's `holding` and `area_ha`, as they were in its season."""
    parts = [checks[:0].assign(holding="", area_ha=0.0)]
    for year, rows in checks.groupby("year"):
        index = field_index(project, int(year))
        known = index.attributes[["area_ha"]].assign(
            holding=holdings_of(project.in_season(int(year)), index.attributes)
        )
        own = known.reset_index(drop=True).reindex(index.positions(rows["field_id"])).set_axis(rows.index)
        parts.append(rows.join(own.fillna({"holding": ""})))
    return pd.concat(parts).loc[checks.index]


def by_holding(project: Project, checks: pd.DataFrame) -> pd.DataFrame:
    """Fields and hectares by result, for each holding, season and rule. The most not met comes first."""
    rows, key = with_holdings(project, checks), ["holding", "year", "rule"]
    hectares = rows["area_ha"].fillna(0)
    counts = {"fields": 1, "hectares": hectares}
    for result in RESULTS:
        has = rows["result"] == result
        counts |= {
            count_column("fields", result): has.astype(int),
            count_column("hectares", result): hectares * has,
        }
    table = rows[key].assign(**counts).groupby(key).sum().round(4).reset_index()
    worst = [
        count_column(unit, result) for result in (NOT_MET, CANNOT_TELL) for unit in ("hectares", "fields")
    ]
    return table.sort_values(["year", *worst], ascending=False, kind="stable", ignore_index=True)


def count_column(unit: str, result: str) -> str:
    return f"{unit}_{result.replace(' ', '_')}"


def _checks(project: Project) -> pd.DataFrame:
    if not rules_of(project) and len(closed := _closed_checks(closings(project).values())):
        return closed
    return read_checks(project, checks_run(project))


def _holdings(project: Project) -> pd.DataFrame:
    checks = _checks(project)
    if not any(holding_column(project.in_season(year)) for year in (None, *closings(project))):
        raise InputError(
            "No column of the fields has a usual name for holdings. Name it once, with --holding-column of "
            "`grazing rules`."
        )
    return by_holding(project, checks)


def _notes(project: Project) -> list[str]:
    return caveats(project, verdicts_run(project))


EXPORTS = {
    "checks": Exportable(
        lambda project: records.with_visits(project, _checks(project)), notes=_notes, closes=True
    ),
    "holdings": Exportable(_holdings, notes=_notes, closes=True),
    "rule-reviews": Exportable(lambda project: records.history(project, records.RuleReview)),
}
