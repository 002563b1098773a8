"""The many names under which bands are stored, and what each kind of quality layer says about cloud."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from grazing_core.errors import InputError
from grazing_core.imagery.bands import COHERENCE, MEASURES, OPTICAL
from grazing_core.imagery.masks import CLEAR_FMASK_CLASSES, CLEAR_SCENE_CLASSES, CLEAR_SHARE
from grazing_core.sources.notices import Log
from grazing_core.sources.tables.columns import without_unit
from grazing_core.sources.units import without_fill
from grazing_core.wording import listed

_COMMON_NAMES = {
    "B01": "coastal coastalaerosol nbartcoastalaerosol",
    "B02": "blue nbartblue",
    "B03": "green nbartgreen",
    "B04": "red nbartred",
    "B05": "re1 rededge1 nbartrededge1",
    "B06": "re2 rededge2 nbartrededge2",
    "B07": "re3 rededge3 nbartrededge3",
    "B08": "nir nir1 nearinfrared nbartnir1",
    "B8A": "b08a nir08 nir2 narrownir nirnarrow re4 rededge4 nbartnir2",
    "B09": "nir09 watervapor watervapour",
    # Digital Earth Australia counts its short-wave bands from 2.
    "B11": "swir1 swir16 nbartswir2",
    "B12": "swir2 swir22 nbartswir3",
    "NDVI": "",
    "VV": "sigma0vv gamma0vv vvdb",
    "VH": "sigma0vh gamma0vh vhdb",
    "elevation": "dem dsm dtm elev altitude height copdem nasadem srtm terrain dgm",
    "clear": "isclear clearmask clearsky cloudfree clearfraction clearshare",
    "valid": "validfraction",
    "mask": "",
    "cloud": "cloudy iscloud iscloudy cloudmask clouds clm qa60 cloudfraction cloudshare",
    "SCL": "sceneclassification",
    "fmask": "oafmask",
    "qa_pixel": "",
    "s2cloudless": "oas2cloudlessmask",
    "clear_score": "cscdf cs",
    "cloud_percent": "cloudprobability cloudprob mskcldprb cld cloudcover cloudpct cloudpercentage "
    "cloudcoverage cloudcoveragepercent",
}
# The word, the days between the two passes and the polarisation, as in "coh12_vv" or "VV_coherence".
_COHERENCE_NAMES = {
    key: band
    for word in ("coh", "cohe", "coherence", "insarcoherence")
    for days in ("", "6", "12", "6d", "12d", "6day", "12day")
    for mark, band in (*zip(("vv", "vh", "1", "2"), COHERENCE), ("", "coherence_1"))
    for key in (word + days + mark, word + mark + days, mark + word + days)
}
_BY_KEY = {
    **_COHERENCE_NAMES,
    **{name.casefold().replace("_", ""): name for name in _COMMON_NAMES},
    **{f"b{band[2]}": band for band in OPTICAL if band[1] == "0"},
    **{alias: name for name, aliases in _COMMON_NAMES.items() for alias in aliases.split()},
}
_MEANS, _MEDIANS, _MODES = {"avg", "mean", "average"}, {"median", "p50"}, {"mode", "majority"}
_AVERAGES = _MEANS | _MEDIANS
_WORD = re.compile(r"[^\W_]+")
_NUMBERED = re.compile(r"band(\d+a?|unnamed)")
# Tiles, times and the parts of a product's id, as against "p90" and "band2".
_SCENE_WORD = re.compile(r"(?!(p|pct|q|band)\d+$).*\d.*|[a-f]{4}")
_DECORATION = re.compile(
    r"s1|s2|l2a|sentinel[12]?|hls[sl]30|020|[126]0m|reflectance|refl|boa|value|raw|db|optical|sar"
)
# The threshold that Cloud Score+ recommends, and s2cloudless's usual one in percent.
CLEAR_SCORE = 0.6
CLOUD_PERCENT = 40
LAST_FMASK_CLASS = 5

# From a layer's values to where the ground is seen. A table's means of masks lie between their classes.
MASKS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "clear": lambda values: values >= CLEAR_SHARE,
    # It may say only that there is data, so it does not overrule the others.
    "valid": lambda values: values >= CLEAR_SHARE,
    "mask": lambda values: values >= CLEAR_SHARE,
    "cloud": lambda values: ~(values > 1 - CLEAR_SHARE),
    "SCL": lambda values: np.isin(np.rint(values), CLEAR_SCENE_CLASSES),
    "fmask": lambda values: np.isin(np.rint(values), CLEAR_FMASK_CLASSES),
    # HLS's bits 0 to 4: cirrus, cloud, beside cloud, shadow and snow.
    "fmask_bits": lambda values: values % 2**5 == 0,
    # Landsat's bits 0 to 5: fill, beside cloud, cirrus, cloud, shadow and snow.
    "qa_pixel": lambda values: values % 2**6 == 0,
    "s2cloudless": lambda values: np.rint(values) == 1,
    "clear_score": lambda values: values >= CLEAR_SCORE,
    "cloud_percent": lambda values: ~(values >= CLOUD_PERCENT),
}
YES_OR_NO = ("clear", "valid", "mask", "cloud")
_CLASSES = ("SCL", "fmask", "qa_pixel", "s2cloudless")
# The first was empty from 2022 to 2024, and the second is a whole scene's. Any other mask is better.
_COARSE_MASKS = ("qa60", "cloudcover")


def band_of(name: object) -> str | None:
    """What a column or variable holds: "B4", "red", "avg(B04)" and "B04_10m" are all B04."""
    if (mask := _BY_KEY.get(_key(name, _MODES))) in MASKS:
        return mask
    return _BY_KEY.get(_key(name))


def is_numbered(name: str) -> bool:
    """Whether a name only gives a number, as "Band 4" and "avg(band_0)" do: a place, or any sensor's band."""
    return bool(_NUMBERED.fullmatch(_key(name)))


def with_places(names: Sequence[str]) -> list[str]:
    """The names, with b4 as band4 where it is a place: Earth Engine numbers an upload's layers from b1."""
    words = {word for name in names for word in _WORD.findall(name)}
    if "b1" not in words or "b8a" in words:
        return list(names)
    return [_WORD.sub(lambda word: re.sub(r"^b(?=\d+$)", "band", word[0]), name) for name in names]


def bands_of(names: Sequence[str]) -> list[str | None]:
    """`band_of` each of a file's names."""
    return list(map(band_of, with_places(names)))


def band_in(name: str) -> str | None:
    """The one band that a longer name mentions, as a file's does in T33UXP_20210501_B04_10m."""
    return _split_band(name)[0]


def _split_band(name: str) -> tuple[str | None, list[str]]:
    """The band that a name mentions, and its other words."""
    words = _words(name)
    for length in (3, 2, 1):
        runs = {at: "".join(words[at : at + length]) for at in range(len(words) - length + 1)}
        found = {_BY_KEY[run]: at for at, run in runs.items() if run in _BY_KEY and run != "cs"}
        if len(found) == 1:
            band, at = found.popitem()
            return band, words[:at] + words[at + length :]
        if found:
            break
    return None, words


def best_names(names: Mapping[str, str], band: str) -> list[str]:
    """Of names for one band, each with its text but for any date, those that stand for a field.

    The plainest are best: "NDVI_mean", then "NDVI_median", and not "NDVI_p90" or "NDVI_texture". Several
    are passes of one day, or spellings.
    """
    usual = _AVERAGES | _MODES if band in MASKS else _AVERAGES
    ranks, qualifiers = {}, {}
    for name, text in names.items():
        words = {word for word in _split_band(text)[1] if not _DECORATION.fullmatch(word)}
        qualifiers[name] = frozenset(word for word in words - usual if not _SCENE_WORD.fullmatch(word))
        is_coarse = any(mask in _key(text) for mask in _COARSE_MASKS)
        # A mean of classes is no class.
        is_second = not words & _MODES if band in _CLASSES else bool(words & (_MEDIANS | _MODES))
        ranks[name] = (len(qualifiers[name]), is_coarse, is_second)
    best = [name for name in names if ranks[name] == min(ranks.values())]
    if band not in MASKS and len({qualifiers[name] for name in best}) > 1:
        raise InputError(
            f"{listed(best)} hold different things, and none is plainly a band's mean. Name each after its "
            "band, as B04 or NDVI, and delete the others."
        )
    return best


def one_name_each(bands: Mapping[str, str | None]) -> dict[str, str]:
    """From each name's band, if any, to each band's best name."""
    chosen = {}
    for band in dict.fromkeys(filter(None, bands.values())):
        best = best_names({name: name for name in bands if bands[name] == band}, band)
        if len(best) > 1 and band in MEASURES and band not in COHERENCE:
            raise InputError(f"{listed(best)} all name the band {band}. Keep one of them.")
        chosen[band] = best[0]
    return chosen


def bands_among(names: list[str]) -> dict[str, str]:
    """Each band that is present, with the name that holds it."""
    return one_name_each(dict(zip(names, bands_of(names))))


def named_bands(names: list[str], expected: int, what: str) -> list[str | None]:
    """The user's names for `expected` unnamed layers, in order. "skip" leaves one out."""
    if len(names) != expected:
        raise InputError(
            f"It has {expected} {what} without a known band name, and --bands gave {len(names)} names. "
            "Name each in order, as in --bands B04 B08 SCL, with 'skip' for one to leave out."
        )
    if unknown := [name for name in names if name != "skip" and band_of(name) is None]:
        raise InputError(
            f"--bands has {listed(unknown)}. Known bands: {', '.join(MEASURES)}, SCL, elevation."
        )
    bands = [band_of(name) for name in names]
    if twice := {band for band in bands if band and bands.count(band) > 1}:
        raise InputError(f"--bands names {listed(sorted(twice))} twice. Give 'skip' for all but one.")
    return bands


def _words(name: str) -> list[str]:
    # "Band 4" is one word. So is "red edge", which is not red.
    return _WORD.findall(re.sub(r"(?<=band)[ _](?=\d)|(?<=red)[ _.-](?=edge)", "", name.casefold()))


def _key(name: object, without: Collection[str] = ()) -> str:
    words = (word for word in _words(without_unit(name)) if word not in _AVERAGES and word not in without)
    return "".join(word for word in words if not _DECORATION.fullmatch(word))


def brightness(bands: Mapping[str, np.ndarray]) -> np.ndarray:
    """What cloud raises, on any scale: a visible band, or else the inverse of NDVI. NaN without either."""
    for band in ("B02", "B03", "B04"):
        if band in bands:
            return bands[band]
    if "NDVI" in bands:
        return 1 / np.where(without_fill(bands["NDVI"]) > 0, bands["NDVI"], np.nan)
    return np.full(len(next(iter(bands.values()))), np.nan)


def mask_kind(name: str, values: np.ndarray, visible: np.ndarray, log: Log) -> tuple[str, float]:
    """The entry of `MASKS` that suits these values, and the factor that brings them to its scale."""
    known = values[np.isfinite(values)]
    if name == "mask" and _marks_cloud(values, visible):
        log.note("Its 'mask' is taken as 1 for cloud. Name it 'clear' if it is 1 for clear.")
        name = "cloud"
    # A weighted mean of ones can come out just over 1.
    largest, has_fractions = known.max(initial=0).round(5), (known % 1).any()
    if name == "fmask" and has_fmask_bits(values, visible):
        name = "fmask_bits"
    if name in ("fmask_bits", "qa_pixel") and has_fractions:
        raise InputError(
            "Its quality bits have been averaged, which makes them meaningless. Export their mode, or mask "
            "the cloud first and export the clear share of each field as 'clear'."
        )
    # Small whole numbers are classes of cloud.
    if name in ("cloud", "clear", "valid") and (1 if has_fractions else 10) < largest <= 100:
        return ("cloud_percent", 1) if name == "cloud" else (name, 0.01)
    if name == "cloud_percent" and largest <= 1 and has_fractions:
        return name, 100
    # Earth Engine's own example divides every band by 10,000.
    if name == "SCL" and 0 < largest < 0.01:
        return name, 10_000
    return name, 1


def has_fmask_bits(fmask: np.ndarray, visible: np.ndarray) -> bool:
    """Whether an Fmask is HLS's. Digital Earth Australia's has classes up to 5, and 0 only without data."""
    beyond_classes = (fmask > LAST_FMASK_CLASS) & ~(fmask >= np.iinfo(np.uint8).max)
    return bool(beyond_classes.any() or 2 * ((fmask == 0) & (visible > 0)).sum() > (fmask == 1).sum())


def _marks_cloud(mask: np.ndarray, visible: np.ndarray) -> bool:
    """A layer named only "mask" is 1 on good data in some tools and on cloud in others. Cloud is brighter."""
    marked, unmarked = (visible[(visible > 0) & side] for side in (mask >= 0.5, mask < 0.5))
    if not len(marked):
        return bool(len(unmarked))
    return bool(len(unmarked) and np.median(marked) > 1.5 * np.median(unmarked))
