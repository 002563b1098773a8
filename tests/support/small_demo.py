"""The small demo, which is dear to build. Its tests carry `ONE_WORKER`, so that a test run builds it once."""

from dataclasses import dataclass
from functools import cache

import pandas as pd
import pytest
from support import faults

from grazing_core import create_demo, progress, table
from grazing_core.demo.workflow.build import demo_built
from grazing_core.project.folder import Project

ONE_WORKER = pytest.mark.xdist_group("browser")


@dataclass(frozen=True)
class Build:
    """With what was seen on the way: each fault's outcome and `demo_built` after it, the progress of the
    first stage with the seasons that had verdicts at the time, and that stage's state and verdicts."""

    project: Project
    interruptions: list[tuple[faults.Outcome, str | None]]
    shares: list[float]
    seasons_judged: list[list[int]]
    first_built: str | None
    first_verdicts: pd.DataFrame


def small_demo(tmp_path_factory):
    return _build(tmp_path_factory.getbasetemp() / "small demo")


@cache
def _build(folder):
    """It is interrupted in every way."""
    folder.mkdir()
    path, shares, judged = folder / "sample", [], []
    interruptions = [
        (faults.grazing(folder, "demo sample --small --stage first", fault, moment), demo_built(path))
        for fault, moment in ((faults.fill_disk, 14), (faults.kill, 60), (faults.kill_while_writing, 150))
    ]

    def note(stage, share):
        shares.append(share)
        if run := Project.open(path).runs.current("verdicts"):
            judged.append(run.summary["years"])

    with progress.listening(note):
        create_demo(path, "first", small=True)
    first = demo_built(path), table(path, "verdicts")
    create_demo(path, small=True)
    return Build(Project.open(path), interruptions, shares, judged, *first)
