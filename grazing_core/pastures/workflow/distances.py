"""Each period's distances, stored so that another method or number of types does not measure them again."""

from pathlib import Path

import numpy as np
import pandas as pd

from grazing_core import progress
from grazing_core.errors import InputError
from grazing_core.pastures.method.distances import Distances, measure
from grazing_core.pastures.method.periods import period_title
from grazing_core.pastures.method.profiles import COVERS, is_cover, never_green
from grazing_core.pastures.method.selection import choose_distance
from grazing_core.pastures.method.signals import FEWEST_STEPS, Signals, prepare
from grazing_core.pastures.workflow.reference import unit_classes
from grazing_core.pastures.workflow.settings import MIXED, NEVER_GREEN, DistanceSettings
from grazing_core.pastures.workflow.steps import (
    DistancesSummary,
    ReferenceSummary,
    UnitsSummary,
    pending,
    reusable,
)
from grazing_core.pastures.workflow.units import read_values
from grazing_core.project.folder import Project
from grazing_core.project.run import Run
from grazing_core.storage import damaged
from grazing_core.wording import listed


def distances_run(project: Project, units: Run, reference: Run | None, settings: DistanceSettings) -> Run:
    """The "pasture_distances" run of these units and settings, made now if need be."""
    if run := reusable(project, "pasture_distances", settings, units, reference):
        return run
    inputs = {"pasture_units": units.id, "pasture_reference": reference.id if reference else None}
    land_use = reference.summary_as(ReferenceSummary) if reference else None
    classes = unit_classes(project, reference, units)
    classes["left_out"] = _left_out(units, classes, land_use, settings)
    periods = list(units.summary_as(UnitsSummary).steps)
    with pending(project, "pasture_distances", inputs, settings) as draft:
        distance = _measure_periods(units, periods, classes, settings, draft.path)
        skipped = [period for period in periods if not (draft.path / period).exists()]
        if skipped == periods:
            raise InputError(
                f"No period has the {FEWEST_STEPS} clear dates that a seasonal curve needs. Add more dates, "
                "or choose other years."
            )
        draft.write_table("classes", classes)
        draft.summary = DistancesSummary(
            periods=[period for period in periods if period not in skipped],
            notes=[f"{period_title(period)} has too few clear dates, and was skipped." for period in skipped],
            reference=land_use.source if land_use else None,
            distance=distance,
        )
    return draft.run


def read_distances(run: Run, period: str) -> Distances:
    try:
        return Distances.load(run.path / period)
    except (OSError, ValueError, EOFError) as error:
        raise damaged(run.path / period) from error


def period_signals(
    units: Run, period: str, classes: pd.DataFrame, settings: DistanceSettings
) -> Signals | None:
    values, steps = read_values(units, period)
    wanted = classes["left_out"].isna().to_numpy()
    days = (steps - steps[0]).days.to_numpy()
    return prepare(
        np.where(wanted[:, None, None], values, np.nan),
        days,
        units.summary_as(UnitsSummary).bands,
        settings.paper,
    )


def _measure_periods(
    units: Run, periods: list[str], classes: pd.DataFrame, settings: DistanceSettings, folder: Path
) -> str:
    """Save the distances of each period that is clear enough, and return the name of the distance.

    The period with the most clear values chooses it for all, so that types mean the same in each.
    """
    clear = {period: np.isfinite(read_values(units, period)[0][:, :, -1]).sum() for period in periods}
    distance = settings.distance
    for done, period in enumerate(sorted(periods, key=lambda period: -clear[period])):
        progress.report("Comparing the series", done, len(periods))
        if signals := period_signals(units, period, classes, settings):
            if distance == "auto":
                distance = choose_distance(signals, settings.warp_days, settings.seed)
            measure(signals, distance, settings.warp_days, settings.seed).save(folder / period)
    return distance


def _left_out(
    units: Run, classes: pd.DataFrame, reference: ReferenceSummary | None, settings: DistanceSettings
) -> pd.Series:
    """What each unit is left out as. A class of the reference goes before a rule of the same name."""
    known = sorted({*classes["reference"].dropna(), *(reference.names.values() if reference else ())})
    rules = (*COVERS, MIXED) if reference else COVERS
    reasons = pd.Series(index=classes.index, dtype="str")
    summary, words = units.summary_as(UnitsSummary), settings.leave_out
    if "NDVI" in summary.bands and not settings.paper:
        ndvi = np.hstack([read_values(units, period)[0][:, :, -1] for period in summary.steps])
        reasons[never_green(ndvi)] = NEVER_GREEN
    for word in words:
        if word.casefold() in map(str.casefold, known):
            reasons[classes["reference"].str.casefold() == word.casefold()] = word
        elif word.casefold() not in rules:
            raise InputError(f"Nothing here is {word!r}. Leave out any of {listed([*rules, *known], 40)}.")
        elif word.casefold() == MIXED:
            reasons[~classes["pure"]] = word
        else:
            values = np.concatenate([read_values(units, period)[0] for period in summary.steps], axis=1)
            reasons[is_cover(word.casefold(), values, summary.bands)] = word
    if reasons.notna().all():
        raise InputError(f"Without {listed(words)} no land remains. Leave out less.")
    return reasons
