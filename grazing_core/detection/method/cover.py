"""Whether a field was grass in a season, and when it was ploughed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from grazing_core.detection.method.cover_scores import FITTED, Scores, Summer, cover_features
from grazing_core.detection.method.coverage import LONGEST_GAP_DAYS
from grazing_core.detection.method.events import FULL_SWARD_NDVI
from grazing_core.detection.method.ground_series import LITTER_NDTI, Ground, Spans, dates_of
from grazing_core.detection.method.ploughing import BARE_NDVI, BARE_SWARD, BareSpells
from grazing_core.labels import PLOUGHING
from grazing_core.seasons import Season
from grazing_core.sentences import picked, worded

GRASS, ARABLE, WOODY, UNKNOWN = "grass", "arable", "woody", "unknown"
NOT_GRASS = (ARABLE, WOODY)

# A crop needs a date in the season on which the sward was at least this thin.
OPEN_SWARD = 0.55
# The most that a field scores if it may only be parched.
MAYBE_DROUGHT = 0.45
# From the first crop score only a cut shows grass. From the second a field is never ok, though not accused.
MAYBE_CROP, DOUBTFUL_CROP = 0.07, 0.15
# A long gap can hide the stubble that would raise the score, so there the same two limits are lower.
MAYBE_HIDDEN_CROP, DOUBTFUL_HIDDEN_CROP = 0.02, 0.07
# From the first thin-canopy score only a sure cut shows grass. From the second it is in doubt.
MAYBE_THIN_CANOPY, THIN_CANOPY = 0.15, 0.5
# Crowns shade each other. The geometric mean of red and near infrared is about 0.14 on green grass.
FOREST_BRIGHTNESS, SHADED_BRIGHTNESS = 0.08, 0.105
SHADED_SWIR = 0.19
FEWEST_CANOPY_DATES = 4
# A closed canopy that never reaches this NDVI is seen through haze, as in top-of-atmosphere data. With no
# band to tell that haze, it can lower NDVI for two dates running, so a sward's fall has to be deeper.
CLEAN_NDVI = 0.82
SWARD_FALL, HAZY_SWARD_FALL = 0.1, 0.22
# A season with this share of its dates under cloud, and this many, has had no cloud mask.
UNMASKED_SHARE, UNMASKED_DATES = 0.1, 4
# Thick cloud is left out by its brightness, so that matters only from this many thin ones.
THIN_CLOUDS = 2
# Given to what the unfitted rules find. It is not calibrated.
RULE_CONFIDENCE = 0.95

_HIDDEN_HARVEST = "It may be a crop: the season is somewhat like one, and a long gap could hide its harvest."
_UNSEEN = "No clear date of the growing months shows whether it is grass."
_NEEDS_A_CUT = (
    "Without the short-wave bands, only a clear cut that grows back tells grass from crops or trees."
)


@dataclass(frozen=True)
class Cover:
    """`seasons` is indexed like the keys that were asked about. Its columns:

    - `cover`: grass, arable, woody, or unknown where only a cut would tell grass from trees;
    - `cover_doubt`: not accused, but too like a crop or trees to be ok;
    - `cover_reason`: a sentence, or "" for grass;
    - `thin_canopy`: like vines or an orchard, whose mown alleys pass for a faint cut;
    - `sward_fell`: NDVI fell and stayed down, as it does after a cut and not under haze over trees;
    - `lush_sward`: full in spring and unlike a crop, as were the swards on which the radar learned its cuts;
    - `unmasked`: so many of its dates show cloud that nothing in the season can be trusted;
    - `bare_from`: the first date of bare soil. A drop that ends on or after it is no cut.

    `events` has a ploughing for each arable field-season.
    """

    seasons: pd.DataFrame
    events: pd.DataFrame


@dataclass(frozen=True)
class Evidence:
    """What was seen of each field-season, before any fitted score is applied.

    `just_bare` marks a drop that no date confirms yet. The two dates lie on either side of the barest ground.
    """

    features: pd.DataFrame
    ploughed: np.ndarray
    just_bare: np.ndarray
    earliest: np.ndarray
    latest: np.ndarray

    @classmethod
    def of(cls, rows: pd.DataFrame, keys: pd.DataFrame, season: Season) -> Self:
        field, ids = pd.factorize(keys["field_id"])
        owner, owners = pd.factorize(rows["field_id"])
        ground = Ground.of(rows, ids.get_indexer(owners)[owner], field[keys["latitude"] < 0])
        spells, spans = BareSpells.of(ground), Spans.of(field, keys["year"].to_numpy(), season)
        summer = Summer.of(field, spans, keys["latitude"].to_numpy(float))
        ploughed = spells.ploughed(spans, summer.spans)
        just_bare = spells.just_bare(spans)
        barest = ground.between(summer.spans.start, summer.spans.end).row_of_lowest(ground.sward)
        shown = np.select([ploughed >= 0, just_bare >= 0], [ploughed, just_bare], barest)
        earliest, latest = (dates_of(moment) for moment in spells.interval(shown, spans.start))
        return cls(cover_features(spells, summer), ploughed >= 0, just_bare >= 0, earliest, latest)


@dataclass(frozen=True)
class Case:
    """`reason` takes the dates on either side of the ground becoming bare."""

    applies: np.ndarray
    cover: str
    reason: Callable[[pd.Timestamp, pd.Timestamp], str] | str = ""
    doubt: bool = False
    bare: bool = False
    thin: bool = False


def read_cover(rows: pd.DataFrame, keys: pd.DataFrame, season: Season) -> Cover:
    """`rows` are `clear_rows` of all dates, snow included. `keys` has field_id, year and latitude.

    A season is judged by its own dates, the year before it, and up to 30 days after it that belong to no
    other season.
    """
    return judge_cover(Evidence.of(rows, keys, season), keys)


def judge_cover(evidence: Evidence, keys: pd.DataFrame, scores: Scores = FITTED) -> Cover:
    crop, hidden_crop = crop_scores(evidence.features, scores)
    cases = _cases(evidence, crop, hidden_crop, scores)
    chosen = np.argmax([case.applies for case in cases], axis=0)
    seasons = pd.DataFrame(
        {
            "cover": picked(chosen, [case.cover for case in cases]),
            "cover_doubt": np.array([case.doubt for case in cases])[chosen],
            "cover_reason": _reasons(cases, chosen, evidence),
            "thin_canopy": np.array([case.thin for case in cases])[chosen],
            "unmasked": _is_unmasked(evidence.features),
            "sward_fell": _sward_fell(evidence.features),
            "lush_sward": ~(evidence.features["spring NDVI"] < FULL_SWARD_NDVI)
            & (hidden_crop < MAYBE_HIDDEN_CROP),
            "bare_from": pd.Series(evidence.latest).where(np.array([case.bare for case in cases])[chosen]),
        }
    )
    by_rule = evidence.ploughed | evidence.features["bare all summer"]
    events = pd.DataFrame(keys[["field_id", "year"]]).assign(
        event=PLOUGHING,
        date=evidence.latest - (evidence.latest - evidence.earliest) // 2,
        earliest=evidence.earliest,
        latest=evidence.latest,
        confidence=np.where(by_rule, np.maximum(crop, RULE_CONFIDENCE), crop),
        sensor="optical",
    )
    arable = (seasons["cover"] == ARABLE).to_numpy()
    return Cover(seasons.set_axis(keys.index), events[arable].reset_index(drop=True))


def crop_scores(features: pd.DataFrame, scores: Scores) -> tuple[np.ndarray, np.ndarray]:
    """The score where the sward was seen to open, and where it may have done so in a gap. Otherwise zero."""
    thinnest = features[["lowest", "lowest for long", "lowest after a fall"]].min(axis=1)
    short_wave = features["has short-wave"]
    shows_soil = (features["lowest NDTI"] < LITTER_NDTI) | (features["lowest at sowing"] < BARE_SWARD)
    may_be_parched = (thinnest >= BARE_SWARD) & ~(short_wave & shows_soil)
    score = np.where(short_wave, scores.crop(features), scores.crop_by_ndvi(features))
    score = np.minimum(score, np.where(may_be_parched, MAYBE_DROUGHT, 1))
    # The dates that would have confirmed bare soil may have been lost too.
    hidden = np.where(features["lowest after a fall"] < BARE_SWARD, 1, score)
    return (
        np.where(features["scores apply"] & (thinnest < OPEN_SWARD), score, 0),
        np.where(features["scores apply"] & (features["longest gap"] > LONGEST_GAP_DAYS), hidden, 0),
    )


def _cases(evidence: Evidence, crop: np.ndarray, hidden_crop: np.ndarray, scores: Scores) -> list[Case]:
    """The first that applies decides."""
    features = evidence.features
    short_wave = features["has short-wave"].to_numpy()
    arable = crop >= np.where(short_wave, scores.arable_from, scores.arable_by_ndvi_from)
    fell = _sward_fell(features)
    # Some meadows are as dark as trees in the red and near infrared, but not in the short-wave.
    shaded = (features["canopy dates"] >= FEWEST_CANOPY_DATES) & (features["canopy short-wave"] < SHADED_SWIR)
    brightness = features["canopy brightness"].where(shaded & ~fell).to_numpy()
    thin = np.where(short_wave, scores.thin_canopy(features), 0)
    fitting = features["scores apply"].to_numpy()
    dark = "Its green is dark, like the crowns of trees."
    rows_of_trees = "It never closed into a dense sward, like vines, an orchard or scrub."
    # Where some cloud got through, only the short-wave bands or weeks without green show bare soil.
    may_be_cloud = (features["clouds"] > 0) & (features["lowest for long"] >= BARE_NDVI)
    return [
        Case(
            may_be_cloud.to_numpy() & ~short_wave & (evidence.ploughed | arable),
            UNKNOWN,
            _bare_or_cloud,
            doubt=True,
        ),
        Case(evidence.ploughed, ARABLE, _ploughed, bare=True),
        Case(features["bare all summer"].to_numpy(), ARABLE, _never_green, bare=True),
        Case(arable, ARABLE, _cropped, bare=True),
        Case(brightness < FOREST_BRIGHTNESS, WOODY, f"Wooded. {dark}"),
        Case(evidence.just_bare, UNKNOWN, _just_bare, doubt=True, bare=True),
        Case(crop >= DOUBTFUL_CROP, UNKNOWN, _nearly_bare, doubt=True),
        Case(hidden_crop >= DOUBTFUL_HIDDEN_CROP, UNKNOWN, _HIDDEN_HARVEST, doubt=True),
        Case(brightness < SHADED_BRIGHTNESS, UNKNOWN, f"It may not be grass. {dark}", doubt=True),
        Case(
            fitting & ~fell & (thin >= THIN_CANOPY),
            UNKNOWN,
            f"It may not be grass. {rows_of_trees}",
            doubt=True,
        ),
        Case(thin >= MAYBE_THIN_CANOPY, UNKNOWN, f"It may not be grass. {rows_of_trees}", thin=True),
        Case(short_wave & (crop >= MAYBE_CROP), UNKNOWN, _nearly_bare),
        Case(short_wave & (hidden_crop >= MAYBE_HIDDEN_CROP), UNKNOWN, _HIDDEN_HARVEST),
        Case(features["unseen"].to_numpy(), UNKNOWN, _UNSEEN),
        Case(~short_wave, UNKNOWN, _NEEDS_A_CUT),
        Case(np.ones(len(crop), bool), GRASS),
    ]


def _reasons(cases: list[Case], chosen: np.ndarray, evidence: Evidence) -> pd.Series:
    dates = pd.DataFrame({"earliest": evidence.earliest, "latest": evidence.latest})
    reasons = [
        case.reason if isinstance(case.reason, str) else worded(dates[chosen == number], case.reason)
        for number, case in enumerate(cases)
    ]
    return picked(chosen, reasons)


def _sward_fell(features: pd.DataFrame) -> np.ndarray:
    hazy = (features["highest near infrared"] == 0) & (features["highest NDVI"] < CLEAN_NDVI)
    return np.asarray(features["lasting fall"] >= np.where(hazy, HAZY_SWARD_FALL, SWARD_FALL))


def _is_unmasked(features: pd.DataFrame) -> pd.Series:
    often = features["clouds"] >= np.maximum(UNMASKED_SHARE * features["dates"], UNMASKED_DATES)
    return often & (features["thin clouds"] >= THIN_CLOUDS)


def _day(date: pd.Timestamp) -> str:
    return f"{date.day} {date.month_name()} {date.year}"


def _ploughed(earliest: pd.Timestamp, latest: pd.Timestamp) -> str:
    return f"Ploughed or harvested: the soil was laid bare between {_day(earliest)} and {_day(latest)}."


def _never_green(_: pd.Timestamp, latest: pd.Timestamp) -> str:
    return f"Bare ground: it was bare on {_day(latest)}, and no picture of the summer shows it green."


def _cropped(_: pd.Timestamp, latest: pd.Timestamp) -> str:
    return f"Arable or ploughed: bare soil or stubble on {_day(latest)}, and the season looks like a crop's."


def _just_bare(_: pd.Timestamp, latest: pd.Timestamp) -> str:
    return f"It may have been ploughed: it looked bare on {_day(latest)}, and no later date confirms that."


def _nearly_bare(_: pd.Timestamp, latest: pd.Timestamp) -> str:
    return f"It may be a crop or newly sown: the ground was nearly bare on {_day(latest)}."


def _bare_or_cloud(_: pd.Timestamp, latest: pd.Timestamp) -> str:
    return f"It looked bare on {_day(latest)}, but so does cloud, which the mask missed on other dates."
