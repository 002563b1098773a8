"""The farmer's report. Every word of it comes from the agency's wording, or from the agency's own data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from grazing_core.compliance.method.rules import Rule
from grazing_core.detection.views.evidence import Evidence
from grazing_core.detection.views.series_chart import SeriesChart, Span, series_drawing
from grazing_core.inspection.views.farmer_wording import Wording
from grazing_core.seasons import Season

# The confidence below which an event is called not certain.
_SURE = 0.8
_MEASURE = "NDVI"


@dataclass(frozen=True)
class Finding:
    """One rule on one field. `result` is a rule's result, or a verdict where no rules are set."""

    title: str
    demand: str
    result: str
    reason: str


@dataclass(frozen=True)
class FieldPage:
    number: int
    field_id: str
    needs_reply: bool
    declared: list[str]
    seen: list[str]
    findings: list[Finding]
    evidence: Evidence
    chart: str


@dataclass(frozen=True)
class FarmerReport:
    """`fields` has `field_id`, `area_ha`, `result` and `needs_reply`. `pages` is read once, in that order."""

    say: Wording
    simulated: bool
    years: str
    fields: pd.DataFrame
    map: str
    pages: Iterable[FieldPage]
    untranslated: list[str]


def demand_words(say: Wording, rule: Rule, season: Season, year: int) -> str:
    first, last = (say.date(day, "short_date") for day in rule.period(season, year))
    words = say("rule_period", demand=say(f"demands.{rule.kind}"), first=first, last=last)
    return f"{words} {say('rule_seasons', count=rule.within_seasons)}" if rule.within_seasons > 1 else words


def declared_words(say: Wording, field: pd.Series, columns: Sequence[str]) -> list[str]:
    area = [say("area", hectares=say.decimal(field["area_ha"]))] if field["area_ha"] > 0 else []
    cells = field.reindex(columns).dropna()
    return [*(f"{say.name(str(name))}: {value}" for name, value in cells.items() if value != ""), *area]


def seen_words(say: Wording, evidence: Evidence, visit_outcome: str, visit_date: str) -> list[str]:
    lines = [_event_words(say, event.dropna()) for _, event in evidence.events.iterrows()]
    if len(clear := evidence.clear_dates()):
        pictures = say(
            "clear_pictures", count=len(clear), first=say.date(clear.min()), last=say.date(clear.max())
        )
        lines = [*(lines or [say("nothing_seen")]), pictures]
    else:
        lines.append(say("no_pictures"))
    if visit_outcome:
        day = f"({say.date(pd.Timestamp(visit_date))})" if visit_date else ""
        lines.append(say("visit", outcome=say.name(visit_outcome), day=day))
    return lines


def _event_words(say: Wording, event: pd.Series) -> str:
    kind, day = say.name(event["event"]), event["date"]
    first, last = event.get("earliest", day), event.get("latest", day)
    words = say("event_on", event=kind, day=say.date(day))
    if first < last:
        opening = say.date(first, "short_date" if first.year == last.year else "date")
        words = say("event_between", event=kind, first=opening, last=say.date(last))
    return words if event["confidence"] >= _SURE else f"{words} {say('event_unsure')}"


def greenness_chart(say: Wording, evidence: Evidence, periods: Sequence[Span]) -> str:
    """Without the neighbours, which may be other people's. Empty where there is nothing to draw."""
    if _MEASURE not in evidence.measures:
        return ""
    chart = SeriesChart.of(evidence, _MEASURE, periods)
    if chart.values.empty:
        return ""
    chart = replace(chart, neighbours=chart.neighbours[:0], axis_title=say("greenness"))
    return series_drawing(chart, say.name, lambda day: f"1 {say.short_month(day.month)}")
