"""The printable report: one HTML file that needs no script, font or picture from anywhere else."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from grazing_core.detection.views.evidence import Evidence, votes_sentence
from grazing_core.detection.views.series_chart import SeriesChart, events_of, series_drawing
from grazing_core.detection.views.verdicts import chances_words
from grazing_core.inspection.method.estimates import SeasonResult
from grazing_core.inspection.method.summary import PlanSummary
from grazing_core.inspection.views.farmer_report import FarmerReport
from grazing_core.inspection.views.text import Figure, finds_phrase, result_sentences
from grazing_core.labels import SEEN, Find
from grazing_core.ui.views import palette, pictures
from grazing_core.ui.views.section import Section

DESIGN = (
    "A plan first takes any fields that the planner chose, then those that a desk review or their "
    "declaration put in doubt, then those most likely to be a find. Its other visits are drawn by lot from "
    "all remaining eligible fields, including those that the pictures could not judge. Where whole holdings "
    "are visited, a holding is ranked by its most doubtful field, and has one lot for each of its fields."
)
RATE = (
    "Only the visits drawn by lot can show how common finds are among all fields. Each stands for as many "
    "fields as it was drawn from: a field drawn with a chance of 1 in 50 counts 50 times. The range around "
    "the estimate is made so that it holds the true share at least 19 times in 20."
)
# Below this, a chance reads better as one in so many.
_FEW_IN_TEN = 0.35
# What the report goes without, for each kind of run that a plan may have lost.
_LOSSES = {
    "verdicts": "the dated events, the votes, and the reasons for fields that are not on the list",
    "series": "the evidence sheets",
    "fields": "the map and the evidence sheets",
    "imagery": "the pictures of the fields",
}


@dataclass(frozen=True)
class Sheet:
    """One field's page. `status` is its worst result or else its verdict, and `scenes` its clear dates'."""

    title: str
    status: str
    facts: dict[str, str]
    evidence: Evidence
    scenes: list[str]


@dataclass(frozen=True)
class Headline:
    """The first page: a few large `figures`, sentences, and a map drawn as SVG."""

    figures: list[Figure]
    sentences: list[str]
    notes: list[str]
    map: str
    legend: dict[str, str]


@dataclass(frozen=True)
class Report:
    """`sheets` is read once, while the file is written, so that their pictures are never all in memory."""

    title: str
    subtitle: str
    simulated: bool
    headline: Headline | None
    sections: list[Section]
    sheets: Iterable[Sheet]
    credit: str = ""


def write_report(report: Report | FarmerReport, path: Path) -> None:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "photo": lambda rgba: pictures.data_uri(rgba, photo=True),
        "png": lambda content: f"data:image/png;base64,{base64.b64encode(content).decode()}",
        "cell": _cell,
        "series_drawing": _series_drawing,
    }
    layout = templates.get_template("report.html" if isinstance(report, Report) else "farmer_report.html")
    page = layout.stream(report=report, colours=palette.STATUS | palette.RESULT, outcomes=SEEN)
    page.dump(str(path), encoding="utf-8")


def _cell(value: Any) -> object:
    if pd.isna(value):
        return ""
    return f"{value:,.2f}" if isinstance(value, float) else value


def _series_drawing(evidence: Evidence) -> str:
    measure = next(iter(evidence.measures), None)
    if measure is None or (chart := SeriesChart.of(evidence, measure)).values.empty:
        return "There is no clear observation of this field in this season."
    return series_drawing(chart)


def loss_note(kinds: Sequence[str]) -> str:
    """For a plan whose project no longer has these kinds of run."""
    note = f"The project no longer has the {' or the '.join(kinds)} that this plan was made from.".replace(
        "_", " "
    )
    if lacking := [_LOSSES[kind] for kind in kinds if kind in _LOSSES]:
        note += f" Missing here: {'; '.join(lacking)}."
    return f"{note} The visit list, its verdicts and its outcomes are whole."


def outcomes_section(result: SeasonResult, plan: PlanSummary, visits: pd.DataFrame) -> Section:
    names = {"rank": "No.", "field_id": "Field", "outcome": "Outcome", "visit_date": "Date"}
    names |= {"inspector": "Inspector", "note": "Note"}
    entered = visits.loc[visits["outcome"].notna(), list(names)].rename(columns=names)
    return Section("What the visits found", result_sentences(result, plan), {"Entered so far": entered})


def credit(years: str = "") -> str:
    return f"Contains modified Copernicus Sentinel data {years}".strip() + "."


def flag_sentence(find: Find, threshold: float) -> str:
    chance = (
        f"about 1 in {1 / threshold:.0f}"
        if 0 < threshold < _FEW_IN_TEN
        else f"about {threshold * 10:.0f} in 10"
    )
    return f"A field is flagged when its chance of being among the {finds_phrase(find)} is {chance} or more."


def verdict_method(model: str, find: Find, threshold: float) -> list[str]:
    return [
        "A flag means that a field is worth a visit. It is no finding: only the visit can establish one.",
        f"Each field's satellite pictures were read by the {model}, leaving out days with cloud or snow. "
        f"{flag_sentence(find, threshold)} Where a field could not be judged, its verdict says why.",
    ]


def plan_method(*, from_chances: bool) -> list[str]:
    """Release 0.1.0 did not forecast `from_chances`."""
    forecast = "follow from how often the model was right at each place in its ranking."
    if from_chances:
        forecast = (
            "are the sum of the listed fields' chances. Their range allows for luck, for another share of "
            "finds, and for chances that are too bold or too timid."
        )
    return [DESIGN, f"The expected finds {forecast}", RATE]


def fact_table(facts: Mapping[str, object], headings: tuple[str, str] = ("Item", "Value")) -> pd.DataFrame:
    rows = [(name, str(value)) for name, value in facts.items() if value not in (None, "")]
    return pd.DataFrame(rows, columns=list(headings))


def method_section(verdicts: list[str], plan: list[str], record: Mapping[str, object]) -> Section:
    return Section("Method", verdicts + plan, {"For the record": fact_table(record)})


def sheet_facts(verdict: pd.Series, evidence: Evidence, model: str, run_id: str | None) -> dict[str, str]:
    """`verdict` is the field's verdict after review, with its place on a plan if there is one. `run_id` names
    the verdicts, unless they are lost. Empty facts are not printed."""
    row = verdict.dropna().to_dict()
    clear = evidence.clear_dates()
    events = "; ".join(event.words for event in events_of(evidence)) or "None"
    facts = {"On the list": row.get("why", "")}
    if "probability_of_selection" in row:
        facts["Probability of selection"] = f"{row['probability_of_selection']:.3g}"
    facts |= {
        "Holding": row.get("holding", ""),
        "Size and place": _size_and_place(evidence.field),
        "Verdict": f"{row.get('status', 'none').capitalize()}. {row.get('reason', '')}",
        "Rule": f"{row['rule']}: {row['rule_result']}. {row['rule_reason']}" if row.get("rule") else "",
        "Visit": row.get("outcome") or row.get("visit_outcome", ""),
        "The model's chances": chances_words(verdict),
        "Events detected": events if run_id else "Not known: the stored verdicts are missing.",
    }
    if len(votes := evidence.votes):
        facts["Votes"] = votes_sentence(votes)
    if row.get("reviewed_by"):
        facts["Desk review"] = (
            f"{row['reviewed_by']}, {row['reviewed_at'][:10]}. The model said {row['model_status']}. "
            f"{row['review_note']}"
        )
    season = f"{evidence.start:%d %b %Y} to {evidence.end:%d %b %Y}"
    return facts | {
        "Season": f"{season} (provisional)" if row.get("provisional") else season,
        f"Clear dates ({len(clear)})": ", ".join(f"{day.day} {day:%b}" for day in clear) or "None",
        "Model": f"Scored by the {model}, in run {run_id}" if run_id else f"Scored by the {model}",
    }


def _size_and_place(field: pd.Series) -> str:
    parts = [f"{field['area_ha']:,.2f} ha"] if field["area_ha"] > 0 else []
    if shape := field["geometry"]:
        inside = shape.representative_point()
        parts.append(f"latitude {inside.y:.5f}, longitude {inside.x:.5f}")
    return ", ".join(parts)
