"""A season in a few numbers, each with a physical reason to differ between grass in use and no activity."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from grazing_core.detection.method.events import Activity
from grazing_core.detection.method.observations import REFLECTANCE_FLOOR, Observations
from grazing_core.imagery import indices

STEPS = 43
SHARES = np.linspace(0, 1, STEPS)
# Parts of the season, as shares of its length. The months are those of April to October.
MAY, HIGH_SUMMER, AUTUMN = (0.09, 0.28), (0.39, 0.61), (0.79, 1.0)
PERIODS = {"spring": (0.07, 0.28), "summer": (0.28, 0.7), "autumn": (0.7, 1.0)}
MOWING_SPAN, FROM_MID_MAY, REGROWTH_SPAN = (0.21, 0.82), (0.21, 1.0), (0.42, 0.91)
GROWING_SPAN, SWING_SPAN, FADING_SPAN = (0.19, 0.75), (0.37, 0.93), (0.5, 0.93)
# The floors under logarithms: of a cut's chance, a number of cuts, a share of days, and so on.
CHANCE_FLOOR, CUTS_FLOOR, SHARE_FLOOR = 0.03, 0.05, 0.003
FALL_FLOOR, INDEX_FLOOR = 0.01, 0.003
DARKENING_FLOOR, YELLOWING_FLOOR, SWING_FLOOR, FADING_FLOOR = 0.0002, 0.001, 0.0007, 0.001


def season_features(observations: Observations, bands: Sequence[str], activity: Activity) -> pd.DataFrame:
    """One row per field-season. The first word of a feature's name says which regressions read it.

    Each curve is read at 43 even steps, and is taken to stay level after its last clear date. Amounts that
    cannot be negative enter as log(floor + amount), where the floor is about the amount's noise.
    """
    named = observations.signals(bands)
    days = np.rint(SHARES * (observations.length - 1)).astype(int)
    grid = observations.on_days(np.column_stack(list(named.values())), days)
    curves = dict(zip(named, np.moveaxis(grid, 2, 0)))
    ndvi = curves["NDVI"]
    # Unlike NDVI, these two do not saturate in a tall sward.
    moisture, cover = curves.get("NDMI", ndvi), curves.get("SAVI", ndvi)
    change = moisture[:, 2:] - moisture[:, :-2]
    bend = np.abs(moisture[:, 6:] + moisture[:, :-6] - 2 * moisture[:, 3:-3])
    rim = np.minimum(np.maximum.accumulate(moisture, 1), np.maximum.accumulate(moisture[:, ::-1], 1)[:, ::-1])
    features = {
        "event likeliest cut": np.log(activity.cuts_nearby().max(axis=1) + CHANCE_FLOOR),
        "event expected cuts": np.log(activity.cuts.sum(axis=1) + CUTS_FLOOR),
        "event share grazed": np.log(activity.grazing.mean(axis=1) + SHARE_FLOOR),
        "shape steepest fall": np.log(FALL_FLOOR - np.minimum(_during(change, MOWING_SPAN).min(axis=1), 0)),
        "cut hollow": np.log(INDEX_FLOOR + _mean(rim - moisture, FROM_MID_MAY)),
        # Old litter hides the spring growth of grass left standing, which then fades without regrowth.
        "shape early green": _mean(ndvi, MAY) - _mean(ndvi, HIGH_SUMMER),
        "shape late green": _mean(cover, AUTUMN) - _mean(cover, HIGH_SUMMER),
        "shape regrowth": np.log(INDEX_FLOOR + _mean(np.maximum(change, 0), REGROWTH_SPAN)),
        "shape unevenness": np.log(INDEX_FLOOR + _mean(bend, GROWING_SPAN)),
    }
    pigments = _pigments(curves)
    features |= _swings(curves, pigments)
    colours = {band: np.log(curves[band] + REFLECTANCE_FLOOR) for band in bands} | (
        pigments or {"NDVI": ndvi}
    )
    for period, span in PERIODS.items():
        features |= {f"colour {name} {period}": _mean(curve, span) for name, curve in colours.items()}
        part = slice(*(round(share * observations.length) for share in span))
        # Meadows are grazed before the first cut or after the last.
        features[f"timing grazed {period}"] = np.log(activity.grazing[:, part].mean(axis=1) + SHARE_FLOOR)
        features[f"timing cut {period}"] = np.log(activity.cuts[:, part].sum(axis=1) + CUTS_FLOOR)
    if "B08" in curves:
        # Standing grass keeps its height. New features go last: models of format 1 read these by position.
        features["shape height spread"] = np.log(
            INDEX_FLOOR + _during(curves["B08"], MOWING_SPAN).std(axis=1)
        )
    if not pigments:
        # With no band that shows litter, the steady loss of green stands in for it.
        features["shape fading"] = np.log(FADING_FLOOR + _mean(np.maximum(-np.diff(cover), 0), FADING_SPAN))
    return pd.DataFrame(features, index=observations.keys.index)


def _pigments(curves: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Measures of water, litter and chlorophyll, as far as the bands allow."""
    found: dict[str, np.ndarray] = {}
    if "B12" in curves:
        found |= {"moisture": curves["NDMI"], "litter": indices.compute("NDTI", curves)}
    if "B05" in curves:
        halfway = (curves["B04"] + curves["B07"]) / 2 - curves["B05"]
        found["red edge"] = np.clip(
            halfway / np.maximum(curves["B06"] - curves["B05"], REFLECTANCE_FLOOR), -0.5, 1.5
        )
        found["yellow"] = np.log(curves["B05"] / curves["B03"])
    return found


def _swings(curves: dict[str, np.ndarray], pigments: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """How much a sward's colour rises and falls from midsummer on.

    Grazing keeps it short and evenly green. Left standing, it flowers, yellows and casts shadows.
    """

    def swing(curve: np.ndarray, sign: int, floor: float) -> np.ndarray:
        return np.log(floor + np.maximum(sign * np.diff(_during(curve, SWING_SPAN)), 0).mean(axis=1))

    found = {}
    if "B04" in curves:
        found["tone darkening"] = swing(curves.get("B03", curves["B04"]), -1, DARKENING_FLOOR)
    if "yellow" in pigments:
        found["tone yellowing"] = swing(pigments["yellow"], 1, YELLOWING_FLOOR)
    for name, curve in (pigments | {"red": curves.get("B04", -curves["NDVI"])}).items():
        found |= {
            f"swing {name} {way}": swing(curve, sign, SWING_FLOOR) for way, sign in (("up", 1), ("down", -1))
        }
    return found


def _during(curve: np.ndarray, span: tuple[float, float]) -> np.ndarray:
    shares = SHARES[: curve.shape[1]]
    return curve[:, (shares >= span[0]) & (shares <= span[1])]


def _mean(curve: np.ndarray, span: tuple[float, float]) -> np.ndarray:
    return _during(curve, span).mean(axis=1)
