"""What has changed since the last update, or else in it.

Each update keeps the results that it ended on. Before the first, results are compared with those that
they replaced.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from grazing_core.compliance.method.rule_file import parse_rules
from grazing_core.compliance.workflow.checks import (
    CHECKS_BEFORE,
    REPLACED_CHECKS,
    RULES_BEFORE,
    Checks,
    checks_run,
)
from grazing_core.compliance.workflow.scheme import rules_of
from grazing_core.detection.workflow.batches import Batch, map_batches, stored_batches
from grazing_core.detection.workflow.detect import verdicts_run
from grazing_core.detection.workflow.succession import REPLACED, VERDICTS_BEFORE, keep_to_compare_with
from grazing_core.detection.workflow.verdicts import has_data, with_columns, with_declared_columns
from grazing_core.ids import positions
from grazing_core.project.closing import closings
from grazing_core.project.exportable import Exportable
from grazing_core.project.folder import Project
from grazing_core.project.run import Run

VERDICT, RULE = "verdict", "rule: "
_TYPES = {"field_id": "str", "year": "int64"} | dict.fromkeys(
    ("what", "before", "after", "reason", "updated"), "str"
)


@dataclass(frozen=True)
class _EndedOn:
    """The ids of an update's runs."""

    verdicts: str | None
    checks: str | None

    @classmethod
    def of(cls, verdicts: Run | None, checks: Run | None) -> "_EndedOn":
        return cls(verdicts.id if verdicts else None, checks.id if checks else None)


def record_update(project: Project) -> pd.DataFrame:
    """Make the stored results those that the next update compares with.

    Returns what is new in them, as field_id, `what` and `after`.
    """
    columns = ["field_id", "what", "after"]
    with project.runs.transaction():
        verdicts, checks = latest_runs(project)
        last, ended_on = project.runs.current("update"), _EndedOn.of(verdicts, checks)
        if last and last.settings_as(_EndedOn) == ended_on:
            return _typed(pd.DataFrame())[columns]
        with project.runs.create("update", settings=ended_on) as draft:
            with draft.appending("changes") as append:
                for changes in _compared(project, last, verdicts, checks):
                    append(changes)
            keep_to_compare_with(draft, verdicts, REPLACED)
            keep_to_compare_with(draft, checks, REPLACED_CHECKS)
    return draft.run.table("changes", columns)


def read_changes(project: Project, verdicts: Run | None, checks: Run | None) -> pd.DataFrame:
    """One row for each rule's result, verdict, or number of events of a kind, that is not what it was.

    `before` or `after` is empty where there was or is none. The first results of a project change nothing.
    """
    last = project.runs.current("update")
    if last and last.settings_as(_EndedOn) == _EndedOn.of(verdicts, checks):
        changes = last.table("changes")
    else:
        changes = pd.concat(_compared(project, last, verdicts, checks))
    is_of_rule, is_of_verdict = changes["what"].str.startswith(RULE), changes["what"] == VERDICT
    return changes.iloc[np.lexsort((~is_of_verdict, ~is_of_rule, -changes["year"]))].reset_index(drop=True)


def _compared(
    project: Project, last: Run | None, verdicts: Run | None, checks: Run | None
) -> Iterator[pd.DataFrame]:
    """The changes in pieces. When a season ends, every field has some."""
    yield _typed(pd.DataFrame())
    if checks and (baseline := _first_with(CHECKS_BEFORE, last, checks)):
        yield from (
            _typed(rows.assign(updated=checks.created)) for rows in _of_rules(project, checks, baseline)
        )
    if verdicts and (baseline := _first_with(VERDICTS_BEFORE, last, verdicts)):
        yield from (_typed(rows.assign(updated=verdicts.created)) for rows in _of_markers(verdicts, baseline))


def _typed(changes: pd.DataFrame) -> pd.DataFrame:
    return with_columns(changes, _TYPES).fillna("")


def latest_runs(project: Project) -> tuple[Run | None, Run | None]:
    """The stored verdicts and checks, as they are."""
    return project.runs.current("verdicts"), project.runs.current("checks") if rules_of(project) else None


def _first_with(table: str, *runs: Run | None) -> Run | None:
    return next((run for run in runs if run and run.has(table)), None)


@dataclass(frozen=True)
class _Pair:
    """Batches of one season that hold the same fields on both sides, but for those that came or went."""

    year: int
    before: list[Batch]
    after: list[Batch]


def _pairs(before: Sequence[Batch], after: Sequence[Batch]) -> Iterator[_Pair]:
    both = set(before) & set(after)
    yield from (_Pair(batch.year, [batch], [batch]) for batch in sorted(both))
    for year in sorted({batch.year for batch in (*before, *after) if batch not in both}):
        yield _Pair(
            year, *([one for one in side if one.year == year and one not in both] for side in (before, after))
        )


def _map_pairs(
    compare: Callable[[_Pair], pd.DataFrame], pairs: list[_Pair], stage: str
) -> Iterator[pd.DataFrame]:
    return map_batches(compare, pairs, [(pair.after or pair.before)[0] for pair in pairs], stage)


def _is_same(pair: _Pair, baseline: Run, run: Run, names: Mapping[str, str], seasons: int = 1) -> bool:
    """Whether these tables are the very same files, in the pair's season and those before it."""
    return pair.before == pair.after and all(
        batch.checksum(run, name) == batch.checksum(baseline, before)
        for back in range(seasons)
        for batch in (replace(one, year=one.year - back) for one in pair.after)
        for name, before in names.items()
    )


def _of_rules(project: Project, checks: Run, baseline: Run) -> Iterator[pd.DataFrame]:
    now, closed = Checks.of(project, checks), closings(project)
    rules = parse_rules(baseline.table(RULES_BEFORE)["text"].iloc[0])
    then = Checks(baseline, CHECKS_BEFORE, rules, now.season)
    reach = max(rule.within_seasons for rule in rules)
    pairs = [
        pair
        for pair in _pairs(then.batches(), now.batches())
        if pair.year not in closed
        and not (rules == now.rules and _is_same(pair, baseline, checks, {"checks": CHECKS_BEFORE}, reach))
    ]
    return _map_pairs(partial(_rule_changes, then, now), pairs, "Comparing the checks")


def _rule_changes(then: Checks, now: Checks, pair: _Pair) -> pd.DataFrame:
    """A rule that people have settled stays as they left it, whatever the pictures now say."""
    before, after = then.by_rule(pair.before), now.by_rule(pair.after)
    none = pd.DataFrame(columns=["field_id", "result", "reason", "settled_by"], dtype="str")
    parts = []
    for name in after | before:
        rows = _differing(before.get(name, none), after.get(name, none)[list(none)], "result")
        parts.append(rows[rows["settled_by"].fillna("") == ""].assign(what=RULE + name))
    return pd.concat(parts).assign(year=pair.year)


def _differing(before: pd.DataFrame, after: pd.DataFrame, column: str) -> pd.DataFrame:
    """The fields whose value in a column is another, or is new or gone. Each has one row on either side."""
    row = positions(after["field_id"], before["field_id"])
    now = after.rename(columns={column: "after"}).assign(
        before=before[column].array.take(row, allow_fill=True)
    )
    gone = before.loc[np.bincount(row[row >= 0], minlength=len(before)) == 0, ["field_id", column]]
    return pd.concat([now[now["before"] != now["after"]], gone.rename(columns={column: "before"})])


def _of_markers(verdicts: Run, baseline: Run) -> Iterator[pd.DataFrame]:
    pairs = _pairs(stored_batches(baseline, VERDICTS_BEFORE), stored_batches(verdicts, "verdicts"))
    changed = [pair for pair in pairs if not _is_same(pair, baseline, verdicts, REPLACED)]
    return _map_pairs(partial(_marker_changes, baseline, verdicts), changed, "Comparing the verdicts")


def _marker_changes(baseline: Run, verdicts: Run, pair: _Pair) -> pd.DataFrame:
    def both(table: str, columns: list[str]) -> list[pd.DataFrame]:
        none = with_declared_columns(table, pd.DataFrame())[columns]
        sides = ((baseline, REPLACED[table], pair.before), (verdicts, table, pair.after))
        return [pd.concat([none, *(one.read(run, name, columns) for one in own)]) for run, name, own in sides]

    before, after = (rows[has_data(rows)] for rows in both("verdicts", ["field_id", "status", "reason"]))
    events = _event_changes(before["field_id"], *both("events", ["field_id", "event", "date"]))
    return pd.concat([_differing(before, after, "status").assign(what=VERDICT), events]).assign(
        year=pair.year
    )


def _event_changes(judged: pd.Series, before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    """On fields that were `judged` before. More pictures move a date by days, which is not news."""
    events = pd.concat([before, after], ignore_index=True)
    is_after = np.arange(len(events)) >= len(before)
    field, (kind, kinds) = positions(events["field_id"], judged), pd.factorize(events["event"])
    group = (field + 1) * len(kinds) + kind
    changed = (np.bincount(group, np.where(is_after, 1, -1))[group] != 0) & (field >= 0)
    events = events.assign(group=group, is_after=is_after)[changed].sort_values(["group", "date"])
    rows = events.drop_duplicates("group").set_index("group")
    days = {
        name: _listed_days(events[events["is_after"] == side])
        for side, name in enumerate(("before", "after"))
    }
    return rows[["field_id"]].assign(what=rows["event"], **days)


def _listed_days(events: pd.DataFrame) -> pd.Series:
    """By `group`, which they are sorted by."""
    groups, firsts = np.unique(events["group"], return_index=True)
    days = pa.array(events["date"].to_numpy("datetime64[D]")).cast(pa.string())
    lists = pa.ListArray.from_arrays(np.append(firsts, len(events)), days)
    return pd.Series(pd.array(pc.binary_join(lists, ", "), "str"), groups)


def _changes(project: Project) -> pd.DataFrame:
    verdicts = verdicts_run(project)
    return read_changes(project, verdicts, checks_run(project, verdicts) if rules_of(project) else None)


EXPORTS = {"changes": Exportable(_changes)}
