"""The CNN-LSTM as a verdict model. PyTorch loads only once one is fitted or opened."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import pandas as pd

from grazing_core.detection.method.coverage import well_observed
from grazing_core.detection.method.familiarity import Familiarity
from grazing_core.detection.method.season_files import load_starter
from grazing_core.detection.workflow.models import season
from grazing_core.detection.workflow.models.protocol import (
    Assessment,
    Learning,
    Lesson,
    Subject,
    VerdictModel,
)
from grazing_core.detection.workflow.reading import assess
from grazing_core.ids import KEY
from grazing_core.labels import MOWING
from grazing_core.model_file import Origin
from grazing_core.project.folder import Project
from grazing_core.project.series import load_series

if TYPE_CHECKING:
    from grazing_core.detection.method.ensemble.course import FittedCourse
    from grazing_core.detection.method.ensemble.model import EnsembleModel
    from grazing_core.detection.method.ensemble.training import Fitted

_UNSEEN = "Off the imagery: the CNN-LSTM has no data here of the kind that it was trained on."
_STARTERS_SITES = (
    "The CNN-LSTM takes its cuts from the starter, which learned from some of these sites. It was scored "
    "there without them."
)


@dataclass(frozen=True)
class CnnLstm(VerdictModel):
    """The ensemble dates no events, so the starter finds the cuts, and the chance of no activity is
    (1 - the ensemble's vote) x (1 - the confidence of the surest cut)."""

    title = "CNN-LSTM"

    ensemble: EnsembleModel
    heeds_cuts: bool = True

    @classmethod
    def fit(cls, lesson: Lesson) -> Self:
        from grazing_core.detection.method.ensemble.model import EnsembleModel
        from grazing_core.detection.workflow.models.courses import CourseTrainer
        from grazing_core.detection.workflow.models.ensemble_training import Trainer, choose_inputs

        project = lesson.project
        fitted: Fitted | FittedCourse
        if lesson.options.recipe == "paper" or lesson.once(choose_inputs)[0].chip_size > 1:
            trainer = lesson.once(Trainer.prepare)
            fitted, bands = (
                trainer.fit(lesson.rows, lesson.report, alone=lesson.held_out.empty),
                trainer.bands,
            )
        else:
            on_series = lesson.once(CourseTrainer.prepare)
            fitted, bands = on_series.fit(lesson), on_series.bands
        familiarity = _familiarity(project, lesson.once(season.labelled_series), lesson.rows)
        if not (heeds_cuts := season.may_use_starter(lesson)):
            lesson.notes.append(_STARTERS_SITES)
        return cls(EnsembleModel(fitted, bands, project.season, familiarity), heeds_cuts)

    def predict(self, subject: Subject) -> Assessment:
        voted, members = ensemble_votes(self.ensemble, subject)
        familiarity = self.ensemble.familiarity or _familiarity_of_labels(subject)
        markers = replace(load_starter().model, familiarity=familiarity, season=subject.project.season)
        found = assess(markers, subject)
        if not self.heeds_cuts:
            found = replace(found, seasons=found.seasons.assign(cuts=0), events=found.events[:0])
        cuts = found.events[found.events["event"] == MOWING].groupby(KEY)["confidence"].max()
        uncut = 1 - voted.join(cuts, on=KEY)["confidence"].fillna(0)
        return found.rescored(
            voted.assign(p_no_activity=voted["p_no_activity"] * uncut), _UNSEEN, votes=members
        )

    def save(self, path: Path, origin: Origin) -> None:
        self.ensemble.save(path, origin)

    @classmethod
    def load(cls, path: Path) -> Self:
        from grazing_core.detection.method.ensemble.model import EnsembleModel

        return cls(EnsembleModel.load(path))

    def learning(self) -> Learning:
        seen = "image chips" if self.ensemble.needs_imagery else "series"
        curve = pd.DataFrame(map(asdict, self.ensemble.fitted.curve))
        return Learning(curve, f"{seen} of {', '.join(self.ensemble.bands)}")


def ensemble_votes(model: EnsembleModel, subject: Subject) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each field-season's `vote` and probabilities, or its `problem`; and the members' votes."""
    from grazing_core.detection.method.ensemble.course import FittedCourse
    from grazing_core.detection.workflow.models.chips import chip_votes
    from grazing_core.detection.workflow.models.courses import course_votes

    project = subject.project
    if model.needs_imagery:
        project.imagery().require_pixels("A CNN-LSTM that was trained on chips")
    model.check(project.imagery().bands() if model.needs_imagery else subject.bands, project.season)
    if isinstance(model.fitted, FittedCourse):
        return course_votes(model.fitted, model.bands, subject)
    return chip_votes(model, model.fitted, subject)


def _familiarity(project: Project, series: pd.DataFrame, fields: pd.DataFrame) -> Familiarity:
    own = series[series["field_id"].isin(fields["field_id"].unique())]
    return Familiarity.fit(well_observed(own, fields, project.season))


def _familiarity_of_labels(subject: Subject) -> Familiarity:
    """Release 0.1.0 did not store the range that an ensemble was trained on."""
    from grazing_core.detection.workflow.train.labels import labelled_ids

    project = subject.project
    fields = project.fields()
    labelled = fields[fields["field_id"].isin(labelled_ids(project))]
    if labelled.empty:
        return load_starter().model.familiarity
    return _familiarity(project, load_series(project, labelled["field_id"].tolist()), labelled)
