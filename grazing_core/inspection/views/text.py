"""A plan and its results in words, the same on the command line, the page and the report."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from grazing_core.inspection.method.chances import Basis
from grazing_core.inspection.method.design import MANUAL, RANDOM, RISK
from grazing_core.inspection.method.estimates import Lift, SeasonResult
from grazing_core.inspection.method.forecast import CostPerFind, Forecast
from grazing_core.inspection.method.summary import Census, PlanSummary
from grazing_core.labels import SUSPECT, Find
from grazing_core.wording import counted, listed

PART_NAMES = {MANUAL: "Forced in", RISK: "Highest risk", RANDOM: "Random"}
POLICY_NAMES = {
    "plan": "Plan: a fifth at random",
    "ranked": "Highest risk first",
    "flagged": "Flagged first",
    "random": "At random",
    "paper": "The paper's claim",
}
_EXPLAINING = [
    *("field_id", "holding", "selected_by", "probability_of_selection", "forced", "basis", "declaration"),
    *("status", "reason", "reviewed_by", "risk_rank", "rule", "rule_result", "rule_reason"),
]


@dataclass(frozen=True)
class Figure:
    """A large number, with its name above it and its range or parts below."""

    name: str
    value: str
    detail: str = ""
    help: str | None = None


def finds_phrase(find: Find, census: Census | None = None) -> str:
    if census and census.by_rules:
        return "fields that break a rule"
    if find is Find.NOT_GRAZED:
        return "fields that were not grazed"
    if census and census.declared_grass:
        return "fields with no activity, or declared grass that is not grass"
    return "fields with no activity"


def finds_range(finds: Forecast) -> str:
    return f"{finds.low:,} to {finds.high:,}"


def cost_range(cost: CostPerFind) -> str:
    return f"{cost.low:,.0f} to {cost.high:,.0f}" if cost.high else f"at least {cost.low:,.0f}"


def _split(plan: PlanSummary) -> str:
    forced = f", {plan.parts[MANUAL]:,} forced in" if plan.parts[MANUAL] else ""
    return f"{plan.parts[RISK]:,} by risk, {plan.parts[RANDOM]:,} at random{forced}"


def plan_sentences(plan: PlanSummary) -> list[str]:
    among = counted(plan.eligible_fields, "eligible field")
    if plan.sites != plan.eligible_fields:
        among = f"{counted(plan.sites, 'holding')}, covering {plan.fields_listed:,} of {among}"
    area = f", on {plan.hectares:,.1f} hectares" if plan.hectares else ""
    counted_over = "the unvisited" if plan.visited_earlier else "all"
    sentences = [
        f"Season {plan.season}: {counted(plan.visits, 'visit')} among {among} ({_split(plan)}){area}.",
        f"Expect {plan.expected_finds.expected:,.1f} finds (95% range {finds_range(plan.expected_finds)}), "
        f"taking {plan.prevalence:.1%} of {counted_over} to be {finds_phrase(plan.target, plan.census)}.",
    ]
    if cost := plan.cost_per_find:
        sentences.append(f"That costs {cost.expected:,.0f} per find ({cost_range(cost)}).")
    return sentences


def mostly_unassessable(plan: PlanSummary) -> bool:
    """Whether a random first season would serve better than this plan's ranking."""
    return plan.not_assessable > plan.eligible_fields / 2 and plan.parts[RISK] > 0


def field_notes(census: Census, visited_earlier: int, provisional: bool, planned_earlier: int) -> list[str]:
    """What holds for the season's fields, whatever the budget."""
    notes = []
    if census.not_as_declared:
        notes.append(
            f"{counted(census.not_as_declared, 'field')} declared as grass but judged not grassland: "
            f"{'high' if census.by_rules else 'first'} in line, and a find where the visit agrees."
        )
    if census.ranked_only:
        notes.append(
            f"{counted(census.ranked_only, 'field')} ranked by standing grass alone. That ranking is not "
            "validated, so the forecast expects no more from it than from chance; its range allows for more."
        )
    if census.not_grassland:
        notes.append(f"{counted(census.not_grassland, 'field')} neither grassland nor declared so: left out.")
    if census.not_grassland and not census.declared_grass:
        notes.append(
            "Nothing says which fields should be grass, so one that was ploughed is taken for a crop and "
            "gets no visit. If that is wrong, add a column named 'declared_use' to the fields, choose the "
            "eligible fields by a column, or set a rule of no ploughing."
        )
    if census.no_data:
        notes.append(f"{counted(census.no_data, 'field')} with no data for this season: left out.")
    if visited_earlier:
        notes.append(
            f"{counted(visited_earlier, 'field')} visited earlier this season: not visited again, but "
            "counted in the rates."
        )
    if planned_earlier:
        notes.append(
            f"{counted(planned_earlier, 'field')} already on an earlier plan, and not yet visited: left "
            "out. To plan as if those visits were called off, use --afresh."
        )
    if provisional:
        notes.append("The season is not over, so the ranking is provisional and may find fewer.")
    return notes


def plan_notes(plan: PlanSummary) -> list[str]:
    notes = [
        plan.provenance,
        *plan.warnings,
        *field_notes(plan.census, plan.visited_earlier, plan.provisional, plan.planned_earlier),
    ]
    if mostly_unassessable(plan):
        notes.append(
            f"{plan.not_assessable:,} of {plan.eligible_fields:,} fields cannot be ranked. A wholly random "
            "first season (a random share of 100%) would yield labels to train on."
        )
    if plan.not_assessable == plan.eligible_fields:
        notes.append(
            "No field can be ranked, so the visits are drawn at random. Their outcomes become labels to "
            "train on."
        )
    if plan.fields_listed > plan.visits and plan.parts[RISK]:
        notes.append("Where a holding's fields tend to be finds together, expect up to the top of the range.")
    if plan.budget > plan.visits:
        notes.append(
            f"The budget is {plan.budget:,} visits, but only {plan.visits:,} sites are left to visit."
        )
    if not plan.parts[RANDOM] and plan.visits < plan.sites:
        notes.append("Without random visits, the outcomes cannot give the rate among all fields.")
    if plan.risk_picks_judged_ok:
        cleared = "met every rule" if plan.census.by_rules else "had the verdict ok"
        picks = counted(plan.risk_picks_judged_ok, "risk pick")
        notes.append(f"The budget reaches past the doubtful fields: {picks} {cleared}.")
    if plan.forced_out:
        notes.append(f"{counted(plan.forced_out, 'field')} forced out: left out of the draw and the rates.")
    return notes


def plan_figures(plan: PlanSummary) -> list[Figure]:
    finds = plan.expected_finds
    figures = [
        Figure("Visits", f"{plan.visits:,}", _split(plan)),
        Figure("Expected finds", f"{finds.expected:,.1f}", f"95%: {finds_range(finds)}"),
    ]
    if plan.fields_listed > plan.visits:
        share = f"{plan.fields_listed / plan.eligible_fields:.0%} of the eligible"
        figures.insert(1, Figure("Fields", f"{plan.fields_listed:,}", share))
    if plan.hectares:
        figures.insert(-1, Figure("Hectares", f"{plan.hectares:,.1f}"))
    if cost := plan.cost_per_find:
        figures.append(Figure("Cost per find", f"{cost.expected:,.0f}", f"95%: {cost_range(cost)}"))
    return figures


def why_picked(picks: pd.DataFrame, assessed: int) -> list[str]:
    """`picks` is in visit order, each holding starting with the field that put it on the list."""
    leading = picks.groupby("visit")["field_id"].transform("first")
    # Arrow's text is slow to step through.
    rows = picks.filter(_EXPLAINING).astype(object).itertuples()
    return [_why(pick, first, assessed) for pick, first in zip(rows, leading.tolist())]


def _why(pick: Any, leading_field: str, assessed: int) -> str:
    if pick.selected_by == RANDOM:
        drawn = "Its holding was drawn" if pick.holding else "Drawn"
        return f"{drawn} at random, with a chance of 1 in {round(1 / pick.probability_of_selection, 1):,g}."
    if pick.forced:
        return "Forced in by the planner."
    if pick.basis == Basis.NOT_GRASS:
        return f"Declared as grass ({pick.declaration}), but judged not grassland. {pick.reason}"
    if pick.field_id != leading_field:
        cause = "was forced in" if pick.selected_by == MANUAL else "was picked for its risk"
        return f"On the same holding as field {leading_field}, which {cause}."
    if getattr(pick, "rule", ""):
        place = f"Number {pick.risk_rank:,.0f} of {assessed:,} by the chance of a broken rule."
        return f"{place} {pick.rule}: {pick.rule_result}. {pick.rule_reason}"
    if pick.reviewed_by and pick.status == SUSPECT:
        return f"Judged suspect at desk review by {pick.reviewed_by}."
    measure = "standing grass (not validated)" if pick.basis == Basis.RANKED_ONLY else "risk"
    return f"Number {pick.risk_rank:,.0f} by {measure} among {assessed:,} assessed fields."


def visit_table(visits: pd.DataFrame) -> pd.DataFrame:
    columns = {"No.": visits["rank"], "Field": visits["field_id"]}
    if "holding" in visits:
        columns |= {"Visit": visits["visit"], "Holding": visits["holding"]}
    columns["Hectares"] = visits["area_ha"].where(visits["area_ha"] > 0)
    if "rule" in visits:
        columns |= {"Rule": visits["rule"], "Result": visits["rule_result"]}
    else:
        columns["Verdict"] = visits["status"]
    if "chance" in visits:
        columns["Chance"] = visits["chance"]
    columns |= {"Part": visits["selected_by"].map(PART_NAMES), "Why it is on the list": visits["why"]}
    if "outcome" in visits and visits["outcome"].notna().any():
        columns["Outcome"] = visits["outcome"].fillna("")
    return pd.DataFrame(columns)


def result_sentences(result: SeasonResult, plan: PlanSummary) -> list[str]:
    sentences = [
        f"{PART_NAMES[name]}: {counted(part.finds, 'find')} in {counted(part.visited, 'field')} "
        f"visited, of {part.planned:,} planned (hit rate {part.hit_rate:.0%})."
        for name, part in result.visited_parts.items()
    ]
    if not sentences:
        return ["No visit has an outcome yet."]
    if result.undecided:
        sentences.append(
            f"On {counted(len(result.undecided), 'visited field')} a rule is still open. Those count as no "
            "find, so the true figures may be higher."
        )
    if not (rate := result.rate):
        return [*sentences, "The rate among all fields needs the outcome of at least one random visit."]
    finds = finds_phrase(plan.target, plan.census)
    sentences.append(
        f"Of all eligible fields, an estimated {rate.estimate:.1%} are {finds} "
        f"(very likely between {rate.low:.1%} and {rate.high:.1%})."
    )
    if open_fields := sum(part.planned - part.visited for part in result.parts.values()):
        sentences.append(
            f"That range allows for any outcome on the {counted(open_fields, 'field')} not visited."
        )
    alike = f"{rate.low_if_alike:.1%} to {rate.high_if_alike:.1%}"
    if alike != f"{rate.low:.1%} to {rate.high:.1%}":
        sentences.append(f"If the random visits not made are like those made, it narrows to {alike}.")
    if _met_no_find(result):
        sentences.append(
            "The random visits met no find, so the estimate counts only the finds that were seen."
        )
    if result.lift:
        sentences.append(_lift_sentence(result.lift, result))
    return sentences


def undecided_note(result: SeasonResult) -> str:
    return (
        f"The outcome does not say when, so it leaves a rule open on {listed(result.undecided)}. Such a "
        "field counts as a find once the rule is confirmed as not met on the Rules page."
    )


def result_figures(result: SeasonResult) -> list[Figure]:
    figures = [
        Figure(
            f"Hit rate: {PART_NAMES[name].lower()}",
            f"{part.hit_rate:.0%}",
            f"{part.finds:,} of {part.visited:,}",
        )
        for name, part in result.visited_parts.items()
    ]
    if result.lift:
        figures.append(_lift_figure(result.lift, result))
    if rate := result.rate:
        spread = f"95%: {rate.low:.1%} to {rate.high:.1%}"
        figures.append(Figure("Rate among all fields", f"{rate.estimate:.1%}", spread))
    return figures


def _met_no_find(result: SeasonResult) -> bool:
    random, rate = result.parts[RANDOM], result.rate
    return bool(rate and random.visited and not random.finds and rate.high > rate.low)


def _lift_sentence(lift: Lift, result: SeasonResult) -> str:
    if lift.low > 1:
        times = f"about {lift.estimate:.1f} times as often as visits at random"
        times += f", and very likely at least {lift.low:.1f} times"
        if _met_no_find(result) or not lift.high:
            times = f"at least {lift.low:.1f} times as often as visits at random"
        return f"Visits to the most doubtful fields met a find {times}."
    if lift.high and lift.high < 1:
        return "Visits to the most doubtful fields met fewer finds than visits at random would have."
    return "The visits so far do not show whether going to the most doubtful fields beats going at random."


def _lift_figure(lift: Lift, result: SeasonResult) -> Figure:
    """Without a random find the estimate is the interval's upper end, so its lower end is quoted."""
    name = "Lift over chance"
    if lift.high and not _met_no_find(result):
        return Figure(name, f"{lift.estimate:.1f}×", f"95%: {lift.low:.1f} to {lift.high:.1f}")
    if lift.low >= 1:
        return Figure(name, f"at least {lift.low:.1f}×", "with 95% confidence")
    return Figure(name, "Not yet known", "too few visits")
