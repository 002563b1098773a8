"""From stored distances to types, with their curves, scores and colours."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from grazing_core import progress
from grazing_core.imagery.composites import nan_quantiles
from grazing_core.pastures.method import change, profiles
from grazing_core.pastures.method.agreement import agreement
from grazing_core.pastures.method.clustering import Method, cluster
from grazing_core.pastures.method.distances import Distances
from grazing_core.pastures.method.selection import silhouettes
from grazing_core.pastures.method.succession import LandSample, Overlap, TypeMap
from grazing_core.pastures.method.tracking import Typology, find_types
from grazing_core.pastures.workflow.distances import read_distances
from grazing_core.pastures.workflow.findings import TOO_CLOUDY, type_map
from grazing_core.pastures.workflow.settings import Settings
from grazing_core.pastures.workflow.steps import (
    DistancesSummary,
    TypesSummary,
    UnitsSummary,
    reusable,
)
from grazing_core.pastures.workflow.units import read_values, unit_weights
from grazing_core.project.folder import Project
from grazing_core.project.run import Run


@dataclass(frozen=True)
class Predecessor:
    """What a new map takes over from the one that it replaces."""

    sample: LandSample
    colours: Mapping[int, int]
    settings: Settings
    distances_id: str
    silhouettes: Mapping[int, float | None]


def types_run(
    project: Project, units: Run, measured: Run, settings: Settings, last: Predecessor | None
) -> Run:
    """The "pastures" run of these distances and settings. A new one takes over the colours of the `last`.

    It becomes current together with the steps that it was made from.
    """
    if run := reusable(project, "pastures", settings, measured):
        return run
    of_units, of_distances = units.summary_as(UnitsSummary), measured.summary_as(DistancesSummary)
    names, method = of_distances.periods, method_of(settings)
    periods = [read_distances(measured, name) for name in names]
    table = units.table("units").join(measured.table("classes"))
    advice = _known_advice(last, measured, settings) or silhouettes(periods[_fullest(periods)], method)
    k = _best_count(advice) if settings.k == "auto" else int(settings.k)
    progress.report("Finding the types")
    clusters = [cluster(distances, k, method) for distances in periods]
    band = of_units.bands[-1]  # NDVI, wherever there is one
    shown = [(values[:, :, -1], steps) for values, steps in (read_values(units, name) for name in names)]
    greenness = np.array([nan_quantiles(values.T, profiles.SPREAD).T for values, _ in shown])
    months = np.array([profiles.months_seen(*values) for values in shown])
    found = find_types(periods, clusters, unit_weights(table), greenness, months, carry=not settings.paper)
    numbers = dict(zip(names, found.types + 1))
    curves = pd.concat(
        profiles.curves(*values, numbers[name]).assign(period=name) for name, values in zip(names, shown)
    )
    descriptions = profiles.describe(curves, band, project.latitude())
    scored = dict(zip(names, found.types)) if of_distances.reference else {}
    summary = TypesSummary(
        units=of_units.units,
        periods=names,
        basis=names[found.basis],
        k=k,
        band=band,
        descriptions=descriptions,
        separation=dict(zip(names, found.separation.tolist())),
        silhouettes=dict(advice),
        reference=of_distances.reference,
        agreement={name: agreement(pure_classes(table), types) for name, types in scored.items()},
        notes=[*of_units.notes, *of_distances.notes],
        colours=_colours(list(descriptions), type_map(table, numbers, bool(of_units.grid)), last),
    )
    with (
        project.runs.transaction(),
        project.runs.create("pastures", {measured.kind: measured.id}, settings) as draft,
    ):
        draft.write_table("types", _types_table(table.drop(columns="geometry"), names, periods, found))
        draft.write_table("curves", curves)
        draft.summary = summary
        for kind, run_id in [(measured.kind, measured.id), *measured.sources]:
            project.runs.make_current(kind, run_id)
    return draft.run


def _colours(types: list[int], now: TypeMap, last: Predecessor | None) -> dict[int, int]:
    if last:
        return Overlap.of(last.sample, now).colours(last.colours, types)
    return {number: number - 1 for number in types}


def _known_advice(last: Predecessor | None, measured: Run, settings: Settings) -> Mapping[int, float | None]:
    """The last run's silhouettes, if only the number of types has changed."""
    if last and last.distances_id == measured.id and method_of(last.settings) == method_of(settings):
        return last.silhouettes
    return {}


def _best_count(silhouettes: Mapping[int, float | None]) -> int:
    return max(silhouettes, key=lambda count: silhouettes[count] or 0, default=2)


def _fullest(periods: list[Distances]) -> int:
    """The period with the most units, counting out their gaps."""
    return int(np.argmax([(1 - distances.filled).sum() for distances in periods]))


def method_of(settings: Settings) -> Method:
    return Method(settings.method, settings.linkage, settings.seed)


def pure_classes(classes: pd.DataFrame) -> np.ndarray:
    """A number for each pure unit's class, and -1 for the rest."""
    return pd.factorize(classes["reference"].where(classes["pure"]))[0]


def _types_table(
    units: pd.DataFrame, names: list[str], periods: list[Distances], found: Typology
) -> pd.DataFrame:
    filled = np.full(found.types.shape, np.nan, np.float32)
    for shares, distances in zip(filled, periods):
        shares[distances.units] = distances.filled
    rows = units.take(np.tile(np.arange(len(units)), len(names))).reset_index(drop=True)
    steps = [
        change.states(found.types[n], found.types[n + 1], np.fmin(*found.separation[n : n + 2]))
        for n in range(len(names) - 1)
    ]
    untyped = found.types.ravel() < 0
    return pd.DataFrame(
        {
            "unit_id": rows["unit_id"],
            "period": pd.Index(names).repeat(len(units)),
            "cluster": pd.arrays.IntegerArray(found.types.ravel().astype(np.int64) + 1, untyped),
            "stability": found.stability.ravel().astype(float).round(3),
            "area_ha": rows["area_ha"],
            "gaps_filled": filled.ravel().astype(float).round(3),
            "own_cluster": pd.arrays.IntegerArray(found.own.ravel().astype(np.int64) + 1, untyped),
            "change": pd.array(np.concatenate([[None] * len(units), *steps]), "str"),
            "reason": ("left out: " + rows["left_out"]).fillna(TOO_CLOUDY).where(untyped),
        }
    )
