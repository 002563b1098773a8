"""The auditor's report on a season: its rules, data, model, measured errors and sampling design."""

from collections.abc import Sequence
from datetime import date

import pandas as pd

from grazing_core import __version__, labels
from grazing_core.compliance.method.settling import DESK_REVIEW
from grazing_core.compliance.views import UNSEEN, counts_with_unseen
from grazing_core.compliance.workflow.scheme import rules_of
from grazing_core.detection.workflow.trained import standing
from grazing_core.detection.workflow.verdicts import VerdictsSummary, model_behind, read_scores, warnings
from grazing_core.ids import among
from grazing_core.inspection.views import report as report_text
from grazing_core.inspection.views import text
from grazing_core.inspection.views.figures import PART_COLOURS
from grazing_core.inspection.views.report import Headline, Report
from grazing_core.inspection.workflow.archive import Succession, plan_summary
from grazing_core.inspection.workflow.doubts import doubts_sentence, is_doubtful
from grazing_core.inspection.workflow.findings import COLOURS, Findings, coverage_sentences, field_map
from grazing_core.inspection.workflow.outcomes import plan_result
from grazing_core.inspection.workflow.plan import Population
from grazing_core.project import history
from grazing_core.project.closing import CLOSING, Closing, closings
from grazing_core.project.folder import Project
from grazing_core.project.run import Run
from grazing_core.project.series import SeriesSummary
from grazing_core.ui.views.section import Section
from grazing_core.wording import counted

# With fewer cases, a share would suggest more than is known.
_FEWEST_FOR_A_SHARE = 10


def audit_report(project: Project, found: Findings) -> Report:
    year = found.season.year
    plans = [plan for plan in project.runs.kept("plan") if plan_summary(plan).year == year]
    closing = closings(project).get(year)
    state = f"Closed on {closing.created[:10]}." if closing else "The season is open, so results may change."
    sections = [_rules(found), _data(found), _model(found), _errors(found), *_sampling(project, plans)]
    return Report(
        title=f"Audit report {found.name}: {project.name}",
        subtitle=f"{state} Printed {date.today()}, Grazing Monitor {__version__}.",
        simulated=project.simulated,
        headline=_headline(found, plans),
        sections=[*sections, _record(project, found)],
        sheets=[],
        credit=report_text.credit(found.calendar_years),
    )


def _headline(found: Findings, plans: Sequence[Run]) -> Headline:
    table, by_rules = found.table, found.season.by_rules
    figures = []
    for result in labels.RESULTS if by_rules else labels.STATUSES:
        hectares = table.loc[table["result"] == result, "area_ha"]
        detail = f"{hectares.sum():,.1f} hectares" if hectares.sum() else ""
        figures.append(text.Figure(result.capitalize(), f"{len(hectares):,}", detail))
    sentences = [f"{counted(len(table), 'field')} in all."]
    if by_rules:
        sentences.append("Each is counted once, under its worst result on any rule.")
        settled = table.loc[table["result"] == labels.NOT_MET, "rule_settled_by"] != ""
        if settled.any():
            sentences.append(f"Of those not met, a visit or a desk review established {settled.sum():,}.")
    sentences += coverage_sentences(found)
    sentences.append("A result from satellite pictures is a reason to ask or to visit, and no proof.")
    if plans:
        visits = pd.concat(plan.table("visits", ["field_id", "selected_by"]) for plan in plans)
        marked = visits[among(visits["field_id"], found.season.table["field_id"])].drop_duplicates("field_id")
        names, colours = marked["selected_by"].map(text.PART_NAMES), marked["selected_by"].map(PART_COLOURS)
        sentences.append(f"The map marks the {counted(len(marked), 'field')} picked for a visit.")
    else:
        marked = table[is_doubtful(found.season)[table.index]]
        names, colours = marked["result"], marked["result"].map(COLOURS)
        sentences.append(
            doubts_sentence(found.source, found.season) + (" The map marks them all." if len(marked) else "")
        )
    ids, year = found.season.table["field_id"], found.season.year
    drawing = field_map(found.source, year, ids, marked.assign(rank=0), colours)
    notes = warnings(found.source, found.verdicts)
    return Headline(figures, sentences, notes, drawing, dict(zip(names, colours)))


def _rules(found: Findings) -> Section:
    if not (rules := rules_of(found.source)):
        wanted = found.verdicts.summary_as(VerdictsSummary).target.opposite
        return Section("Rules", [f"No scheme rules are set. Each field was checked for being {wanted}."])
    counts, season = counts_with_unseen(found.season.checks, rules), found.source.season
    table = pd.DataFrame(
        {
            "Rule": [rule.name for rule in rules],
            "What it asks": [rule.sentence(season) for rule in rules],
            "Applies to": [rule.scope for rule in rules],
            **{result.capitalize(): counts[result].to_numpy() for result in labels.RESULTS},
        }
    )
    if counts[UNSEEN].any():
        table.insert(list(table).index("Cannot tell") + 1, f"Of those, {UNSEEN}", counts[UNSEEN].to_numpy())
    words = (
        '"Cannot tell" means that the pictures do not settle it: clouds hid the days that matter, a cut fell '
        "too near a limit, the signs are faint, or there are no data. A season without a sign of use is "
        'mostly "cannot tell" too, since light grazing looks the same. "Pending" means that the days of the '
        "rule have not all been seen yet. A desk review or a visit outranks the pictures."
    )
    return Section("Rules", [words], {"Fields by rule and result": table})


def _data(found: Findings) -> Section:
    source, season = found.source, found.season
    start, end = source.season.bounds(season.year)
    series = source.runs.current("series")
    days = pd.to_datetime(series.summary_as(SeriesSummary).dates if series else [])
    days, judged = (
        days[(days >= start) & (days <= end)],
        season.table[season.table["clear_dates"].fillna(0) > 0],
    )
    origins = sorted({piece.source for piece in source.imagery().pieces})
    if source.runs.ids("imported_series")["imported_series"]:
        origins.append("tables of field averages, imported by the project's users")
    facts = {
        "Season": f"{start:%d %B %Y} to {end:%d %B %Y}",
        "Source": "; ".join(origins[:3]) + (f" and {len(origins) - 3:,} more" if len(origins) > 3 else ""),
        "Days with data": f"{len(days):,}, from {days[0]:%d %B} to {days[-1]:%d %B}" if len(days) else "none",
        "Fields with a clear picture": f"{len(judged):,} of {len(season.table):,}",
        "Of those, too small or too cloudy to judge": int(
            (judged["model_status"] == labels.NOT_ASSESSABLE).sum()
        ),
        "Of those, with data that end before the season does": int(judged["provisional"].sum()),
    }
    if judged["clear_dates"].notna().any():
        facts["Clear pictures of a typical field"] = f"{judged['clear_dates'].median():.0f}"
    return Section("Data", [], {"": report_text.fact_table(facts)})


def _model(found: Findings) -> Section:
    source, summary = found.source, found.verdicts.summary_as(VerdictsSummary)
    name = standing(source, model_behind(source, found.verdicts))
    words = [
        f"The pictures were read by {name}. It follows each field through the season, leaves out days with "
        "cloud or snow, and looks for the changes that mowing, grazing and ploughing cause. Each event is "
        "dated between two pictures, and never more exactly.",
        f"It was told to expect no activity on {summary.prevalence * 100:g}% of fields. "
        + report_text.flag_sentence(summary.target, summary.threshold),
    ]
    return Section("Model", words)


def _errors(found: Findings) -> Section:
    summary, scores = found.verdicts.summary_as(VerdictsSummary), read_scores(found.verdicts)
    finds = scores["found"].astype(bool)
    flagged = scores["flagged"] if "flagged" in scores else scores["risk"] >= summary.threshold
    where = (
        "in this project" if summary.validated_here else "outside this project, so errors here may be larger"
    )
    words = [
        f"The model was tested on {len(scores):,} records of how a field was used in a season. Each was "
        "judged by a copy of the model that had not learned from that place. The records were made "
        f"{where}. The same records set the level at which a field is flagged, which "
        "flatters these figures a little."
    ]
    if summary.seen_in_training:
        words.append(
            "Some were made at the same places as this project's fields, so those are no fresh test."
        )
    used, kind = summary.target.opposite, text.finds_phrase(summary.target).capitalize()
    rates = {
        f"Fields that were {used}, but flagged": _share(flagged[~finds]),
        f"{kind}, but not flagged": _share(~flagged[finds]),
    }
    tables = {"Mistakes in the test": report_text.fact_table(rates, ("Mistake", "How often"))}
    if found.season.by_rules:
        checks = found.season.checks
        settled = checks[(checks["settled_by"] != "") & checks["result"].isin([labels.MET, labels.NOT_MET])]
        if len(settled := settled[settled["model_result"].isin([labels.MET, labels.NOT_MET])]):
            overturned = (settled["result"] != settled["model_result"]).groupby(
                [settled[name] for name in ("rule", "model_result", "settled_by")]
            )
            rows = [(*key, _share(part)) for key, part in overturned]
            tables["Results that people checked this season"] = pd.DataFrame(
                rows, columns=["Rule", "The pictures said", "Checked by", "Overturned"]
            )
            words.append("People mostly check doubtful fields, so their checks do not stand for all fields.")
        else:
            words.append(
                "That test is of whether a field was used, and not of the dates in the rules. No review or "
                "visit has yet checked a result of this season's rules, so their errors here are not known."
            )
    return Section("Measured errors", words, tables)


def _share(cases: pd.Series) -> str:
    count = f"{int(cases.sum()):,} of {len(cases):,}"
    return f"{count} ({cases.mean():.0%})" if len(cases) >= _FEWEST_FOR_A_SHARE else count


def _sampling(project: Project, plans: Sequence[Run]) -> list[Section]:
    find = "A find is a visited field that turns out to break a rule, or not to be used as required."
    sections = [Section("Sampling design", [find, report_text.DESIGN, report_text.RATE])]
    if not plans:
        sections[0].paragraphs.append("No plan has been issued for this season.")
    for plan in plans:
        summary = plan_summary(plan)
        drawn = plan.table("selection", ["probability_of_selection"])["probability_of_selection"]
        least = drawn[drawn > 0].min()
        facts = {
            "Eligible": plan.settings_as(Population).scope.words,
            "Smallest chance of being picked": f"1 in {1 / least:,.0f}"
            if drawn.between(0, 1, "neither").any()
            else "",
            "Open visits of earlier plans": "called off" if plan.settings_as(Succession).afresh else "",
            "Left out, without data for the season": summary.census.no_data or "",
            "Left out, neither grassland nor declared so": summary.census.not_grassland or "",
            "Fields kept out by the planner": summary.forced_out,
            "Fields visited or planned earlier": summary.visited_earlier + summary.planned_earlier,
            "Number that repeats the draw (seed)": summary.seed,
        }
        words = [
            text.plan_sentences(summary)[0],
            " ".join(text.result_sentences(plan_result(project, plan), summary)),
        ]
        title = f"Plan of {plan.created[:10]} ({plan.id})"
        sections.append(Section(title, words, {"": report_text.fact_table(facts)}))
    return sections


def _record(project: Project, found: Findings) -> Section:
    year, changes = found.season.year, history.changes(project)
    own = {run.id for run in project.runs.kept(CLOSING) if run.settings_as(Closing).year == year}
    facts: dict[str, object] = {
        f"Change {change.number}, {change.time[:10]}": change.text
        for change in changes
        if history.origin(changes, change).parts.get(CLOSING) in own
    }
    facts["Verdicts reviewed at the desk"] = int((found.season.table["reviewed_by"].fillna("") != "").sum())
    if found.season.by_rules:
        facts["Rule results settled at the desk"] = int(
            (found.season.checks["settled_by"] == DESK_REVIEW).sum()
        )
    for kind, run_id in found.source.runs.ids(
        "fields", "series", "model", "rules", "verdicts", "checks"
    ).items():
        facts[f"Stored {kind}"] = run_id
    return Section("For the record", [], {"": report_text.fact_table(facts)})
