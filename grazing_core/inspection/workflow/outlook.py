"""A season's fields with their chances, worked out once for the slider, `simulate` and the plan."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from grazing_core.detection.workflow.verdicts import VerdictsSummary, read_scores, season_source, warnings
from grazing_core.errors import InputError
from grazing_core.inspection.method import design
from grazing_core.inspection.method.chances import (
    POLICIES,
    Basis,
    Queue,
    averaging,
    is_flagged,
    with_chances,
    with_rule_chances,
)
from grazing_core.inspection.method.estimates import is_find
from grazing_core.inspection.method.forecast import Calibration, Forecast, Forecaster
from grazing_core.inspection.method.summary import Census
from grazing_core.inspection.views.text import field_notes
from grazing_core.inspection.workflow.archive import open_visits
from grazing_core.inspection.workflow.candidates import Candidates, Scope, candidates, looked_up
from grazing_core.inspection.workflow.outcomes import season_outcomes, training_labels
from grazing_core.labels import NOT_GRASSLAND, Find
from grazing_core.project.folder import Project
from grazing_core.project.run import Run

# With fewer fields of either kind, a project's labels say next to nothing about the model's chances.
FEWEST_OF_A_KIND = 10
ALL_PLANNED = "Every field that is left is on an earlier plan. To call those visits off, use --afresh."
_RANKED_BY = [
    *("field_id", "status", "risk", "p_grazed", "p_no_activity", "provisional", "reviewed_by"),
    *("declared_grass", "rule", "rule_result", "rule_flagged", "probability"),
]
_RULE_CHANCES = (
    "Not validated here: the chances of a broken rule on mowing were calibrated on Swiss and Slovak meadows, "
    "and those for ploughing and grass cover are assumed."
)


@dataclass(frozen=True)
class Validation:
    """How far the model's chances have been checked, and a sentence on what that rests on."""

    calibration: Calibration
    provenance: str


@dataclass(frozen=True)
class Outlook:
    """`sites` has the eligible fields that share the budget, with any `earlier_outcome` of this season.
    `unvisited` has those that are left, with their chances; the forecaster follows its order. Both have
    only the columns that ranking needs. `prevalence` is the chance that a visit at random is a find."""

    eligible: Candidates
    verdicts: VerdictsSummary
    sites: pd.DataFrame
    unvisited: pd.DataFrame
    forecaster: Forecaster
    validation: Validation
    census: Census
    warnings: tuple[str, ...]
    prevalence: float
    planned_earlier: int = 0

    def beside_plans(self, project: Project) -> Self:
        """Without the fields that the season's plans still wait for, as a further plan would be."""
        waiting = open_visits(project, project.runs.kept("plan"), self.eligible.year)
        left = ~self.unvisited["field_id"].isin(waiting).to_numpy()
        if not left.any():
            raise InputError(ALL_PLANNED)
        chance, classes = self.forecaster.chance[left], self.forecaster.classes[left]
        forecaster = replace(self.forecaster, chance=chance, classes=classes)
        planned = int((~left).sum())
        return replace(self, unvisited=self.unvisited[left], forecaster=forecaster, planned_earlier=planned)

    @property
    def provisional(self) -> bool:
        return bool(self.sites["provisional"].any())

    @property
    def unassessable(self) -> int:
        unranked = self.sites["risk"].isna() & (self.sites["status"] != NOT_GRASSLAND)
        return int((unranked & (self.sites.get("rule") != "")).sum())

    @property
    def recalls(self) -> tuple[float, float]:
        """What the chances imply: the share of other fields that is not flagged, and of finds that is."""
        chance, flagged = self.unvisited["chance"], is_flagged(self.unvisited)
        return float((1 - chance)[~flagged].sum() / (1 - chance).sum()), float(
            chance[flagged].sum() / chance.sum()
        )

    @property
    def notes(self) -> list[str]:
        visited = int(self.sites["earlier_outcome"].count())
        notes = [self.validation.provenance, *self.warnings]
        notes += field_notes(self.census, visited, self.provisional, self.planned_earlier)
        if self.unassessable:
            notes.append(
                f"{self.unassessable:,} of {len(self.sites):,} fields cannot be ranked, and come last."
            )
        return notes

    @cached_property
    def queues(self) -> dict[str, Queue]:
        return {policy: Queue.of(self.unvisited, policy) for policy in POLICIES}

    def forecast(self, policy: str, visits: int) -> Forecast:
        return self.forecaster.forecast(self.queues[policy].reach(visits))

    def usual_plan(self, visits: int) -> pd.DataFrame:
        """The picks of a plan for that many visits, with all else left as it is by default."""
        sites, seed = self._usual_draw
        selection = pd.DataFrame(sites.select(design.Design(visits, design.USUAL_RANDOM_SHARE, seed)))
        return selection[selection["visit"] > 0].reset_index(names="row")

    @cached_property
    def _usual_draw(self) -> tuple[design.Sites, int]:
        fields = self.unvisited.assign(
            site=design.site_numbers(self.unvisited["field_id"], None), forced=False
        )
        return design.Sites.of(fields), design.default_seed(fields, self.eligible.year)


def outlook(
    project: Project,
    verdicts: Run,
    scope: Scope,
    prevalence: float | None = None,
    forced: tuple[str, ...] = (),
    eligible: Candidates | None = None,
) -> Outlook:
    """With a `prevalence`, the chances are restated to average it. `forced` fields are never left out.

    A caller that has the scope's `eligible` fields saves reading them again.
    """
    eligible = eligible or candidates(project, verdicts, scope)
    project, verdicts = season_source(project, verdicts, eligible.year)
    summary = verdicts.summary_as(VerdictsSummary)
    is_forced = eligible.table["field_id"].isin(forced)
    no_data, not_grass = eligible.without_data & ~is_forced, eligible.rightly_not_grass & ~is_forced
    outcome = looked_up(eligible.table["field_id"], season_outcomes(project, eligible.year)).mask(is_forced)
    sites = eligible.table.filter(_RANKED_BY).assign(forced=is_forced, earlier_outcome=outcome)
    sites = sites[~no_data & ~not_grass]
    if sites["earlier_outcome"].notna().all():
        raise InputError(
            "No eligible field is left to visit: each has been visited, has no data for this season, or is "
            "not grassland. Choose another season, or other eligible fields."
        )

    assumed, validation = _assumed_share(sites, summary), _validation(project, verdicts, summary)
    unvisited, by_rules = sites[sites["earlier_outcome"].isna()], eligible.by_rules
    if by_rules:
        unvisited, other_shares = with_rule_chances(unvisited, summary.prevalence), []
        validation = Validation(replace(validation.calibration, checked_here=False), _RULE_CHANCES)
    else:
        unvisited = with_chances(unvisited, summary.target, summary.threshold, assumed)
        other_shares = (
            [assumed, validation.calibration.share] if validation.calibration.checked_here else [assumed]
        )
    if prevalence is not None:
        unvisited["chance"], other_shares = averaging(prevalence, unvisited["chance"].to_numpy()), []
    census = Census(
        not_grassland=int(not_grass.sum()),
        no_data=int(no_data.sum()),
        by_rules=by_rules,
        declared_grass=int(sites["declared_grass"].sum()),
        not_as_declared=int((unvisited["basis"] == Basis.NOT_GRASS).sum()),
        ranked_only=int((unvisited["basis"] == Basis.RANKED_ONLY).sum()),
    )
    forecaster = Forecaster.of(unvisited, validation.calibration, other_shares)
    doubts = tuple(warnings(project, verdicts))
    share = float(unvisited["chance"].mean())
    return Outlook(eligible, summary, sites, unvisited, forecaster, validation, census, doubts, share)


def known_finds(project: Project, season: Outlook) -> np.ndarray:
    """1, 0 or NaN for each unvisited field: from a simulation's truth, or else from labels, which
    have no dates and so cannot say whether a rule was kept."""
    if season.census.by_rules:
        return np.full(len(season.unvisited), np.nan)
    truth = project.runs.current("truth")
    labels = truth.table("truth").fillna({"label": NOT_GRASSLAND}) if truth else training_labels(project)
    label = labels[labels["year"] == season.eligible.year].set_index("field_id")["label"]
    fields = season.unvisited
    return is_find(fields["field_id"].map(label), season.verdicts.target, fields["declared_grass"]).to_numpy()


def _assumed_share(fields: pd.DataFrame, summary: VerdictsSummary) -> float:
    """The verdicts assume a share of fields with no activity. How many are not grazed, the model says."""
    mean_chance = float(summary.target.chance(fields).mean())
    return summary.prevalence if summary.target is Find.NO_ACTIVITY or np.isnan(mean_chance) else mean_chance


def _validation(project: Project, verdicts: Run, summary: VerdictsSummary) -> Validation:
    """By out-of-fold scores from this project if there are any, else by the project's labels and visits if
    those are enough, else by the scores that the model brought with it."""
    scores = read_scores(verdicts)
    if summary.validated_here:
        words = f"The chances were checked on {len(scores):,} of this project's labels, held back in turn."
        return Validation(Calibration.of(scores, checked_here=True), words)
    words = "Not validated here: the chances were calibrated on the fields that the model was built on."
    if summary.seen_in_training:
        words += " It was built on some of these very sites, so train to get a fair check."
        return Validation(Calibration.of(scores, checked_here=False), words)
    own = _own_scores(project, verdicts, summary.target)
    finds = int(own["found"].sum())
    if min(finds, len(own) - finds) >= FEWEST_OF_A_KIND:
        words = (
            f"The model expects {own['risk'].sum():,.0f} finds among {len(own):,} labels and visit outcomes "
            f"of this project, which hold {finds:,}. The range allows for any gap; training can close it."
        )
        return Validation(Calibration.of(own, checked_here=True), words)
    words += f" A check takes labels or visit outcomes for {FEWEST_OF_A_KIND} finds and as many other fields."
    if len(own):
        words += f" So far there are {finds:,} and {len(own) - finds:,}."
    return Validation(Calibration.of(scores, checked_here=False), words)


def _own_scores(project: Project, verdicts: Run, find: Find) -> pd.DataFrame:
    labels = training_labels(project)
    labelled = [("field_id", "in", pa.array(labels["field_id"].unique(), pa.large_string()))]
    judged = verdicts.table("verdicts", ["field_id", "year", "p_grazed", "p_no_activity"], labelled)
    known = labels.merge(judged, on=["field_id", "year"])
    scores = known.assign(risk=find.chance(known), found=find.among(known["label"]), group=known["field_id"])
    return scores.dropna(subset="risk")
