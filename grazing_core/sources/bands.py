"""The many names under which bands are stored, and what each kind of quality layer says about cloud."""

import re
from collections.abc import Callable, Mapping, Sequence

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
    "clear": "isclear clearmask clearsky valid cloudfree clearfraction clearshare validfraction",
    "mask": "",
    "cloud": "cloudy iscloud iscloudy cloudmask clouds clm qa60 cloudfraction cloudshare",
    "SCL": "sceneclassification",
    "fmask": "oafmask",
    "qa_pixel": "",
    "s2cloudless": "oas2cloudlessmask",
    "clear_score": "cscdf cs",
    "cloud_percent": "cloudprobability cloudprob mskcldprb cld cloudcover cloudpct cloudpercentage",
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
    **{f"band{band[1:]}".casefold(): band for band in ("B8A", "B11", "B12")},
    **{alias: name for name, aliases in _COMMON_NAMES.items() for alias in aliases.split()},
}
_AVERAGES = ("avg", "mean", "average", "median")
_OTHER_STATISTICS = frozenset(
    {"sd", "std", "stdev", "stddev", "var", "variance", "min", "max", "range", "sum", "count"}
)
_NUMBERED = re.compile(r"(?:(?:avg|mean|median)\W)?band[ _]?(\d+|unnamed)\W?", re.IGNORECASE)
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
YES_OR_NO = ("clear", "mask", "cloud")


def band_of(name: object) -> str | None:
    """What a column or variable holds: "B4", "red", "avg(B04)" and "B04_10m" are all B04."""
    words = _words(without_unit(name))
    return _BY_KEY.get("".join(w for w in words if w not in _AVERAGES and not _DECORATION.fullmatch(w)))


def is_numbered(name: str) -> bool:
    """Whether a name only gives a number, as "Band 1" and "avg(band_0)" do."""
    return bool(_NUMBERED.fullmatch(name))


def bands_of(names: Sequence[str]) -> list[str | None]:
    """`band_of` each of a file's names. Reflectance has no band 10, so beside one "band 11" is not B11."""
    are_places = any((found := _NUMBERED.fullmatch(name)) and found[1] == "10" for name in names)
    return [None if are_places and is_numbered(name) else band_of(name) for name in names]


def statistic_rank(name: str) -> int:
    """How well a column stands for a field: 0 for a mean, then a plain name, a median and any other."""
    words = set(_words(name))
    if words & _OTHER_STATISTICS:
        return 3
    if "median" in words:
        return 2
    return 0 if words.intersection(_AVERAGES) else 1


def band_in(name: str) -> str | None:
    """The one band that a longer name mentions, as a file's does in T33UXP_20210501_B04_10m."""
    words = _words(name)
    for length in (3, 2, 1):
        runs = ("".join(words[start : start + length]) for start in range(len(words) - length + 1))
        if found := {_BY_KEY[run] for run in runs if run in _BY_KEY and run not in ("cs", "raw")}:
            return found.pop() if len(found) == 1 else None
    return None


def bands_among(names: list[str]) -> dict[str, str]:
    """Each band that is present, with the name that holds it. A mean is preferred to a median."""
    candidates: dict[str, list[str]] = {}
    for name, band in zip(names, bands_of(names)):
        if band:
            candidates.setdefault(band, []).append(name)
    chosen = {}
    for band, rivals in candidates.items():
        best = [name for name in rivals if "median" not in _words(name)] or rivals
        if len(best) > 1 and band in MEASURES and band not in COHERENCE:
            raise InputError(f"{listed(best)} all name the band {band}. Keep one of them.")
        chosen[band] = best[0]
    return chosen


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
    return [band_of(name) for name in names]


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())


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
    largest, has_fractions = known.max(initial=0), (known % 1).any()
    if name == "fmask" and has_fmask_bits(values, visible):
        name = "fmask_bits"
    if name in ("fmask_bits", "qa_pixel") and has_fractions:
        raise InputError(
            "Its quality bits have been averaged, which makes them meaningless. Export their mode, or mask "
            "the cloud first and export the clear share of each field as 'clear'."
        )
    # Small whole numbers are classes of cloud.
    if name in ("cloud", "clear") and (1 if has_fractions else 10) < largest <= 100:
        return ("cloud_percent", 1) if name == "cloud" else (name, 0.01)
    if name == "cloud_percent" and largest <= 1 and has_fractions:
        return name, 100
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
