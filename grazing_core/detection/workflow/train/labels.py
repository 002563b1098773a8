"""The labelled field-seasons that training uses, and their spatial folds."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import geopandas as gpd
import pandas as pd

from grazing_core import labels
from grazing_core.detection.workflow.rows import unmeasurable
from grazing_core.detection.workflow.train.options import FEWEST_LABELS, FEWEST_PER_CLASS
from grazing_core.errors import InputError
from grazing_core.evaluation.folds import Split, spatial_folds, spatial_groups, spatial_splits
from grazing_core.ids import KEY
from grazing_core.inspection.workflow.outcomes import training_labels
from grazing_core.labels import Find
from grazing_core.project.folder import Project
from grazing_core.project.series import season_years, series_run

# The paper's distance between training and validation fields.
BUFFER_METRES = 850


@dataclass(frozen=True)
class Labels:
    """A project's labels and visit outcomes, with each field's place, and the versions behind them."""

    rows: gpd.GeoDataFrame
    inputs: dict[str, str | None]
    notes: list[str]

    @classmethod
    def read(cls, project: Project, find: Find, folds: int) -> Self:
        inputs = project.versions("labels", "events", "outcomes", "starter")
        labelled = training_labels(project)
        if labelled.empty:
            raise InputError(
                "The project has no labels to learn from. Add some with `grazing label`, or enter the "
                "outcomes of visits. Until then, `grazing detect` uses the starter model."
            )
        check_finds(labelled, find)
        rows = located(project, labelled, folds)
        seasons = season_years(project)
        rows = rows[rows["year"].isin(seasons)]
        if rows.empty:
            raise InputError(
                f"The labels are for {_listed(labelled['year'])}, but the project has data for "
                f"{_listed(seasons) or 'no season'}. Add them with `grazing fetch` or `grazing import`."
            )
        rows = rows[~rows["field_id"].isin(pd.concat(unmeasurable(series_run(project)).values()))]
        lost = len(labelled) - len(rows)
        why = "their fields are too small, off the imagery or unknown, or their seasons have no data"
        notes = [f"{lost:,} labels were not used: {why}."] if lost else []
        check_finds(rows, find)
        return cls(rows.reset_index(drop=True), inputs | project.versions("season"), notes)


def labelled_ids(project: Project) -> pd.Series:
    return training_labels(project)["field_id"]


def still_labelled(project: Project, rows: pd.DataFrame) -> pd.Series:
    """Which of these labels the project still holds, unchanged."""
    columns = [*KEY, "label"]
    held = pd.MultiIndex.from_frame(training_labels(project)[columns])
    return pd.Series(pd.MultiIndex.from_frame(rows[columns]).isin(held), rows.index)


def in_paper_metrics(rows: pd.DataFrame, find: Find) -> pd.Series:
    """Grazed fields and finds. Like the paper, the default leaves out fields that were only mown."""
    return labels.is_grazed(rows["label"]) | find.among(rows["label"])


def _listed(years: Iterable[int]) -> str:
    return ", ".join(map(str, sorted(set(years))))


@dataclass(frozen=True)
class Folds:
    """`rows` are numbered from 0, each with its `fold`. Training keeps `buffer_m` away from a fold."""

    rows: gpd.GeoDataFrame
    splits: list[Split]
    buffer_m: float

    @classmethod
    def make(cls, rows: gpd.GeoDataFrame, find: Find, count: int, seed: int) -> Self:
        check_finds(rows, find)
        fold = spatial_folds(rows.geometry, count, rows["group"], strata=rows["label"], seed=seed)
        rows = rows.assign(fold=fold).reset_index(drop=True)
        # Where all fields lie close together, the paper's distance would leave little to learn from.
        for buffer_m in (BUFFER_METRES, BUFFER_METRES / 2, BUFFER_METRES / 4):
            folds = cls(rows, spatial_splits(rows.geometry, fold, buffer_m), buffer_m)
            if folds._leaves_enough(find):
                return folds
        return cls(rows, spatial_splits(rows.geometry, fold), 0)

    def notes(self, labels: Labels) -> list[str]:
        notes = []
        if len(self.rows) < len(labels.rows):
            notes.append(f"Validation used a random {len(self.rows):,} of the {len(labels.rows):,} labels.")
        return notes + self.buffer_notes()

    def buffer_notes(self) -> list[str]:
        if self.buffer_m == BUFFER_METRES:
            return []
        gap = f"lie only {self.buffer_m:.0f} m from" if self.buffer_m else "may border on"
        note = (
            f"The labelled fields are close together, so training fields {gap} held-out ones, where the "
            f"paper keeps {BUFFER_METRES} m. Scores further away may be lower."
        )
        return [note]

    def _leaves_enough(self, find: Find) -> bool:
        """Whether the buffer keeps half of each class in every split."""
        finds = find.among(self.rows["label"])
        return all(
            2 * (finds[split.train] == kind).sum() >= (finds.drop(split.test) == kind).sum()
            for split in self.splits
            for kind in (True, False)
        )


def located(project: Project, labelled: pd.DataFrame, folds: int) -> gpd.GeoDataFrame:
    """The labels with each field's place, any `region`, and the `group` that folds keep whole."""
    fields = project.fields()
    columns = [name for name in ("field_id", "area_ha", "site", "region", "geometry") if name in fields]
    rows = gpd.GeoDataFrame(labelled.merge(fields[columns], on="field_id"), crs=fields.crs)
    if rows.empty:
        raise InputError(
            "Spatial validation needs to know where the labelled fields are, but none is among the "
            "project's fields. Add their boundaries or points with `grazing init PROJECT --fields FILE`."
        )
    groups = pd.Series(spatial_groups(rows.geometry, folds), rows.index)
    if "site" in rows and rows["site"].nunique() > 1:
        groups = (-1 - groups).where(rows["site"].isna(), pd.factorize(rows["site"])[0])
    return rows.assign(group=groups)


def check_finds(rows: pd.DataFrame, find: Find) -> None:
    check_classes(rows, find.among(rows["label"]), find, find.opposite)


def check_classes(rows: pd.DataFrame, first: pd.Series, first_name: str, second_name: str) -> None:
    """Refuse labels from which the difference between two classes can be neither learned nor checked."""
    counts = {first_name: int(first.sum()), second_name: int((~first).sum())}
    if len(rows) < FEWEST_LABELS or min(counts.values()) < FEWEST_PER_CLASS:
        cause = (
            "The labels hold one class only" if len(rows) and not min(counts.values()) else "Too few labels"
        )
        found = " and ".join(f"{count} '{name}'" for name, count in counts.items())
        raise InputError(
            f"{cause}: the usable field-seasons are {found}. Training needs {FEWEST_LABELS} in all and "
            f"{FEWEST_PER_CLASS} of each. Add labels with `grazing label`, or enter the outcomes of visits."
        )
    for name, members in zip(counts, (first, ~first)):
        if any(rows.loc[members, place].nunique() < 2 for place in ("group", "fold") if place in rows):
            raise InputError(
                f"All {counts[name]} '{name}' labels lie at one site or in one fold, so a model cannot be "
                "checked on a site that it has not seen. Add such labels at least a kilometre away."
            )


def at_most(rows: gpd.GeoDataFrame, count: int, seed: int) -> gpd.GeoDataFrame:
    return within_budget(rows, pd.Series(1, rows.index), count, seed)


def within_budget(rows: gpd.GeoDataFrame, costs: pd.Series, budget: float, seed: int) -> gpd.GeoDataFrame:
    """A random part that costs no more than `budget`. Rare labels go in first, and the weights undo that."""
    turn = rows["label"].sample(frac=1, random_state=seed).pipe(lambda label: label.groupby(label).cumcount())
    in_turn = turn.sort_values(kind="stable").index
    chosen = rows.loc[in_turn[costs[in_turn].cumsum() <= budget].sort_values()]
    rate = chosen["label"].value_counts() / rows["label"].value_counts()
    return chosen.assign(weight=chosen["weight"] / chosen["label"].map(rate) * len(chosen) / len(rows))
