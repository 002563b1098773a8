"""Pasture types over all periods, from each period's distances."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grazing_core.pastures import tracking
from grazing_core.pastures.clustering import Clusters, renumber_like, stability
from grazing_core.pastures.distances import Distances


@dataclass(frozen=True)
class Typology:
    """Arrays of `(period, unit)`. Types count from 0, and -1 or NaN marks a unit without one.

    `own` are each period's clusters as found on their own, and `basis` the period that defines the types.
    `separation` is `(period, type, type)`, in standard deviations of the two types' members.
    """

    types: np.ndarray
    own: np.ndarray
    stability: np.ndarray
    separation: np.ndarray
    basis: int


def find_types(
    periods: Sequence[Distances],
    clusters: Sequence[Clusters],
    hectares: np.ndarray,
    greenness: np.ndarray,
    carry: bool = True,
) -> Typology:
    """Types numbered from the greenest down. Without `carry`, periods are only matched by overlap.

    `greenness` is `(period, unit, level)`: each unit's low, usual and high NDVI.
    """
    k = max(found.labels.max() for found in clusters) + 1
    snapshots = [_snapshot(*period) for period in zip(periods, clusters, greenness)]
    basis = tracking.choose_basis(snapshots)
    types = np.array(
        (tracking.carry_types if carry else tracking.match_periods)(snapshots, k, hectares, basis)
    )
    typed = types[basis] >= 0
    members = np.maximum(np.bincount(types[basis, typed], minlength=k), 1)
    means = np.bincount(types[basis, typed], np.nan_to_num(greenness[basis, typed, 1]), k) / members
    types = np.append(np.argsort(np.argsort(-means, kind="stable")), -1)[types]
    firmness, separation = np.full(types.shape, np.nan, np.float32), np.full((len(types), k, k), np.nan)
    for number, (distances, found, labels) in enumerate(zip(periods, clusters, types)):
        firmness[number, distances.units] = stability(
            found.votes, labels[distances.units], k, distances.stand_in
        )
        for pair, axis in tracking.axes(snapshots[number].places, labels).items():
            separation[number, *pair] = axis.separation
    own = [renumber_like(snapshot.labels, labels, k, hectares) for snapshot, labels in zip(snapshots, types)]
    return Typology(types, np.array(own), firmness, separation, basis)


def _snapshot(distances: Distances, found: Clusters, greenness: np.ndarray) -> tracking.Snapshot:
    count = len(greenness)
    labels, places = np.full(count, -1), np.full((count, distances.places.shape[1]), np.nan, np.float32)
    labels[distances.units], places[distances.units] = found.labels[distances.stand_in], distances.places
    return tracking.Snapshot(labels, places, greenness)
