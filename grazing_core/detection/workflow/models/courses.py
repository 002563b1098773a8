"""The default CNN-LSTM for series on a project: fitting it to labels, and its votes on every field."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from grazing_core.detection.method.coverage import well_observed
from grazing_core.detection.method.ensemble.architecture import MEMBERS
from grazing_core.detection.method.ensemble.course import FittedCourse, fit_course
from grazing_core.detection.method.ensemble.voting import vote
from grazing_core.detection.method.observations import BAND_SETS, Observations, clear_rows
from grazing_core.detection.workflow.models.chips import COMMON_BAND
from grazing_core.detection.workflow.models.protocol import Lesson, Subject
from grazing_core.detection.workflow.models.season import labelled_series
from grazing_core.detection.workflow.train.labels import check_finds
from grazing_core.errors import InputError
from grazing_core.execution import map_tasks
from grazing_core.ids import KEY
from grazing_core.imagery.chip_reading import SeriesBlock, series_blocks
from grazing_core.labels import Find
from grazing_core.project.series import read_series
from grazing_core.seasons import Season
from grazing_core.torch_threads import one_thread

# The bands that a model's card lists, and their set.
_SET_OF = {bands or ("NDVI",): name for name, bands in BAND_SETS.items()}


@dataclass(frozen=True)
class CourseTrainer:
    """`seen` holds the labelled field-seasons that have `bands`, the richest set that nearly all have."""

    seen: Observations
    bands: tuple[str, ...]

    @classmethod
    def prepare(cls, lesson: Lesson) -> Self:
        rows = lesson.labelled
        seen = well_observed(lesson.once(labelled_series), rows, lesson.project.season)
        seen = seen.only(_is_among(seen, rows))
        for bands, name in _SET_OF.items():
            for _, part in seen.by_bands([name]):
                if len(part) >= COMMON_BAND * len(seen):
                    check_finds(rows.merge(part.keys[KEY]), lesson.options.find)
                    return cls(part, bands)
        raise InputError(
            "No labelled field-season has enough clear dates of NDVI (or B04 and B08). Add imagery or "
            "series for those years with `grazing fetch` or `grazing import`."
        )

    def fit(self, lesson: Lesson) -> FittedCourse:
        seen, options = self.seen.only(_is_among(self.seen, lesson.rows)), lesson.options
        rows = seen.keys[KEY].merge(lesson.rows, "left")
        if options.find.among(rows["label"]).nunique() < 2:
            raise InputError(
                "The usable labels of one class all lie in or beside one fold, so the CNN-LSTM cannot be "
                "checked there. Add such labels at other sites."
            )
        bands = BAND_SETS[_SET_OF[self.bands]]
        with one_thread():
            return fit_course(seen, bands, rows, options.find, options.epochs, options.seed, lesson.report)


def _is_among(seen: Observations, rows: pd.DataFrame) -> np.ndarray:
    return np.asarray(pd.MultiIndex.from_frame(seen.keys[KEY]).isin(pd.MultiIndex.from_frame(rows[KEY])))


def course_votes(
    fitted: FittedCourse, bands: tuple[str, ...], subject: Subject
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The probabilities of each field-season that has the bands; and the members' votes against a find."""
    season, members = subject.project.season, np.arange(1, MEMBERS + 1, dtype="int8")
    keys, chances = [pd.DataFrame({"field_id": "", "year": 0}, [])], [np.empty((2, 0, MEMBERS))]
    for year in subject.years:
        start, last = season.bounds(year)
        series = read_series(subject.series, subject.field_ids(year), start, min(last, subject.as_of or last))
        task, stage = partial(_chances, fitted, season), f"Running the CNN-LSTM on {season.name(year)}"
        for part in filter(None, map_tasks(task, list(series_blocks(series, bands)), stage)):
            keys.append(part[0])
            chances.append(part[1])
    rows, (grazed, in_use) = pd.concat(keys, ignore_index=True), np.concatenate(chances, axis=1)
    name, voted = ("p_grazed", grazed) if fitted.find == Find.NOT_GRAZED else ("p_in_use", in_use)
    votes = rows.loc[rows.index.repeat(MEMBERS)].assign(
        member=np.tile(members, len(rows)), **{name: voted.ravel()}
    )
    return rows.assign(vote=vote(voted), p_grazed=vote(grazed), p_no_activity=1 - vote(in_use)), votes


def _chances(
    fitted: FittedCourse, season: Season, block: SeriesBlock
) -> tuple[pd.DataFrame, np.ndarray] | None:
    name = _SET_OF[block.bands]
    for _, seen in Observations.from_rows(clear_rows(block.series), season).without_snow().by_bands([name]):
        with one_thread():
            chances = fitted.chances(seen, BAND_SETS[name])
        return seen.keys[KEY], np.stack([chances["grazed"], chances["in_use"]])
    return None
