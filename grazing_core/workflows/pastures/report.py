"""The pasture types' part of the printable report."""

import numpy as np
import pandas as pd

from grazing_core.display import pasture_maps, pictures
from grazing_core.display.section import Picture, Section
from grazing_core.pastures.periods import period_title
from grazing_core.project.folder import Project
from grazing_core.workflows.pastures.findings import Findings
from grazing_core.workflows.pastures.names import type_names
from grazing_core.workflows.pastures.settings import DISTANCES, METHODS
from grazing_core.workflows.pastures.summary import agreement_table, caveats, headline

_WIDTH = 700


def report_section(project: Project) -> Section | None:
    """The stored result, if there is one. Nothing is clustered here."""
    if not (run := project.runs.current("pastures")):
        return None
    findings, names = Findings(project, run), type_names(project, run)
    first, last = findings.periods[0], findings.periods[-1]
    method = f"Method: {METHODS[run.settings['method']]}. Distance: {DISTANCES[run.settings['distance']]}."
    paragraphs = [f"{headline(findings)} {method}"]
    colourings = {f"Types in {period_title(last)}": pasture_maps.by_type(findings.clusters(last), names)}
    if first != last:
        paragraphs.append(findings.change_sentence(first, last))
        colourings[f"Change since {period_title(first)}"] = pasture_maps.by_change(
            findings.changes(first, last), findings.clusters(last), names, unchanged="#e8e8e8"
        )
    if project.runs.is_stale(run):
        paragraphs.append("The project's data or settings have changed since these types were found.")
    types = pd.DataFrame({"Type": names, "Description": findings.descriptions})
    totals = findings.totals().map("{:,.0f}".format).rename(columns=period_title)
    tables = {f"Types, and their {findings.measure} in each period": types.join(totals)}
    if not (scores := agreement_table(findings)).empty:
        tables[f"Agreement with {run.summary['reference']}"] = scores
    return Section(
        "Pasture types",
        paragraphs + caveats(findings, project.simulated),
        tables,
        _maps(findings, colourings),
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
