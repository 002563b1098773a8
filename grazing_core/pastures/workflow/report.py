"""Pasture types in words and small tables, for the command, the page and the printable report."""

from typing import Any

import numpy as np
import pandas as pd

from grazing_core import jsontext
from grazing_core.pastures.method.periods import period_title
from grazing_core.pastures.views import maps as pasture_maps
from grazing_core.pastures.views.curves import EXPLANATION
from grazing_core.pastures.views.drawing import curves_drawing
from grazing_core.pastures.views.maps import NO_TYPE, Legend
from grazing_core.pastures.views.text import rounded
from grazing_core.pastures.workflow.findings import TOO_CLOUDY, Findings
from grazing_core.pastures.workflow.names import legend_of, unnamed
from grazing_core.pastures.workflow.settings import DISTANCES, METHODS, NEVER_GREEN
from grazing_core.project.folder import Project
from grazing_core.ui.views import pictures
from grazing_core.ui.views.section import Drawing, Picture, Section
from grazing_core.wording import counted

MEASURES = {"ari": "ARI", "nmi": "NMI", "fmi": "FMI", "purity": "Purity"}
WEAK_SILHOUETTE = 0.15
LEAST_COVERED = 0.9
_WIDTH = 700
# About ten printed pages.
_MOST_PADDOCKS = 500


def headline(findings: Findings) -> str:
    periods = findings.periods
    span = period_title(f"{periods[0].split('-')[0]}-{periods[-1].split('-')[1]}")
    units = counted(len(findings.weights), findings.noun)
    has_type = np.any([findings.clusters(period) for period in periods], axis=0)
    if not has_type.all():
        units = f"{has_type.sum():,} of {units}"
    over = f" over {len(periods)} periods" if len(periods) > 1 else ""
    chosen = ", chosen from the data" if findings.settings.distance == "auto" else ""
    return (
        f"{counted(len(findings.descriptions), 'type')} among {units}{over}, {span}. "
        f"Method: {METHODS[findings.settings.method]}. Distance: {DISTANCES[findings.distance]}{chosen}."
    )


def pure_sentence(findings: Findings) -> str:
    """The paper's Table 1."""
    pure = findings.classes["pure"]
    return (
        f"Pure {findings.noun}s, which lie wholly in one class of {findings.summary.reference}: "
        f"{pure.sum():,} of {len(pure):,} ({pure.mean():.1%})."
    )


def summary_lines(findings: Findings, legend: Legend) -> list[str]:
    periods, latest = findings.periods, findings.totals().iloc[:, -1]
    lines, last = [headline(findings)], period_title(periods[-1])
    for number, name in legend.names.items():
        title = name if name == unnamed(number) else f"{name} (type {number})"
        lines.append(f"{title}, {findings.amount(latest[number])} in {last}: {findings.descriptions[number]}")
    if len(periods) > 1:
        lines.append(findings.change_sentence(periods[0], periods[-1]))
    if findings.summary.reference:
        lines.append(pure_sentence(findings))
    return lines


def summary_facts(findings: Findings, legend: Legend) -> dict[str, Any]:
    totals, summary = findings.totals(), findings.summary
    types = [
        {
            "cluster": number,
            "name": name,
            "colour": legend.colours[number],
            "description": findings.descriptions[number],
            findings.measure: totals.loc[number].to_dict(),
        }
        for number, name in legend.names.items()
    ]
    return {
        "units": summary.units,
        "periods": summary.periods,
        "basis": summary.basis,
        "silhouettes": jsontext.plain(summary.silhouettes),
        "agreement": jsontext.plain(summary.agreement),
        "unit_count": len(findings.weights),
        "pure_count": int(findings.classes["pure"].sum()) if summary.reference else None,
        "distance": findings.distance,
        "k": len(types),
        "types": types,
        "mean_stability": float(findings.types["stability"].mean()),
        "settings": jsontext.plain(findings.settings),
    }


def caveats(findings: Findings, simulated: bool) -> list[str]:
    summary, types = findings.summary, findings.types
    notes, found = list(summary.notes), len(findings.descriptions)
    if found < summary.k:
        notes.append(
            f"The series have only {counted(found, 'distinct shape')}, so there are not {summary.k} types."
        )
    if cloudy := types.loc[types["reason"] == TOO_CLOUDY, "unit_id"].nunique():
        notes.append(
            f"Too few clear dates left {counted(cloudy, 'unit')} without a type in at least one period. "
            "Add dates for them, or choose other years."
        )
    if findings.segmented:
        covered, whole = findings.weights.sum(), findings.paddocks["area_ha"].sum()
        if covered < LEAST_COVERED * whole:
            notes.append(
                f"The paddocks add up to {findings.amount(whole)}, and their segments to only "
                f"{findings.amount(covered)}. Check that the imagery covers them."
            )
    left_out = findings.classes["left_out"]
    if words := [*findings.settings.leave_out, *({NEVER_GREEN} & set(left_out))]:
        amounts = (f"{word}, {findings.amount(findings.weights[left_out == word].sum())}" for word in words)
        notes.append(f"Left out: {'; '.join(amounts)}.")
    if (silhouette := summary.silhouettes.get(found)) is not None and silhouette < WEAK_SILHOUETTE:
        notes.append(
            f"The types merge into each other (silhouette {silhouette:.2f}), so their borders are soft."
        )
    if summary.reference and agreement_table(findings).empty:
        notes.append("Pure units show fewer than two classes of the reference, so agreement is not scored.")
    if simulated:
        notes.append("These results come from simulated data.")
    return notes


def agreement_table(findings: Findings) -> pd.DataFrame:
    """The paper's four measures on pure units, for the periods that could be scored."""
    rows = [
        {
            "Period": period_title(period),
            "Pure units with a type": scores.units_scored,
            **{title: round(getattr(scores, name), 3) for name, title in MEASURES.items()},
        }
        for period, scores in findings.summary.agreement.items()
        if scores.nmi is not None
    ]
    return pd.DataFrame(rows)


def comparison_table(scores: pd.DataFrame) -> pd.DataFrame:
    """A "pasture_comparison" run's table, for reading."""
    scores = scores.sort_values(["period", "k"], kind="stable")
    measures = {
        name: title for name, title in {"silhouette": "Silhouette", **MEASURES}.items() if name in scores
    }
    names = {
        "Period": scores["period"].map(period_title),
        "Types": scores["k"],
        "Method": scores["method"].map(METHODS),
        "Distance": scores["distance"].map(DISTANCES),
    }
    return pd.DataFrame(names).join(scores[list(measures)].astype(float).round(3).rename(columns=measures))


def paddock_overview(findings: Findings, legend: Legend, period: str) -> pd.DataFrame:
    """The hectares of each type, for reading."""
    hectares = findings.paddock_hectares(period).round(2)
    hectares = hectares.loc[:, (hectares.columns != 0) | hectares.any()]
    table = hectares.rename(columns=lambda cluster: f"{legend.names.get(cluster, NO_TYPE.lower())} (ha)")
    return table.rename_axis("Paddock").reset_index()


def report_section(project: Project) -> Section | None:
    """The stored result, if there is one. Nothing is clustered here."""
    if not (run := project.runs.current("pastures")):
        return None
    findings = Findings(project, run)
    legend, first, last = legend_of(project, findings), findings.periods[0], findings.periods[-1]
    paragraphs = [headline(findings)]
    colourings = {f"Types in {period_title(last)}": pasture_maps.by_type(findings.clusters(last), legend)}
    if first != last:
        paragraphs.append(findings.change_sentence(first, last))
        colourings[f"Change since {period_title(first)}"] = pasture_maps.by_change(
            findings.changes(first, last), findings.clusters(last), legend
        )
    if reason := project.outdated(run):
        paragraphs.append(f"These types are out of date. {reason}")
    types = pd.DataFrame({"Type": legend.names, "Its usual year": findings.descriptions})
    totals = findings.totals().map(rounded, measure=findings.measure).rename(columns=period_title)
    tables = {f"Types, and their {findings.measure} in each period": types.join(totals)}
    if not (scores := agreement_table(findings)).empty:
        tables[f"Agreement with {findings.summary.reference}"] = scores.assign(
            **{title: scores[title].map("{:.3f}".format) for title in MEASURES.values()}
        )
    if len(findings.paddocks) > _MOST_PADDOCKS:
        paragraphs.append(f"The {len(findings.paddocks):,} paddocks are too many to list here. Export them.")
    elif len(findings.paddocks):
        tables[f"Hectares of each type by paddock, in {period_title(last)}"] = paddock_overview(
            findings, legend, last
        )
    colours = {name: legend.colours[number] for number, name in legend.names.items()}
    return Section(
        "Pasture types",
        paragraphs + caveats(findings, project.simulated),
        tables,
        _maps(findings, colourings),
        [Drawing(EXPLANATION, curves_drawing(findings.curves, legend, findings.summary.band), colours)],
    )


def _maps(findings: Findings, colourings: dict[str, pasture_maps.Colouring]) -> list[Picture]:
    if findings.units.geometry.isna().all():
        return []
    units = findings.painted(_WIDTH**2, dots=not findings.segmented)[0]
    maps = []
    for caption, colouring in colourings.items():
        rgba = pictures.colourise(np.append(colouring.codes, -1)[units], list(colouring.legend.values()))
        zoom = max(_WIDTH // max(units.shape), 1)
        maps.append(Picture(caption, pictures.png(rgba.repeat(zoom, 0).repeat(zoom, 1)), colouring.shown))
    return maps
