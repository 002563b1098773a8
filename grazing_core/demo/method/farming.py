"""What the farmers do: land use year by year, and every cut, grazing period and ploughing."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from grazing_core.demo.method.definition import CROP, IMPROVED, NATIVE, PASTURES, Definition
from grazing_core.labels import (
    GRAZED,
    GRAZED_AND_MOWN,
    GRAZING,
    MOWING,
    MOWN,
    NO_ACTIVITY,
    PLOUGHED,
    PLOUGHING,
)

ROTATIONAL = "rotational grazing"
CONTINUOUS = "continuous grazing"
MEADOW = "mowing"
AFTERMATH = "mowing, then grazing"

LABEL_OF = {
    ROTATIONAL: GRAZED,
    CONTINUOUS: GRAZED,
    MEADOW: MOWN,
    AFTERMATH: GRAZED_AND_MOWN,
    NO_ACTIVITY: NO_ACTIVITY,
}
REGIME_SHARES = {
    NATIVE: {ROTATIONAL: 0.36, CONTINUOUS: 0.30, MEADOW: 0.19, AFTERMATH: 0.15},
    IMPROVED: {ROTATIONAL: 0.38, CONTINUOUS: 0.08, MEADOW: 0.28, AFTERMATH: 0.26},
}
CHANGES = {NATIVE: (IMPROVED, IMPROVED, CROP), IMPROVED: (CROP, CROP, NATIVE), CROP: (IMPROVED,)}
KEEPS_REGIME = 0.8
# How much of last year's neglect stays with a field, and how much likelier it is on native pasture.
NEGLECT_PERSISTS, NEGLECT_OF_NATIVE = 0.8, 0.7
# Days of the year.
LAST_DAY_OUT = 298
PLOUGHING_DAYS = (228, 278)
SPREAD_DAYS = 9
LEAVES_CUT = (0.62, 0.88)
# The share of the leaves eaten each day. The lightest stocking leaves hardly a trace, which makes models err.
SET_STOCKING = (0.006, 0.03)


@dataclass(frozen=True)
class Calendar:
    """A kind of pasture's usual days of the year, and its ranges of counts and of days."""

    turnout: int
    first_cut: int
    cuts: tuple[int, int]
    rest_between_rounds: tuple[int, int]


CALENDARS = {
    IMPROVED: Calendar(turnout=118, first_cut=145, cuts=(2, 5), rest_between_rounds=(22, 38)),
    NATIVE: Calendar(turnout=138, first_cut=182, cuts=(1, 3), rest_between_rounds=(35, 65)),
}


@dataclass(frozen=True)
class Farming:
    """`land_use` and `regime` are (year, patch); a patch that is not farmed grass has the regime "".

    `events` has `patch`, `event`, `start`, `end` and `intensity`: the share of the leaves
    that a cut or the plough takes, or that the animals take each day.
    """

    land_use: np.ndarray
    regime: np.ndarray
    events: pd.DataFrame


@dataclass(frozen=True)
class Activity:
    """A cut or a grazing period, in days of the year."""

    event: str
    first: int
    last: int
    intensity: float


def farm(definition: Definition, patches: pd.DataFrame) -> Farming:
    rng = definition.random("farming")
    land_use = _land_use_by_year(definition, patches, rng)
    regime = _regimes(definition, land_use, patches["farmed"].to_numpy(), rng)
    years = definition.years
    rows = [
        (patch, years[year], activity.event, activity.first, activity.last, activity.intensity)
        for year, patch in np.argwhere(regime != "")
        for activity in _season(regime[year, patch], land_use[year, patch], rng)
    ]
    events = pd.DataFrame(rows, columns=["patch", "year", "event", "start", "end", "intensity"])
    ploughings = _ploughings(definition, patches, land_use, regime[-1])
    regime[-1, ploughings["patch"]] = PLOUGHED
    events = pd.concat([_until_ploughed(events, ploughings), ploughings], ignore_index=True)
    for column in ("start", "end"):
        events[column] = pd.to_datetime((events["year"] * 1000 + events[column]).astype(str), format="%Y%j")
    return Farming(land_use, regime, events.drop(columns="year"))


def _ploughings(
    definition: Definition, patches: pd.DataFrame, land_use: np.ndarray, regime: np.ndarray
) -> pd.DataFrame:
    """Events for the last year, on old pastures that are in use, and large enough to be worth the work."""
    rng = definition.random("ploughing")
    area = patches["geometry"].area.where(patches["field_id"].notna() & (regime != ""))
    candidates = np.flatnonzero(
        (area > area.median()) & (regime != NO_ACTIVITY) & (land_use[0] == land_use[-1])
    )
    chosen = rng.choice(candidates, round(definition.ploughed_share * area.count()), replace=False)
    day = rng.integers(*PLOUGHING_DAYS, len(chosen))
    when = {"year": definition.years[-1], "start": day, "end": day}
    return pd.DataFrame({"patch": chosen, "event": PLOUGHING, "intensity": 1.0, **when})


def _until_ploughed(events: pd.DataFrame, ploughings: pd.DataFrame) -> pd.DataFrame:
    ploughed_on = events[["patch", "year"]].merge(ploughings, "left")["start"]
    return events[~(events["end"] >= ploughed_on)]


def _land_use_by_year(definition: Definition, patches: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    land_use = np.tile(patches["land_use"].to_numpy(dtype=object), (len(definition.years), 1))
    fields = rng.permutation(np.flatnonzero(patches["field_id"].notna()))
    count = round(definition.change_share * len(fields))
    for turn, year in enumerate(definition.change_years):
        for patch in fields[turn * count : (turn + 1) * count]:
            land_use[definition.years.index(year) :, patch] = str(rng.choice(CHANGES[land_use[0, patch]]))
    return land_use


def _regimes(
    definition: Definition, land_use: np.ndarray, farmed: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Farmers mostly do as they did last year, and neglect tends to fall on the same poor fields."""
    regime = np.full(land_use.shape, "", dtype=object)
    habit = rng.random(len(farmed))
    neglect = rng.normal(size=len(farmed))
    for year, uses in enumerate(land_use):
        habit = np.where(rng.random(len(habit)) < KEEPS_REGIME, habit, rng.random(len(habit)))
        for pasture, shares in REGIME_SHARES.items():
            here = farmed & (uses == pasture)
            choice = np.searchsorted(np.cumsum(list(shares.values()))[:-1], habit[here])
            regime[year, here] = np.array(list(shares))[choice]
        grass = farmed & np.isin(uses, PASTURES)
        neglect = NEGLECT_PERSISTS * neglect + rng.normal(0, np.sqrt(1 - NEGLECT_PERSISTS**2), len(neglect))
        odds = neglect + NEGLECT_OF_NATIVE * (uses == NATIVE)
        regime[year, grass & (odds > np.quantile(odds[grass], 1 - definition.no_activity_share))] = (
            NO_ACTIVITY
        )
    return regime


def _season(regime: str, pasture: str, rng: np.random.Generator) -> list[Activity]:
    calendar = CALENDARS[pasture]
    turnout = int(rng.normal(calendar.turnout, SPREAD_DAYS))
    if regime == ROTATIONAL:
        return _grazing_rounds(turnout, calendar, rng)
    if regime == CONTINUOUS:
        return _set_stocking(turnout, rng)
    if regime == MEADOW:
        return _cuts(int(rng.integers(*calendar.cuts)), calendar, rng)
    if regime == AFTERMATH:
        cuts = _cuts(int(rng.integers(1, 3)) if pasture == IMPROVED else 1, calendar, rng)
        return cuts + _grazing_rounds(cuts[-1].last + int(rng.uniform(30, 50)), calendar, rng)
    return []


def _cuts(count: int, calendar: Calendar, rng: np.random.Generator) -> list[Activity]:
    first = rng.normal(calendar.first_cut, SPREAD_DAYS)
    rests = rng.uniform(34, 46, count - 1) if count > 2 else rng.uniform(48, 70, count - 1)
    days = np.cumsum([first, *rests]).astype(int).clip(max=LAST_DAY_OUT)
    return [Activity(MOWING, day, day, rng.uniform(*LEAVES_CUT)) for day in days]


def _set_stocking(turnout: int, rng: np.random.Generator) -> list[Activity]:
    """Animals stay all season, but their number changes as some are sold or moved."""
    stocking = rng.uniform(*SET_STOCKING)
    last = rng.uniform(250, LAST_DAY_OUT)
    turns = np.linspace(turnout, last, rng.integers(3, 7)).astype(int)
    return [
        Activity(GRAZING, first, following - 1, stocking * rng.lognormal(-0.1, 0.65))
        for first, following in pairwise(turns)
    ]


def _grazing_rounds(day: int, calendar: Calendar, rng: np.random.Generator) -> list[Activity]:
    rounds = []
    stocking = rng.uniform(0.35, 1.0)
    while day < LAST_DAY_OUT - 6:
        length = int(rng.uniform(5, 16))
        rounds.append(Activity(GRAZING, day, min(day + length, LAST_DAY_OUT), stocking * 0.95 / length))
        day += length + int(rng.uniform(*calendar.rest_between_rounds))
    return rounds
