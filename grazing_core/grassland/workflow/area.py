"""Hectares of grass with an interval: draw a reference sample, then take its labels back."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd

from grazing_core import jsontext
from grazing_core.errors import InputError
from grazing_core.grassland.method import rasters
from grazing_core.grassland.method.area import allocate, estimate_area, is_one_part
from grazing_core.grassland.method.records import AreaSummary, ClassArea, Ground, SampleDesign, SampleSummary
from grazing_core.grassland.views.text import area_notes, area_sentence
from grazing_core.grassland.workflow.mapping import fresh_map
from grazing_core.grassland.workflow.results import GrassMap, latest_estimate
from grazing_core.project.folder import Project, ProjectLike
from grazing_core.result import Result
from grazing_core.sources.notices import Log, reading
from grazing_core.sources.vectors.samples import read_reference
from grazing_core.wording import counted, listed

CLASSES = ("other", "grass")
FEWEST_POINTS, MOST_POINTS = 10, 100_000
MOST_SHARED_WITH_TRAINING = 0.5
SAME_POINT = 1e-6  # degrees


def estimate_grass_area(
    project: ProjectLike,
    labels: Path | str | None = None,
    *,
    points: int = 300,
    label_column: str | None = None,
    grass: Sequence[object] | str = (),
    own_sample: bool = False,
    crs: str | None = None,
    seed: int = 0,
) -> Result:
    """Without `labels`, draw a stratified sample of `points`. With them, estimate the area.

    `own_sample` says that the file holds points that were drawn at random elsewhere.
    """
    project = Project.open(project)
    if labels is None:
        return _draw(project, points, seed)
    log = Log()
    grass = [grass] if isinstance(grass, str) else grass
    answers = read_reference(
        labels, label_column=label_column, grass=grass, located=own_sample, crs=crs, log=log
    )
    with reading(labels):
        sample, design = _looked_up(project, answers, log) if own_sample else _matched(project, answers)
    return _estimate(project, sample, design, log)


def reference_sheet(project: Project) -> gpd.GeoDataFrame:
    """The points to label. It leaves out what the map says, which would sway whoever labels them."""
    if not (run := project.runs.current("grass_sample")):
        raise InputError(
            "No reference sample has been drawn yet. Draw one with `grazing grass-area PROJECT`."
        )
    sheet = run.table("points", ["point_id", "geometry"])
    sheet.insert(1, "cover", pd.Categorical([None] * len(sheet), ["grass", "other", "unsure"]))
    return sheet


def _map(project: Project) -> GrassMap:
    mapped = fresh_map(project)
    if not mapped.summary.has_raster:
        raise InputError("An area estimate needs a map, and this project has only series. Import imagery.")
    return mapped


def _strata(mapped: GrassMap) -> pd.DataFrame:
    levels = mapped.run.table("levels")
    return levels.groupby(levels["p_grass"] >= mapped.settings.threshold)[["pixels", "hectares"]].sum()


def _design(mapped: GrassMap, seed: int = 0) -> SampleDesign:
    hectares = _strata(mapped)["hectares"]
    return SampleDesign(Ground(mapped.summary.period, hectares.sum()), mapped.run.id, hectares.tolist(), seed)


def _draw(project: Project, size: int, seed: int) -> Result:
    if not FEWEST_POINTS <= size <= MOST_POINTS or seed < 0:
        raise InputError(f"Draw {FEWEST_POINTS} to {MOST_POINTS:,} points, with a seed of 0 or more.")
    mapped = _map(project)
    design = _design(mapped, seed)
    sample = rasters.draw_points(mapped.raster, allocate(_strata(mapped)["pixels"].to_numpy(), size), seed)
    # The ids name their draw, so that a sheet cannot be matched to the points of another.
    content = f"{design.ground}{design.strata_ha}{sample.to_json()}".encode()
    prefix = f"P{hashlib.sha256(content).hexdigest()[:5].upper()}"
    sample.insert(0, "point_id", [f"{prefix}-{number:03d}" for number in range(1, len(sample) + 1)])
    # Kept, since labelling may take weeks and outlive the map.
    with project.runs.create("grass_sample", settings=design, keep=True) as draft:
        draft.write_table("points", sample)
        draft.summary = SampleSummary(len(sample), int(sample["mapped_as_grass"].sum()), prefix)
    return Result(
        f"Drew {len(sample):,} reference points. Export them (as grass-sample), fill in each point's "
        "cover as grass or other without looking at the map, and bring the file back for the estimate.",
        jsontext.plain(draft.summary),
    )


def _matched(project: Project, answers: pd.DataFrame) -> tuple[gpd.GeoDataFrame, SampleDesign]:
    answers = answers.dropna().drop_duplicates()
    draws = {run.summary_as(SampleSummary).prefix: run for run in project.runs.kept("grass_sample")}
    run = next(
        (draws[prefix] for prefix in answers["point_id"].str.split("-").str[0] if prefix in draws), None
    )
    if run is None:
        raise InputError(
            "Its point ids are not those of a sample drawn in this project. Use the exported "
            "grass-sample sheet, or choose --own-sample for points that you drew at random yourself."
        )
    points = run.table("points")
    if len(strangers := answers.loc[~answers["point_id"].isin(points["point_id"]), "point_id"]):
        raise InputError(
            f"The points {listed(strangers)} are not part of this sample. Correct or remove them."
        )
    if len(disputed := answers.loc[answers["point_id"].duplicated(), "point_id"]):
        raise InputError(
            f"The points {listed(disputed)} are labelled both grass and other. Keep one row each."
        )
    return points.merge(answers, on="point_id", how="left"), run.settings_as(SampleDesign)


def _looked_up(
    project: Project, answers: gpd.GeoDataFrame, log: Log
) -> tuple[gpd.GeoDataFrame, SampleDesign]:
    if (answers.geom_type != "Point").any():
        raise InputError("A reference sample is made of points, drawn at random. This file has other shapes.")
    mapped = _map(project)
    if mapped.training:
        known = mapped.training.run.table("samples").sindex.nearest(answers.geometry, False, SAME_POINT)
        if known.shape[1] > MOST_SHARED_WITH_TRAINING * len(answers):
            raise InputError("These are the training samples, which the map fits too well. Draw new points.")
    answers = _one_row_each(answers, log)
    p_grass = rasters.probability_at(mapped.raster, answers.geometry)
    if np.isnan(p_grass).all():
        raise InputError("None of its points lies on the map. Check their coordinates, and their --crs.")
    if np.isnan(p_grass).any():
        log.note(f"Left out {counted(int(np.isnan(p_grass).sum()), 'point')} off the map.")
    log.note("The estimate holds only if the points were drawn at random, overall or within each map class.")
    sample = answers.assign(mapped_as_grass=p_grass >= mapped.settings.threshold)
    return sample[np.isfinite(p_grass)], _design(mapped)


def _one_row_each(answers: gpd.GeoDataFrame, log: Log) -> gpd.GeoDataFrame:
    """A repeated point is no more evidence, and would narrow the interval."""
    places = answers.geometry.to_wkb()
    labels = answers["grass"].groupby(places)
    if len(disputed := answers.index[labels.transform("nunique") > 1]):
        raise InputError(
            f"The rows {listed(disputed)} label the same place both grass and other. Keep one row for each."
        )
    if repeats := int(places.duplicated().sum()):
        log.note(f"Left out {counted(repeats, 'row')} with the place of an earlier one.")
    return answers.assign(grass=labels.transform("first"))[~places.duplicated()]


def _check_unlabelled(sample: gpd.GeoDataFrame, log: Log) -> None:
    """The estimator takes the labelled points for a random part of each stratum."""
    is_labelled = sample["grass"].notna()
    if is_labelled.all():
        return
    missing = f"{(~is_labelled).sum():,} of the {len(sample):,} points have no label."
    if len(given := sample["grass"].dropna().unique()) == 1:
        # Whoever labels cannot see the map, so blanks that follow its classes follow the cover.
        is_alike = sample["mapped_as_grass"] == given[0]
        if is_labelled[~is_alike].mean() < is_labelled[is_alike].mean() / 2:
            written, unwritten = CLASSES[::-1] if given[0] else CLASSES
            raise InputError(
                f"{missing} All the rest say {written}, so the blanks seem to mean {unwritten}. Write that "
                "in, since a blank counts as a point that nobody has seen."
            )
    if is_one_part(is_labelled.to_numpy(), sample.get_coordinates().to_numpy()):
        log.note(
            f"{missing} The rest lie mostly in one part of the land, so the estimate may be far off, by more "
            "than its interval. Label the others too, or go down the sheet in the order of its point ids."
        )
    else:
        log.note(f"{missing} The estimate assumes that they are like the others in their map class.")


def _estimate(project: Project, sample: gpd.GeoDataFrame, design: SampleDesign, log: Log) -> Result:
    labelled = sample[sample["grass"].notna()]
    cells = 2 * labelled["mapped_as_grass"].to_numpy(int) + labelled["grass"].to_numpy(int)
    counts, hectares = np.bincount(cells, minlength=4).reshape(2, 2), np.array(design.strata_ha)
    estimate = estimate_area(counts, hectares, CLASSES)
    _check_unlabelled(sample, log)
    if project.simulated:
        log.note("The data are simulated.")
    columns = (hectares, estimate.area, estimate.standard_error, estimate.low, estimate.high)
    by_class = np.column_stack([*columns, estimate.users_accuracy, estimate.producers_accuracy]).tolist()
    classes = {name: ClassArea(*row) for name, row in zip(CLASSES, by_class)}
    with project.runs.create("grass_area", settings=design, keep=True) as draft:
        draft.write_table("points", sample)
        draft.summary = AreaSummary(
            grass_ha=classes["grass"].estimated_ha,
            interval_ha=(classes["grass"].low_ha, classes["grass"].high_ha),
            standard_error_ha=classes["grass"].standard_error_ha,
            overall_accuracy=estimate.overall_accuracy,
            points=len(labelled),
            counts=counts.tolist(),
            classes=classes,
            period=design.ground.period,
            notes=log.notes,
        )
    area = draft.run.summary_as(AreaSummary)
    return Result(area_sentence(area), jsontext.plain(area), area_notes(area))


def area_rows(project: Project) -> pd.DataFrame:
    """The latest estimate by class, with the counts behind it and Olofsson's own interval."""
    if not (area := latest_estimate(project)):
        raise InputError("There is no area estimate yet. Make one with `grazing grass-area PROJECT FILE`.")
    rows = []
    for (name, cover), (other, grass) in zip(area.classes.items(), area.counts):
        low, high = area.olofsson_interval(name)
        points = {"points_seen_as_grass": grass, "points_seen_as_other": other}
        olofsson = {"olofsson_low_ha": low, "olofsson_high_ha": high}
        rows.append({"class": name, **points, **asdict(cover), **olofsson, "dates": area.period})
    return pd.DataFrame(rows[::-1])
