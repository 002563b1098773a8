"""The "pasture_comparison" run: the paper's tables, on the project's own units."""

from functools import partial
from typing import Any

import pandas as pd

from grazing_core.execution import map_tasks
from grazing_core.pastures.clustering import Method
from grazing_core.pastures.comparison import PAPER_DISTANCES, PAPER_METHODS, score
from grazing_core.pastures.distances import measure
from grazing_core.project.folder import Project
from grazing_core.project.runs import Run
from grazing_core.workflows.pastures.distances import period_signals, read_distances
from grazing_core.workflows.pastures.settings import Settings, reusable
from grazing_core.workflows.pastures.types import pure_classes


def comparison_run(project: Project, types: Run) -> Run:
    """Scores on the units of a "pastures" run. Where that uses the blend, the consensus joins in."""
    lineage, settings = project.runs.lineage(types), Settings.of(types)
    measured = lineage["pasture_distances"]
    inputs, own = {"pasture_distances": measured.id}, settings.stored(["linkage"])
    if run := reusable(project, "pasture_comparison", inputs, own):
        return run
    distances = dict.fromkeys([*PAPER_DISTANCES, settings.distance])
    tasks = [(period, distance) for period in measured.summary["periods"] for distance in distances]
    work = partial(_score_period, lineage["pasture_units"], measured, settings)
    rows = [row for scored in map_tasks(work, tasks, "Comparing the methods") for row in scored]
    with project.runs.create("pasture_comparison", inputs, own) as draft:
        draft.write_table("comparison", pd.DataFrame(rows).dropna(axis=1, how="all"))
    return draft.run


def _score_period(
    units: Run, measured: Run, settings: Settings, task: tuple[str, str]
) -> list[dict[str, Any]]:
    (period, distance), classes = task, measured.table("classes")
    signals = period_signals(units, period, classes, settings) if distance != settings.distance else None
    distances = (
        measure(signals, distance, settings.warp_days, settings.seed)
        if signals
        else read_distances(measured, period)
    )
    return [
        {"period": period, "distance": distance, **row}
        for name in (PAPER_METHODS if distance in PAPER_DISTANCES else ["consensus"])
        for row in score(distances, Method(name, settings.linkage, settings.seed), pure_classes(classes))
    ]
