"""What the paper's network sees of a project, and its votes on every field, block by block."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from grazing_core.detection.method.coverage import coverage
from grazing_core.detection.method.ensemble.architecture import MEMBERS
from grazing_core.detection.method.ensemble.model import EnsembleModel
from grazing_core.detection.method.ensemble.training import Fitted
from grazing_core.detection.method.ensemble.voting import step_probabilities, vote
from grazing_core.detection.method.observations import Observations
from grazing_core.detection.workflow.models.protocol import Subject
from grazing_core.errors import InputError
from grazing_core.execution import map_tasks
from grazing_core.imagery.bands import OPTICAL
from grazing_core.imagery.chip_reading import ChipSource, FieldChips, chip_blocks, series_blocks
from grazing_core.imagery.chips import CHIP_SIZE, Sample
from grazing_core.project.folder import Project
from grazing_core.project.series import read_series, series_only_fields, series_run
from grazing_core.seasons import Season
from grazing_core.torch_threads import one_thread

# A band that is often missing would cost every date on which it is.
COMMON_BAND = 0.9


@dataclass(frozen=True)
class _Task:
    """A block of fields in a season, of which the share `elapsed` is looked at."""

    block: ChipSource
    year: int
    season: Season
    elapsed: float

    def read(self) -> tuple[list[FieldChips], dict[str, str]]:
        """With any long gap, by field. A chip needs the whole field clear, so it has more than a series."""
        fields = self.block.read()
        usable = [field for field in fields if not field.problem]
        if not usable:
            return fields, {}
        ids = np.repeat(np.arange(len(usable)), [len(field.dates) for field in usable])
        rows = pd.DataFrame({"field_id": ids, "date": np.concatenate([field.dates for field in usable])})
        seen = coverage(Observations.from_rows(rows, self.season), np.full(len(usable), self.elapsed))
        refused = [field for field in fields if field.problem]
        checked = [replace(field, problem=problem) for field, problem in zip(usable, seen["problem"])]
        return refused + checked, {field.field_id: gap for field, gap in zip(usable, seen["gap"])}


@dataclass(frozen=True)
class EnsembleInputs:
    """Chips cut from the imagery, or, with a `chip_size` of 1, the fields' series."""

    project: Project
    bands: tuple[str, ...]
    chip_size: int

    @classmethod
    def for_labels(cls, project: Project, rows: pd.DataFrame, source: str | None) -> Self:
        """By default chips, where most of the labelled fields have them."""
        run = series_run(project)
        has_chips = rows["field_id"].isin(run.table("coverage")["field_id"])
        has_chips &= ~rows["field_id"].isin(series_only_fields(run))
        if source == "chips" and not has_chips.any():
            raise InputError(
                "No labelled field has imagery to cut chips from. Add some with `grazing import`, or run "
                "`grazing fetch` with --keep imagery, or train on the series with `--source series`."
            )
        chips = source == "chips" or (source is None and has_chips.mean() >= 0.5)
        series = read_series(run, rows.loc[has_chips | (not chips), "field_id"].unique().tolist())
        in_labelled_season = np.isin(project.season.year_of(series["date"]), rows["year"])
        present = series[series["clear"] & in_labelled_season].notna().mean()
        common = present.index[present >= COMMON_BAND]
        bands = [band for band in OPTICAL if band in common] or [band for band in common if band == "NDVI"]
        if not bands:
            raise InputError(
                "The labelled fields have no optical band on their clear dates in the labelled seasons. "
                "Add imagery or series for those years with `grazing fetch` or `grazing import`."
            )
        return cls(project, tuple(bands), CHIP_SIZE if chips else 1)

    def tasks(
        self,
        year: int,
        field_ids: Sequence[str] | None = None,
        as_of: pd.Timestamp | None = None,
        surroundings: bool = False,
    ) -> list[_Task]:
        season = self.project.season
        blocks: Iterable[ChipSource]
        start, last = season.bounds(year)
        end = min(last, as_of or last)
        if self.chip_size == 1:
            blocks = series_blocks(read_series(series_run(self.project), field_ids, start, end), self.bands)
        else:
            fields = self.project.fields(year)
            fields = fields if field_ids is None else fields[fields["field_id"].isin(field_ids)]
            blocks = chip_blocks(self.project.imagery(), fields, self.bands, start, end, surroundings)
        elapsed = (end - start).days / max((last - start).days, 1)
        return [_Task(block, year, season, elapsed) for block in blocks]

    def samples(self, rows: pd.DataFrame, surroundings: bool = False) -> dict[tuple[str, int], Sample]:
        """The chips of each usable field-season."""
        tasks = [
            task
            for year, ids in rows.groupby("year")["field_id"]
            for task in self.tasks(year, ids.tolist(), surroundings=surroundings)
        ]
        return {
            (field.field_id, task.year): field.sample
            for task, (fields, _) in zip(tasks, map_tasks(_Task.read, tasks, "Reading the labelled fields"))
            for field in fields
            if not field.problem
        }


def chip_votes(model: EnsembleModel, fitted: Fitted, subject: Subject) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each field-season's `vote` and probabilities, or its `problem`; and the members' votes.

    A field without any data in a season has no row.
    """
    project, architecture = subject.project, fitted.network.architecture
    source = EnsembleInputs(project, model.bands, architecture.chip_size)
    members = np.arange(MEMBERS) + 1
    parts = [_members_frame([], {}, np.empty((0, len(members)))).assign(year=0)]
    for year in subject.years:
        tasks = source.tasks(year, subject.field_ids(year), subject.as_of)
        stage = f"Running the CNN-LSTM on {project.season.name(year)}"
        parts += [part.assign(year=year) for part in map_tasks(partial(_vote, fitted), tasks, stage)]
    found = pd.concat(parts, ignore_index=True)
    voted = found[found["problem"] == ""]
    chances = model.chances(pd.Series(vote(voted[members].to_numpy()), voted.index))
    votes = voted.melt(["field_id", "year"], members, "member", "p_grazed").astype({"member": "int8"})
    return found[["field_id", "year", "problem", "gap"]].join(chances), votes


def _vote(fitted: Fitted, task: _Task) -> pd.DataFrame:
    fields, gaps = task.read()
    usable = np.array([not field.problem for field in fields], bool)
    votes = np.full((len(fields), MEMBERS), np.nan)
    with one_thread():
        votes[usable] = vote(step_probabilities(fitted, [one.sample for one in fields if not one.problem]))
    return _members_frame(fields, gaps, votes)


def _members_frame(fields: Sequence[FieldChips], gaps: dict[str, str], votes: np.ndarray) -> pd.DataFrame:
    """`field_id`, `problem`, `gap`, and a column for each member, numbered from 1."""
    return pd.DataFrame(votes, columns=range(1, votes.shape[1] + 1)).assign(
        field_id=pd.Series([field.field_id for field in fields], dtype="str"),
        problem=pd.Series([field.problem for field in fields], dtype="str"),
        gap=pd.Series([gaps.get(field.field_id, "") for field in fields], dtype="str"),
    )
