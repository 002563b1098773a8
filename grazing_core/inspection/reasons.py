"""Why each field is on a plan, in words that its owner could be shown."""

from typing import Any

import pandas as pd

from grazing_core.inspection.design import MANUAL, RANDOM
from grazing_core.labels import SUSPECT


def why_picked(picks: pd.DataFrame, assessed: int) -> list[str]:
    """`picks` is in visit order, each holding starting with the field that put it on the list."""
    leading = picks.groupby("visit")["field_id"].transform("first")
    return [_why(pick, first, assessed) for pick, first in zip(picks.itertuples(), leading)]


def _why(pick: Any, leading_field: str, assessed: int) -> str:
    if pick.selected_by == RANDOM:
        drawn = "Its holding was drawn" if pick.holding else "Drawn"
        return f"{drawn} at random, with a chance of 1 in {round(1 / pick.probability_of_selection, 1):,g}."
    if pick.forced:
        return "Forced in by the planner."
    if pick.field_id != leading_field:
        cause = "was forced in" if pick.selected_by == MANUAL else "was picked for its risk"
        return f"On the same holding as field {leading_field}, which {cause}."
    if pick.reviewed_by and pick.status == SUSPECT:
        return f"Judged suspect at desk review by {pick.reviewed_by}."
    return f"Number {pick.risk_rank:,.0f} by risk among {assessed:,} assessed fields."
