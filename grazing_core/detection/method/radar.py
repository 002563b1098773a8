"""Cuts inside gaps between clear dates, from Sentinel-1's backscatter and coherence.

Backscatter is read by a fitted model, and coherence by a rule: stubble keeps still between two passes where
tall grass does not, so a cut raises it. A cut's confidence is the chance that it lies within its interval.
"""

import numpy as np
import pandas as pd
from scipy.ndimage import maximum_filter1d, shift
from scipy.special import expit

from grazing_core.detection.method.backscatter import REACH_DAYS, Backscatter, shipped_model
from grazing_core.detection.method.observations import Observations, season_starts
from grazing_core.detection.method.passes import SIDE_DAYS, Passes, between_passes, days_between, window_sums
from grazing_core.ids import KEY
from grazing_core.imagery.bands import COHERENCE, RADAR
from grazing_core.labels import MOWING
from grazing_core.seasons import Season

# A cut still shows in NDVI after a gap of this length, and radar adds only false ones.
LONGEST_SEEN_GAP_DAYS = 24
DAYS_BETWEEN_CUTS = 21
# For calibrated chances, F1 is highest at a threshold of about half that F1.
REPORTED = 0.35
# The confidence from which a cut counts as seen, and may clear a field.
SURE = 0.65
# A cut that the images saw just outside a gap still shows in the radar this many days into it.
ECHO_DAYS = 14
# Images on either side of a long gap date its cut this badly.
SAME_CUT_DAYS = 50
# An optical cut across a long gap is about this much less often real where backscatter shows none.
UNCONFIRMED = 0.4
# Radar was only tried on swards at least this green.
GREEN_NDVI = 0.55

# May to September, in days from 1 April. Later, coherence rises on every field as growth stops.
COHERENCE_DAYS = (30, 182)
# The pair of passes around a cut still has low coherence, so the rise comes one pair later.
COHERENCE_LAG_DAYS = 6
ROUGHEST_COHERENCE = 0.06
# The rise at which a cut is as likely as not, and the further rise that multiplies the odds by e.
COHERENCE_RISE = 0.06
COHERENCE_RISE_SCALE = 0.02
# The rule rests on 17 cuts, which cannot support more.
SUREST_COHERENCE = 0.8


def add_radar_cuts(
    events: pd.DataFrame, series: pd.DataFrame, observations: Observations, season: Season
) -> pd.DataFrame:
    """The optical `events`, with what radar shows in the long gaps of these seasons of grass."""
    if not len(observations) or not series.columns.isin([*RADAR, *COHERENCE]).any():
        return events
    unseen = _unseen_days(observations)
    if not unseen.any():
        return events
    passes = Passes.over(observations, series, season)
    by_backscatter = by_coherence = np.zeros(unseen.shape, np.float32)
    watched = np.zeros_like(unseen)
    if passes.values.keys() >= set(RADAR):
        model, backscatter = shipped_model(), Backscatter.of(passes)
        by_backscatter = model.confidence(model.expected_cuts(backscatter, unseen))
        watched = unseen & backscatter.readable
    if passes.values.keys() & set(COHERENCE):
        by_coherence = _coherence_confidence(passes, unseen)
    cuts = _as_events(_likeliest(by_backscatter, by_coherence), observations, passes, season)
    cuts, others = _merged(cuts, events.reset_index(drop=True))
    return pd.concat([_doubted(others, watched, observations, season), cuts], ignore_index=True)


def _likeliest(by_backscatter: np.ndarray, by_coherence: np.ndarray) -> pd.DataFrame:
    """From each sensor's confidence by (field-season, day). Columns: owner, day, confidence, sensor."""
    confidence = np.maximum(by_backscatter, by_coherence)
    owner, day = peaks(confidence, REPORTED)
    sensor = np.where(by_coherence[owner, day] > by_backscatter[owner, day], "coherence", "radar")
    chance = confidence[owner, day].astype(float)
    return pd.DataFrame({"owner": owner, "day": day, "confidence": chance, "sensor": sensor})


def peaks(daily: np.ndarray, lowest: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows and days that reach `lowest` and top the three weeks on either side. The first wins a tie."""
    highest = maximum_filter1d(daily, 2 * DAYS_BETWEEN_CUTS + 1, axis=1, mode="constant")
    owner, day = np.nonzero((daily == highest) & (daily >= lowest))
    apart = (np.diff(owner, prepend=-1) > 0) | (np.diff(day, prepend=0) > DAYS_BETWEEN_CUTS)
    return owner[apart], day[apart]


def _unseen_days(observations: Observations) -> np.ndarray:
    """(field-season, day): inside a long gap with green grass on at least one side. A season's ends count."""
    ndvi, day, firsts = observations.values["NDVI"], observations.day, observations.starts
    last = np.diff(observations.owner, append=-1) != 0
    owner = np.concatenate([observations.owner, observations.owner[firsts]])
    opens = np.concatenate([day, np.full(len(firsts), -1)])
    closes = np.concatenate([np.where(last, observations.length, np.roll(day, -1)), day[firsts]])
    greenest = np.concatenate([np.where(last, ndvi, np.maximum(ndvi, np.roll(ndvi, -1))), ndvi[firsts]])
    long = (closes - opens > LONGEST_SEEN_GAP_DAYS) & (greenest >= GREEN_NDVI)
    return days_between((len(observations), observations.length), owner[long], opens[long] + 1, closes[long])


def _as_events(
    cuts: pd.DataFrame, observations: Observations, passes: Passes, season: Season
) -> pd.DataFrame:
    keys = observations.keys[KEY].iloc[cuts["owner"]].reset_index(drop=True)
    start = season_starts(keys["year"], season)
    # On one line of days through all the seasons, the neighbours of a cut are the clear dates around it.
    origin, length = cuts["owner"] * observations.length, observations.length
    clear = np.concatenate(
        [[0], observations.owner * length + observations.day, [len(observations) * length]]
    )
    after = clear.searchsorted(origin + cuts["day"], "right")
    last_pass = passes.last_day(cuts["owner"].to_numpy())
    days = {
        "date": cuts["day"],
        "earliest": np.maximum(cuts["day"] - REACH_DAYS, clear[after - 1] - origin).clip(lower=0),
        "latest": np.minimum(cuts["day"] + REACH_DAYS, clear[after] - origin).clip(upper=last_pass),
    }
    dates = {name: start + pd.to_timedelta(day, "D") for name, day in days.items()}
    return keys.assign(event=MOWING, **dates, confidence=cuts["confidence"], sensor=cuts["sensor"])


def _merged(cuts: pd.DataFrame, events: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The radar cuts and the optical events, so that a cut which both show is only one of them.

    Inside a gap radar has the better date, and an unsure cut takes the images' confidence with their
    interval. Just outside it the images saw the cut itself.
    """
    mown = events[events["event"] == MOWING].reset_index(names="row")
    pairs = cuts.reset_index(names="cut").merge(mown, on=KEY, suffixes=("_radar", ""))
    pairs["apart"] = (pairs["date_radar"] - pairs["date"]).dt.days.abs()
    inside = pairs["date_radar"].between(pairs["earliest"], pairs["latest"])
    echoes = pairs.loc[~inside & (pairs["apart"] <= ECHO_DAYS), "cut"]
    same = pairs[inside & (pairs["apart"] <= SAME_CUT_DAYS) & ~pairs["cut"].isin(echoes)].sort_values("apart")
    same = same.drop_duplicates("cut").drop_duplicates("row").set_index("cut")
    backed = same[same["confidence_radar"] < np.minimum(same["confidence"], SURE)]
    cuts = cuts.copy()
    cuts.update(backed[["earliest", "latest", "confidence"]])
    return cuts.drop(echoes), events.drop(same["row"])


def _doubted(
    events: pd.DataFrame, watched: np.ndarray, observations: Observations, season: Season
) -> pd.DataFrame:
    """With less confidence in, or without, the optical cuts on days when backscatter saw none."""
    owner = pd.MultiIndex.from_frame(observations.keys[KEY]).get_indexer(
        pd.MultiIndex.from_frame(events[KEY])
    )
    day = np.minimum(season.day_of(events["date"]), observations.length - 1)
    doubtful = (events["event"] == MOWING) & (owner >= 0) & watched[owner, day]
    confidence = events["confidence"].mask(doubtful, events["confidence"] * UNCONFIRMED)
    return events.assign(confidence=confidence)[~doubtful | (confidence >= REPORTED)]


def _coherence_confidence(passes: Passes, unseen: np.ndarray) -> np.ndarray:
    """From the rise in mean coherence between the 24 days before each day and the 24 after, less the lag."""
    confidence = np.zeros(unseen.shape, np.float32)
    coherence = shift(passes.coherence(), (0, -COHERENCE_LAG_DAYS), order=0, cval=np.nan)
    growing = np.where(passes.within(COHERENCE_DAYS), coherence, np.nan)
    readable = passes.is_steady(growing, ROUGHEST_COHERENCE)[:, None] & between_passes(coherence)
    owner, day = np.nonzero(unseen & passes.within(COHERENCE_DAYS) & readable)
    sums, counts = window_sums(coherence, owner, day, (-SIDE_DAYS, 0, SIDE_DAYS))
    rise = np.diff(sums / counts)[:, 0]
    confidence[owner, day] = SUREST_COHERENCE * expit((rise - COHERENCE_RISE) / COHERENCE_RISE_SCALE)
    return confidence
