"""Results of rules as bars, tables and sentences."""

from collections.abc import Sequence
from html import escape

import numpy as np
import pandas as pd

from grazing_core.compliance.method.rules import Rule
from grazing_core.detection.views.verdicts import chance_percent
from grazing_core.ids import positions
from grazing_core.labels import CANNOT_TELL, NO_DATA, NOT_MET, RESULTS
from grazing_core.seasons import Season
from grazing_core.ui.views import palette

NO_HOLDING = "(no holding)"
UNSEEN = "for lack of data"


def result_counts(checks: pd.DataFrame, rules: Sequence[Rule]) -> pd.DataFrame:
    """Fields by rule (rows) and result (columns)."""
    names, results = pd.Index([rule.name for rule in rules]), pd.Index(RESULTS)
    rows, columns = positions(checks["rule"], names), positions(checks["result"], results)
    counts = np.bincount((rows * len(results) + columns)[rows >= 0], minlength=len(names) * len(results))
    return pd.DataFrame(counts.reshape(len(names), len(results)), names, results)


def counts_with_unseen(checks: pd.DataFrame, rules: Sequence[Rule]) -> pd.DataFrame:
    """`result_counts`, and as UNSEEN how many of those that cannot be told lack the data."""
    unseen = result_counts(checks.loc[_lack_data(checks), ["rule", "result"]], rules)[CANNOT_TELL]
    return result_counts(checks, rules).assign(**{UNSEEN: unseen})


def counts_words(counts: pd.Series) -> str:
    words = {result: f"{counts[result]:,} {result}" for result in RESULTS if counts[result]}
    if counts.get(UNSEEN):
        words[CANNOT_TELL] += f" ({counts[UNSEEN]:,} {UNSEEN})"
    return ", ".join(words.values()) or "no fields"


def rule_bars(counts: pd.DataFrame, rules: Sequence[Rule], season: Season) -> str:
    """For each rule its name, what it asks, a stacked bar and the counts. In HTML, which draws at once."""
    blocks = []
    for rule in rules:
        own = counts.loc[rule.name]
        parts = "".join(
            f'<i style="flex:{own[result]};background:{colour}"></i>'
            for result, colour in palette.RESULT.items()
        )
        blocks.append(
            f'<div style="margin-bottom:.7rem;line-height:1.35"><b>{escape(rule.name)}</b>: '
            f"{counts_words(own)}"
            f'<div style="display:flex;height:10px;margin:2px 0">{parts}</div>'
            f"<small>{escape(rule.sentence(season))}, on {escape(rule.scope)}</small></div>"
        )
    return "".join(blocks)


def holdings_table(fields: pd.DataFrame, breaches: pd.DataFrame) -> pd.DataFrame:
    """By holding, the most at stake first. `fields` has each field's worst check, so that no hectare counts
    twice, and `breaches` all checks that are not met. Both have `holding` and `area_ha`."""
    hectares, broken, doubtful = (
        fields["area_ha"].fillna(0),
        fields["result"] == NOT_MET,
        fields["result"] == CANNOT_TELL,
    )
    columns = {
        "Hectares at stake": hectares * broken,
        "Fields not met": broken,
        "Hectares in doubt": hectares * doubtful,
        "Fields in doubt": doubtful,
        "Fields": 1,
    }
    table = pd.DataFrame(columns).groupby(fields["holding"]).sum()
    table = table.sort_values(list(columns), ascending=False, kind="stable")
    names = breaches[["holding", "rule"]].drop_duplicates()
    listed = (names["rule"] + ", ").groupby(names["holding"]).sum().str.removesuffix(", ")
    table.insert(2, "Rules not met", listed.reindex(table.index, fill_value=""))
    return table.rename(index={"": NO_HOLDING}).rename_axis("Holding").reset_index()


def _lack_data(checks: pd.DataFrame) -> pd.Series:
    return (checks["result"] == CANNOT_TELL) & checks["reason"].str.endswith(NO_DATA)


def chance_words(chance: float) -> str:
    if pd.isna(chance):
        return ""
    return f"Chance that it is broken: {chance_percent(chance)}."
