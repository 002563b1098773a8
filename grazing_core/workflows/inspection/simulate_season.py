"""Everything that the budget simulator knows about one season, worked out once for any budget."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from grazing_core.inspection import budget
from grazing_core.inspection.curves import Band, Ranking
from grazing_core.inspection.orders import visit_places
from grazing_core.project.folder import Project
from grazing_core.project.runs import Run
from grazing_core.workflows.inspection.plan_candidates import Scope, candidates
from grazing_core.workflows.inspection.simulate_scores import (
    ModelScores,
    known_finds,
    model_scores,
    target_of,
)


@dataclass(frozen=True)
class SeasonBudget:
    """`table` has the eligible fields. `places` and `found` (1, 0, or NaN if unknown) follow its order."""

    year: int
    target: str
    table: pd.DataFrame
    places: dict[str, np.ndarray]
    found: np.ndarray
    scores: ModelScores
    ranking: Ranking
    notes: list[str]


def season_budget(project: Project, verdicts: Run, scope: Scope) -> SeasonBudget:
    eligible, scores = candidates(project, verdicts, scope), model_scores(project, verdicts)
    table, unassessable = eligible.table, int(eligible.table["risk"].isna().sum())
    notes = [scores.provenance]
    if unassessable:
        notes.append(
            f"{unassessable:,} of {len(table):,} fields cannot be assessed, and come last in the ranking."
        )
    if table["provisional"].any():
        notes.append("The season is not over, so the ranking is provisional and may find fewer.")
    return SeasonBudget(
        year=eligible.year,
        target=target_of(verdicts),
        table=table,
        places=visit_places(table),
        found=table["field_id"].map(known_finds(project, verdicts, eligible.year)).to_numpy(float),
        scores=scores,
        ranking=scores.ranking.among(1 - unassessable / len(table)),
        notes=notes,
    )


def finds_by_budget(
    visits: Sequence[int], sites: int, prevalence: float, classifier: Ranking | tuple[float, float]
) -> dict[str, Band]:
    """Each policy's curve, from a model's scores or from its two recalls. Only scores give a band."""
    recalls = classifier.recalls() if isinstance(classifier, Ranking) else classifier
    cases = (budget.Case(sites, count, prevalence, *recalls) for count in visits)
    finds = pd.DataFrame(budget.expected_finds(case, budget.PAPER_PRECISION) for case in cases)
    curves = {policy: Band(*[finds[policy].to_numpy()] * 3) for policy in finds}
    return curves | (classifier.finds(visits, sites, prevalence) if isinstance(classifier, Ranking) else {})
