"""Spatial folds. Neighbours share soil, weather and farmer, so a random split would flatter any model."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from grazing_core.errors import InputError

SITE_METRES = 1000.0
_EARTH_RADIUS = 6_371_000.0
_BLOCKS_PER_FOLD = 5


def spatial_folds(
    geometries: gpd.GeoSeries,
    n_folds: int = 5,
    groups: ArrayLike | None = None,
    block_m: float | None = None,
    strata: ArrayLike | None = None,
    seed: int = 0,
) -> np.ndarray:
    """A fold number for each row. A group stays whole, and the folds get similar shares of each stratum.

    Groups are those given, or square blocks of `block_m`, or else those of `spatial_groups`.
    With fewer groups than folds, there are fewer folds.
    """
    if groups is None:
        groups = _blocks(_positions(geometries), block_m) if block_m else spatial_groups(geometries, n_folds)
    group = pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]
    if group.max(initial=0) < 1:
        raise InputError(
            "All labelled places lie in one spot, so none can be held out. Add labels elsewhere."
        )
    stratum = (
        np.zeros_like(group) if strata is None else pd.factorize(np.asarray(strata), use_na_sentinel=False)[0]
    )
    shares = np.zeros((group.max() + 1, stratum.max() + 1))
    np.add.at(shares, (group, stratum), 1)
    shares /= shares.sum(axis=0)
    filled = np.zeros((min(n_folds, len(shares)), shares.shape[1]))
    fold_of_group = np.empty(len(shares), int)
    # Large groups go first, while there is room. The jitter lets each seed give other folds.
    size = shares.sum(axis=1) * np.random.default_rng(seed).uniform(0.5, 1.5, len(shares))
    for member in np.argsort(-size):
        fold = np.argmin(filled @ shares[member] + 1e-9 * filled.sum(axis=1))
        fold_of_group[member] = fold
        filled[fold] += shares[member]
    return fold_of_group[group]


def spatial_groups(geometries: gpd.GeoSeries, n_folds: int = 5) -> np.ndarray:
    """Sites, chained within a kilometre; or square blocks, where the chain swallows most of the rows."""
    positions = _positions(geometries)
    # Thinning keeps the search for close pairs small where samples are dense.
    places, place = np.unique(np.round(positions / (SITE_METRES / 10)), axis=0, return_inverse=True)
    pairs = KDTree(places).query_pairs(10, output_type="ndarray")
    links = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(places), len(places)))
    groups = connected_components(links, directed=False)[1][place]
    size = float(np.ptp(positions, axis=0).max())
    while size > 10 and np.bincount(groups).max() > 1.25 * len(groups) / n_folds:
        size /= 1.25
        blocks = _blocks(positions, size)
        groups = blocks if blocks.max() + 1 >= _BLOCKS_PER_FOLD * n_folds or size <= 10 else groups
        if blocks.max() + 1 == len(np.unique(positions, axis=0)):
            return blocks
    return groups


def training_rows(geometries: gpd.GeoSeries, folds: np.ndarray, fold: int, buffer_m: float = 0) -> np.ndarray:
    """A mask of the rows outside `fold` that lie further than `buffer_m` from every row in it."""
    rows = folds != fold
    if buffer_m and not rows.all():
        positions = _positions(geometries)
        rows &= KDTree(positions[~rows]).query(positions)[0] > buffer_m
    return rows


def _positions(geometries: gpd.GeoSeries) -> np.ndarray:
    """Centres in metres east, north and up from their middle, which holds across zones and continents."""
    if geometries.isna().any() or geometries.is_empty.any():
        raise InputError(
            "Spatial validation needs to know where the labelled fields are. "
            "Add their boundaries or points with `grazing init PROJECT --fields FILE`."
        )
    centres = shapely.get_coordinates(shapely.centroid(geometries.to_crs(4326).to_numpy()))
    longitude, latitude = np.radians(centres).T
    longitude = longitude - np.angle(np.exp(1j * longitude).mean())
    middle = latitude.mean()
    outward, polar = np.cos(latitude) * np.cos(longitude), np.sin(latitude)
    east = np.cos(latitude) * np.sin(longitude)
    north = polar * np.cos(middle) - outward * np.sin(middle)
    up = polar * np.sin(middle) + outward * np.cos(middle)
    return _EARTH_RADIUS * np.column_stack([east, north, up - 1])


def _blocks(positions: np.ndarray, size: float) -> np.ndarray:
    return np.unique((positions - positions.min(axis=0)) // size, axis=0, return_inverse=True)[1]
