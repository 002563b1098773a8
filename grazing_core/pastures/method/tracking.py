"""Pasture types over all periods, which keep their meaning from one to the next.

Matching each period's clusters by overlap is not enough: where the land offers no clear cut, each
period cuts it elsewhere, and that looks like change. So one period's clusters define the types.
Elsewhere a unit keeps its type unless it has clearly joined another, judged against that period's
own members of each type, so that weather, which moves them all, changes nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np

from grazing_core.pastures.method.clustering import Clusters, overlaps, renumber_like, stability
from grazing_core.pastures.method.distances import Distances

# Separation is the gap between two types' centres in standard deviations of their members.
NO_DOUBT = 5.0
INDISTINCT = 1.5
LOG_ODDS_AGAINST_CHANGE = np.log(19)  # one unit in twenty is expected to change
LEAST_SHIFT = 0.4  # as a share of the way from one type's centre to the other's
LEAST_SPREAD = 0.05
CORE_SHARE = 0.2  # of a type's land, which a period's own cluster must hold to stand for it
ENOUGH_MONTHS = 0.75  # of those seen in the best period, for another to define the types
CLOSED_GAP = 0.2  # what is left of the gap between two types once one has vanished
MAD_TO_SD = 1.4826  # for a normal distribution
TINY = 1e-12  # keeps a divisor above zero


@dataclass(frozen=True)
class Snapshot:
    """One period, with a row for every unit: its own cluster (-1 for none) and its place (NaN for none).

    Places compare units within the period. `greenness` (low, usual and high) compares across periods.
    """

    labels: np.ndarray
    places: np.ndarray
    greenness: np.ndarray


@dataclass(frozen=True)
class Axis:
    """Every unit's position between two types' centres, at 0 and 1, and the two types' spread along it."""

    positions: np.ndarray
    spreads: tuple[float, float]
    gap: float
    separation: float


def match_periods(
    snapshots: Sequence[Snapshot], k: int, hectares: np.ndarray, basis: int
) -> list[np.ndarray]:
    """Each period's own clusters, numbered to overlap those of the periods nearer to `basis` most."""
    matched = [snapshot.labels for snapshot in snapshots]
    for walk in (range(basis + 1, len(matched)), range(basis - 1, -1, -1)):
        latest = matched[basis]
        for period in walk:
            matched[period] = renumber_like(matched[period], latest, k, hectares)
            latest = np.where(matched[period] >= 0, matched[period], latest)
    return matched


def choose_basis(snapshots: Sequence[Snapshot], months: np.ndarray) -> int:
    """The period whose clusters explain most of the differences between units, over all periods."""

    def explained(labels: np.ndarray, places: np.ndarray) -> float:
        seen = ~np.isnan(places[:, 0])
        labels, centred = labels[seen], places[seen] - places[seen].mean(axis=0)
        groups = [centred[labels == number] for number in np.unique(labels[labels >= 0])]
        between = sum(len(group) * np.square(group.mean(axis=0)).sum() for group in groups)
        return float(between / max(np.square(centred).sum(), TINY))

    totals = [sum(explained(one.labels, other.places) for other in snapshots) for one in snapshots]
    # A period with too few distinct shapes cannot define all the types. Nor can one that shows only part of
    # the year, though its few dates are the easiest to explain.
    is_whole = months >= ENOUGH_MONTHS * months.max()
    return max(range(len(snapshots)), key=lambda n: (snapshots[n].labels.max(), is_whole[n], totals[n]))


def carry_types(snapshots: Sequence[Snapshot], k: int, hectares: np.ndarray, basis: int) -> list[np.ndarray]:
    """The types of period `basis` in every period, changed only where the evidence is clear."""
    home = snapshots[basis].labels.copy()
    home_axes = axes(snapshots[basis].places, home)
    home_positions = {pair: axis.positions.copy() for pair, axis in home_axes.items()}
    carried = {basis: home.copy()}
    for period in sorted(range(len(snapshots)), key=lambda other: abs(other - basis))[1:]:
        snapshot = snapshots[period]
        seen = snapshot.labels >= 0
        own = renumber_like(snapshot.labels, home, k, hectares)
        known = np.where(seen, home, -1)
        if not (known >= 0).any():  # no unit links this period to the others
            carried[period] = own
            continue
        members = _typical_members(snapshot.places, known, own, k)
        members = _without_vanished(members, snapshot, snapshots[basis], home_axes)
        now = axes(snapshot.places, members)
        labels = np.where(np.isin(known, members[members >= 0]), _switched(known, now, home_positions), -1)
        unplaced = seen & (labels < 0)
        labels[unplaced] = _nearest_type(snapshot.places, members, unplaced)
        newcomers = seen & (home < 0)
        home[newcomers] = labels[newcomers]
        for pair, axis in now.items():
            home_positions[pair][newcomers] = axis.positions[newcomers]
        carried[period] = labels
    return [carried[period] for period in range(len(snapshots))]


def axes(places: np.ndarray, labels: np.ndarray) -> dict[tuple[int, int], Axis]:
    """The axis from each type to each other one. Medians keep the units that changed from shifting it."""
    groups = {int(number): labels == number for number in np.unique(labels[labels >= 0])}
    centres = {number: np.median(places[rows], axis=0) for number, rows in groups.items()}
    # A median of few members is itself uncertain, which alone would set two centres apart.
    errors = {
        number: np.pi / 2 * np.median(np.square(places[rows] - centres[number]).sum(axis=1)) / rows.sum()
        for number, rows in groups.items()
    }
    found = {}
    for a, b in combinations(groups, 2):
        direction = centres[b] - centres[a]
        squared_gap = max(float(direction @ direction), TINY)
        positions = (places - centres[a]) @ direction / squared_gap
        spread_a, spread_b = (
            max(MAD_TO_SD * float(np.median(np.abs(positions[groups[number]] - centre))), LEAST_SPREAD)
            for number, centre in ((a, 0), (b, 1))
        )
        gap = np.sqrt(max(squared_gap - errors[a] - errors[b], 0))
        separation = gap / np.sqrt(squared_gap * (spread_a**2 + spread_b**2) / 2)
        found[a, b] = Axis(positions, (spread_a, spread_b), gap, separation)
        found[b, a] = Axis(1 - positions, (spread_b, spread_a), gap, separation)
    return found


def _typical_members(places: np.ndarray, known: np.ndarray, own: np.ndarray, k: int) -> np.ndarray:
    """The units that show what each type looks like in a period: as a rule, all that are known by it.

    That fails once half of a type has changed, so clear clusters of the period's own take precedence.
    """
    shared = overlaps(known, own, k)
    holds_every_type = (shared.diagonal() >= np.maximum(CORE_SHARE * shared.sum(axis=1), 1)).all()
    if holds_every_type and all(axis.separation >= NO_DOUBT for axis in axes(places, own).values()):
        return np.where(known == own, known, -1)
    return known


def _without_vanished(
    members: np.ndarray, snapshot: Snapshot, basis: Snapshot, home_axes: dict[tuple[int, int], Axis]
) -> np.ndarray:
    """Drop a type that was distinct, and whose land has come to look like another type's."""
    now = axes(snapshot.places, members)
    shrinkage = {pair: axis.gap / max(home_axes[pair].gap, TINY) for pair, axis in now.items()}
    # A drought draws all types together, so a gap must have closed far more than the others did.
    usual = min(max(shrinkage.values(), default=1), 1) if len(shrinkage) > 2 else 1
    shifts = np.nan_to_num(np.abs(snapshot.greenness - basis.greenness).sum(axis=1))
    moved = {number: np.median(shifts[members == number]) for number, _ in now}
    for gone, kept in permutations(moved, 2):
        closed = now[gone, kept].separation < INDISTINCT and shrinkage[gone, kept] < CLOSED_GAP * usual
        was_distinct = home_axes[gone, kept].separation >= NO_DOUBT
        if closed and was_distinct and moved[gone] >= moved[kept] and kept in members:
            members = np.where(members == gone, -1, members)
    return members


def _switched(
    known: np.ndarray, now: dict[tuple[int, int], Axis], home_positions: dict[tuple[int, int], np.ndarray]
) -> np.ndarray:
    """Move each unit to the type that it most clearly resembles now, if it has also moved towards it.

    The log odds of b against a are those of two normal distributions along their axis, at 0 and at 1.
    """
    labels = known.copy()
    for (a, b), axis in now.items():
        (spread_a, spread_b), position = axis.spreads, np.minimum(axis.positions, 1)
        log_odds = ((position / spread_a) ** 2 - ((1 - position) / spread_b) ** 2) / 2
        log_odds += np.log(spread_a / spread_b)
        moved = (position > 0.5) & ~(axis.positions - home_positions[a, b] < LEAST_SHIFT)
        # Having left `a`, the unit goes to the nearest type, not to the one least like `a`.
        nearer = np.ones(len(known), bool)
        for other in {c for c, _ in now} - {a, b}:
            nearer &= (labels != other) | (now[other, b].positions > 0.5)
        switch = (known == a) & moved & nearer & (log_odds > LOG_ODDS_AGAINST_CHANGE)
        labels[switch] = b
    return labels


def _nearest_type(places: np.ndarray, members: np.ndarray, rows: np.ndarray) -> np.ndarray:
    numbers = np.unique(members[members >= 0])
    gaps = [np.square(places[rows] - np.median(places[members == n], axis=0)).sum(axis=1) for n in numbers]
    return numbers[np.argmin(gaps, axis=0)]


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
    months: np.ndarray,
    carry: bool = True,
) -> Typology:
    """Types numbered from the greenest down. Without `carry`, periods are only matched by overlap.

    `greenness` is `(period, unit, level)`: each unit's low, usual and high NDVI. `months` counts the months
    of the year that each period shows.
    """
    k = max(found.labels.max() for found in clusters) + 1
    snapshots = [_snapshot(*period) for period in zip(periods, clusters, greenness)]
    basis = choose_basis(snapshots, months)
    types = np.array((carry_types if carry else match_periods)(snapshots, k, hectares, basis))
    typed = types[basis] >= 0
    members = np.maximum(np.bincount(types[basis, typed], minlength=k), 1)
    means = np.bincount(types[basis, typed], np.nan_to_num(greenness[basis, typed, 1]), k) / members
    types = np.append(np.argsort(np.argsort(-means, kind="stable")), -1)[types]
    firmness, separation = np.full(types.shape, np.nan, np.float32), np.full((len(types), k, k), np.nan)
    for number, (distances, found, labels) in enumerate(zip(periods, clusters, types)):
        firmness[number, distances.units] = stability(
            found.votes, labels[distances.units], k, distances.stand_in
        )
        for pair, axis in axes(snapshots[number].places, labels).items():
            separation[number, *pair] = axis.separation
    own = [renumber_like(snapshot.labels, labels, k, hectares) for snapshot, labels in zip(snapshots, types)]
    return Typology(types, np.array(own), firmness, separation, basis)


def _snapshot(distances: Distances, found: Clusters, greenness: np.ndarray) -> Snapshot:
    count = len(greenness)
    labels, places = np.full(count, -1), np.full((count, distances.places.shape[1]), np.nan, np.float32)
    labels[distances.units], places[distances.units] = found.labels[distances.stand_in], distances.places
    return Snapshot(labels, places, greenness)
