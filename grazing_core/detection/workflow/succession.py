"""What new verdicts take over from earlier ones: closed seasons whole, and the rest to compare with."""

from contextlib import suppress

from grazing_core.detection.workflow.batches import Batch, stored_batches
from grazing_core.detection.workflow.reading import MARKERS, SIGHTED
from grazing_core.detection.workflow.shares import SHARES
from grazing_core.project.folder import Project
from grazing_core.project.run import Draft, Run
from grazing_core.storage import DamageError

VERDICTS_BEFORE, EVENTS_BEFORE = "verdicts_before", "events_before"
REPLACED = {"verdicts": VERDICTS_BEFORE, "events": EVENTS_BEFORE}
_NOT_RESULTS = (MARKERS, SIGHTED, SHARES, VERDICTS_BEFORE, EVENTS_BEFORE)


def keep_closed_season(draft: Draft, project: Project, year: int) -> list[Batch]:
    """Take over the season's tables as they were at its closing. Returns their batches."""
    if not (run := project.in_season(year).runs.current("verdicts")):
        return []
    for table in {file.partition(".")[0] for file in run.files}.difference(_NOT_RESULTS):
        for part in run.parts(f"{table}.{year}"):
            draft.reuse(run, part)
    return stored_batches(run, "verdicts", year)


def keep_to_compare_with(draft: Draft, run: Run | None, names: dict[str, str]) -> None:
    """Take over tables of the run that is being replaced, under these new names. A damaged one has none."""
    with suppress(DamageError):
        if run and all(map(run.has, names)):
            run.verify()
            for name, new_name in names.items():
                for part in run.parts(name) or [name]:
                    draft.reuse(run, part, new_name + part.removeprefix(name))
