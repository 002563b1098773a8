"""Series that were interpolated or smoothed before import, taken back to the dates that say something.

Both spread a cut's drop over many small steps, as a drought does, and hide the gaps that a cut could lie in.
Rows are sorted by `owner`, which numbers the stretches that are judged apart, and then by day.
"""

import numpy as np

# In NDVI. A row this near the line between two others lies on it, but for rounding.
ON_THE_LINE = 0.001
# Measured series have up to a fifth of their rows there, by chance.
FILLED_SHARE = 0.3
# Values that were carried forward repeat in at least this many places.
FEWEST_RUNS = 5
# A smoothed series' bends are smaller than the first, and each correlates with the next above the second.
SMOOTH_BEND, SMOOTH_CORRELATION = 0.02, 0.1
# Rounding hides those bends in a daily series, which is known by this many steps of at most these days.
DENSE_ROWS, DENSE_DAYS = 40, 1
# Either keeps the bends of this size, and smaller ones where a gap would be longer than these days.
PLAIN_BEND, LONGEST_CURVE_DAYS = 0.03, 30
# With fewer rows, chance can make a measured series look filled.
FEWEST_ROWS = 15
# Fewer corners than this are of a drawn curve, and not of observations.
FEWEST_CORNERS = 10


def interpolated(owner: np.ndarray, day: np.ndarray, green: np.ndarray) -> np.ndarray:
    """The rows that lie on a straight line between others, or repeat the one before, too often for chance."""
    rows, bends = np.bincount(owner), _bends(owner, day, green)
    repeats = (green == np.roll(green, 1)) & (np.diff(owner, prepend=-1) == 0)
    enough = np.where(_is_smooth(owner, bends), np.inf, FILLED_SHARE * np.maximum(rows, FEWEST_ROWS))
    is_straight = np.bincount(owner, (np.abs(bends) <= ON_THE_LINE) & ~repeats) >= enough
    filled = _between_corners(owner, day, green, is_straight[owner], ON_THE_LINE)
    runs = np.bincount(owner, repeats & ~np.roll(repeats, 1))
    filled |= repeats & ((np.bincount(owner, repeats) >= enough) & (runs >= FEWEST_RUNS))[owner]
    return filled & (np.bincount(owner, ~filled) >= FEWEST_CORNERS)[owner]


def smoothed(owner: np.ndarray, day: np.ndarray, green: np.ndarray) -> np.ndarray:
    """The rows between the turns of a smoothed series, or of a denser one than Sentinel-2 gives."""
    bends, wait = _bends(owner, day, green), np.diff(day, prepend=day[:1])
    is_dense = np.bincount(owner, (wait > 0) & (wait <= DENSE_DAYS)) >= DENSE_ROWS
    return _between_corners(owner, day, green, (_is_smooth(owner, bends) | is_dense)[owner], PLAIN_BEND)


def _is_smooth(owner: np.ndarray, bends: np.ndarray) -> np.ndarray:
    """For each owner. A smoothed series keeps bending one way, whereas noise bends back."""
    # Snow that was smoothed over leaves a few large bends.
    rows, bends = np.bincount(owner), np.nan_to_num(bends).clip(-PLAIN_BEND, PLAIN_BEND)
    squares, products = np.bincount(owner, bends**2), np.bincount(owner, bends * np.roll(bends, 1))
    is_gentle = (rows >= FEWEST_ROWS) & (squares < rows * SMOOTH_BEND**2)
    return np.asarray(is_gentle & (products > SMOOTH_CORRELATION * squares))


def _bends(owner: np.ndarray, day: np.ndarray, green: np.ndarray) -> np.ndarray:
    """How far each row lies above the line between its neighbours. NaN at the ends."""
    row, inner = np.arange(len(day)), ~_is_end(owner)
    return np.where(inner, _above_line(day, green, row - inner, row + inner), np.nan)


def _between_corners(
    owner: np.ndarray, day: np.ndarray, green: np.ndarray, asked: np.ndarray, least_bend: float
) -> np.ndarray:
    """Douglas and Peucker's rule: between each two corners, the row furthest from their line is the next."""
    day, green, is_corner = day[asked], green[asked], _is_end(owner[asked])
    while not is_corner.all():
        corners, stretch = np.flatnonzero(is_corner), np.cumsum(is_corner) - 1
        before, after = corners[stretch], corners[stretch + ~is_corner]
        bend = np.abs(_above_line(day, green, before, after))
        least = np.where(day[after] - day[before] > LONGEST_CURVE_DAYS, ON_THE_LINE, least_bend)
        furthest = (bend > least) & (bend == np.maximum.reduceat(bend, corners)[stretch])
        if not furthest.any():
            break
        is_corner |= furthest
    between = asked.copy()
    between[asked] = ~is_corner
    return between


def _is_end(owner: np.ndarray) -> np.ndarray:
    return np.asarray((np.diff(owner, prepend=-1) != 0) | (np.diff(owner, append=-1) != 0))


def _above_line(day: np.ndarray, green: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    share = (day - day[before]) / np.maximum(day[after] - day[before], 1)
    return np.asarray(green - green[before] - share * (green[after] - green[before]))
