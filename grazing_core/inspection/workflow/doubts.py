"""Which fields are worth a visit. The Overview, the desk review and the reports all count them here."""

import pandas as pd

from grazing_core.inspection.workflow.candidates import Candidates, looked_up
from grazing_core.inspection.workflow.outcomes import season_outcomes
from grazing_core.labels import CANNOT_TELL, NOT_GRASSLAND, NOT_MET, SUSPECT
from grazing_core.project.folder import Project
from grazing_core.wording import counted

_NOT_AS_DECLARED = "declared as grass but judged not grassland"


def _causes(season: Candidates) -> dict[str, pd.Series]:
    """After desk review. A field has one cause at most."""
    table = season.table
    not_as_declared = (table["status"] == NOT_GRASSLAND) & table["declared_grass"]
    if not season.by_rules:
        return {SUSPECT: table["status"] == SUSPECT, _NOT_AS_DECLARED: not_as_declared}
    # A plan leaves out the fields without data, whatever their earlier seasons suggest.
    unclear = (table["rule_result"] == CANNOT_TELL) & ~season.without_data
    return {
        "with a rule not met": table["rule_result"] == NOT_MET,
        "with a rule in strong doubt": unclear & table["rule_flagged"],
        _NOT_AS_DECLARED: unclear & ~table["rule_flagged"] & not_as_declared,
    }


def is_doubtful(season: Candidates) -> pd.Series:
    return pd.concat(_causes(season), axis="columns").any(axis="columns")


def doubts_sentence(project: Project, season: Candidates) -> str:
    counts = {cause: count for cause, rows in _causes(season).items() if (count := int(rows.sum()))}
    if not (total := sum(counts.values())):
        return "No field stands out as worth a visit."
    causes = (f"{count:,} {cause}" if count < total else cause for cause, count in counts.items())
    visited = looked_up(season.table["field_id"][is_doubtful(season)], season_outcomes(project, season.year))
    already = f" Visited already: {visited.count():,}." if visited.count() else ""
    return f"Worth a visit: {counted(total, 'field')} ({', '.join(causes)}).{already}"
