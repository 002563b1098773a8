"""The facts about each catalogue: where it is, what it calls things, and how its numbers are scaled."""

from collections.abc import Mapping
from dataclasses import dataclass

from grazing_core.errors import InputError
from grazing_core.imagery.bands import OPTICAL
from grazing_core.imagery.masks import CLEAR_FMASK_CLASSES, CLEAR_SCENE_CLASSES
from grazing_core.sources.offsets import OFFSET

REFLECTANCE_SCALE = 10_000
ESA_OFFSET = round(OFFSET * REFLECTANCE_SCALE)
# Without one of these a scene is of no use. It can do without any other band.
ESSENTIAL_BANDS = ("B04", "B08", "VV", "elevation")


@dataclass(frozen=True)
class Mask:
    """An asset that says which pixels show the ground."""

    asset: str
    clear: tuple[int, ...]
    nodata: int = 0


@dataclass(frozen=True)
class AssetScheme:
    """How items name and store their bands. An item's assets tell which scheme it follows."""

    name: str
    sensor: str
    assets: Mapping[str, str]
    nodata: float
    masks: tuple[Mask, ...] = ()
    # "none": never any. "baseline": as ESA made it. "unreliable": the metadata may be wrong.
    offset: str = "none"


@dataclass(frozen=True)
class Provider:
    title: str
    url: str
    collections: Mapping[str, tuple[str, ...]]
    # Longitude and latitude of some grassland that the catalogue covers, for checking it.
    trial_site: tuple[float, float]


def _optical(*assets: str) -> dict[str, str]:
    """Pair assets with the bands B01 to B12. An empty name is a band that the catalogue lacks."""
    return {band: asset for band, asset in zip(OPTICAL, assets, strict=True) if asset}


# fmt: off
ASSET_SCHEMES = (
    AssetScheme("planetary-computer", "optical", _optical(*OPTICAL), 0,
           (Mask("SCL", CLEAR_SCENE_CLASSES),), offset="baseline"),
    AssetScheme("earth-search", "optical",
           _optical("coastal", "blue", "green", "red", "rededge1", "rededge2", "rededge3",
                    "nir", "nir08", "nir09", "swir16", "swir22"), 0,
           (Mask("scl", CLEAR_SCENE_CLASSES),), offset="unreliable"),
    AssetScheme("digital-earth-australia", "optical",
           _optical("nbart_coastal_aerosol", "nbart_blue", "nbart_green", "nbart_red", "nbart_red_edge_1",
                    "nbart_red_edge_2", "nbart_red_edge_3", "nbart_nir_1", "nbart_nir_2", "",
                    "nbart_swir_2", "nbart_swir_3"), -999,
           # s2cloudless is the better at cloud, and only Fmask finds shadow and snow.
           (Mask("oa_fmask", CLEAR_FMASK_CLASSES), Mask("oa_s2cloudless_mask", (1,)),
            Mask("oa_nbart_contiguity", (1,), nodata=255))),
    AssetScheme("sentinel-1-rtc", "radar", {"VV": "vv", "VH": "vh"}, -32768),
    AssetScheme("copernicus-dem", "elevation", {"elevation": "data"}, -32767),
)
# fmt: on

PROVIDERS = {
    "planetary-computer": Provider(
        "Planetary Computer",
        "https://planetarycomputer.microsoft.com/api/stac/v1",
        {"optical": ("sentinel-2-l2a",), "radar": ("sentinel-1-rtc",), "elevation": ("cop-dem-glo-30",)},
        trial_site=(5.72, 53.07),
    ),
    "earth-search": Provider(
        "Earth Search",
        "https://earth-search.aws.element84.com/v1",
        # Each of the two lacks months that the other has.
        {"optical": ("sentinel-2-c1-l2a", "sentinel-2-l2a"), "elevation": ("cop-dem-glo-30",)},
        trial_site=(5.72, 53.07),
    ),
    "digital-earth-australia": Provider(
        "Digital Earth Australia",
        "https://explorer.dea.ga.gov.au/stac",
        {"optical": ("ga_s2am_ard_3", "ga_s2bm_ard_3", "ga_s2cm_ard_3")},
        trial_site=(148.55, -34.45),
    ),
}
DEFAULT_PROVIDER = "planetary-computer"
SHORT_NAMES = {"pc": "planetary-computer", "mpc": "planetary-computer", "dea": "digital-earth-australia"}

SENSOR_TITLES = {"optical": "Sentinel-2", "radar": "Sentinel-1", "elevation": "elevation"}
# Collections that leave ESA's values alone, although their layout's metadata is otherwise unreliable.
UNALTERED_COLLECTIONS = ("sentinel-2-c1-l2a",)
# Radar and elevation assets have such plain names that the collection or the id must vouch for them.
COLLECTION_WORDS = {"optical": "", "radar": "rtc", "elevation": "dem"}

# The providers' own buckets.
BUCKET_REGIONS = {
    "dea-public-data": "ap-southeast-2",
    "copernicus-dem-30m": "eu-central-1",
    "sentinel-s2-l2a": "eu-central-1",
    "sentinel-cogs": "us-west-2",
    "e84-earth-search-sentinel-data": "us-west-2",
}
AZURE_DOMAIN = ".blob.core.windows.net"
PLANETARY_COMPUTER_TOKENS = "https://planetarycomputer.microsoft.com/api/sas/v1/token"
# Other catalogues list files in these storage accounts too.
PLANETARY_COMPUTER_ACCOUNTS = ("sentinel2l2a01", "sentinel1euwestrtc", "elevationeuwest")


def provider_at(url: str) -> str | None:
    """The name of the provider with this address, if any."""
    return next((name for name, provider in PROVIDERS.items() if provider.url == url), None)


def find_provider(name: str | None) -> Provider:
    """The provider of that name, however it is spaced or capitalised."""
    names = {key.replace("-", ""): key for key in PROVIDERS} | SHORT_NAMES
    letters = "".join(filter(str.isalnum, (name or DEFAULT_PROVIDER).lower()))
    if letters not in names:
        raise InputError(
            f"There is no provider called {name!r}. Choose one of {', '.join(PROVIDERS)}, "
            "or give a catalogue's address with --stac-url."
        )
    return PROVIDERS[names[letters]]
