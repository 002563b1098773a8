"""GeoTIFF and JPEG 2000 files: which band and date each of their layers is."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import prod
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
from rasterio.enums import MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from grazing_core.errors import InputError
from grazing_core.imagery.bands import OPTICAL
from grazing_core.sources import limits, products
from grazing_core.sources.archives import existing
from grazing_core.sources.bands import band_in, band_of, named_bands, with_places
from grazing_core.sources.offsets import OFFSET
from grazing_core.sources.rasters.layers import Layer, Slices, checked_grid
from grazing_core.sources.tables.columns import find_column
from grazing_core.sources.tables.dates import date_in_name, split_date
from grazing_core.sources.units import COUNTS_SCALE, Hints
from grazing_core.sources.vectors.geometry import parse_crs
from grazing_core.wording import listed

# TIFF's own date tag is left out, since it says when the file was written.
DATE_TAGS = ("acquisition_date", "sensing_time", "sensing_date", "datetime", "date", "time")
FOLDERS_SEARCHED = 4
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


@contextmanager
def open_image(path: Path | str) -> Iterator[rasterio.DatasetReader]:
    """With GDAL's side files, such as .aux.xml and .tfw. Neither they nor the file can point elsewhere."""
    path = existing(path)
    driver = "JP2OpenJPEG" if path.suffix.lower() == ".jp2" else "GTiff"
    try:
        with (
            # GDAL then asks for each side file by name, and does not list a folder of thousands.
            rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="TRUE", **limits.GDAL_OFFLINE),
            rasterio.open(path, driver=driver) as image,
        ):
            _refuse_pointers(path, image)
            yield image
    except RasterioError as error:
        raise InputError(
            f"It cannot be read as an image ({error.__cause__ or error}). Export it again as GeoTIFF."
        ) from error


def _refuse_pointers(path: Path, image: rasterio.DatasetReader) -> None:
    """GDAL opens overviews and masks with any driver, and a virtual raster may name any file or server."""
    others = list(image.tags(ns="OVERVIEWS").values())
    for suffix in (".ovr", ".msk", ".OVR", ".MSK"):
        if (side := Path(f"{path}{suffix}")).is_file():
            with side.open("rb") as file:
                others += [] if file.read(4) in TIFF_SIGNATURES else [side.name]
    if others:
        raise InputError(f"Its side files point to {listed(others)}, which is not followed. Delete them.")


def image_layers(path: Path, hints: Hints) -> list[Layer]:
    """None of a single layer without a band name, which may be a land cover map or a preview."""
    with (
        warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
        open_image(path) as image,
    ):
        descriptions = [split_date(text or "") for text in image.descriptions]
        file_moment = _file_moment(path, image.tags(), hints.date_order)
        products.refuse_landsat(path.name, [band_in(path.stem) or "", *(text for _, text in descriptions)])
        names = _band_names(path, descriptions, hints.bands, file_moment is not None)
        if not any(names):
            return []
        if image.transform.is_identity:
            raise InputError("It does not say where it lies. Export it as a georeferenced GeoTIFF.")
        declared = hints.crs or image.crs or _projection_beside(path)
        grid = checked_grid(image.shape, image.transform, parse_crs(declared) if declared else None)
        layers, chunk = [], prod(image.block_shapes[0])
        for at, ((moment, _), band) in enumerate(zip(descriptions, names)):
            if band is None:
                continue
            if band != "elevation" and not (moment or file_moment):
                raise InputError(
                    f"It holds {band} but no date. Put the date in its name, as in {band}_2024-06-30.tif."
                )
            tags = image.tags(at + 1)
            scale, offset = float(tags.get("scale_factor", 1)), float(tags.get("add_offset", 0))
            if (image.scales[at], image.offsets[at]) != (1, 0):
                scale, offset = image.scales[at], image.offsets[at]
            if band in OPTICAL and products.safe_declares_offset(path):
                scale, offset = COUNTS_SCALE, -OFFSET
            when = None if band == "elevation" else moment or file_moment
            missing = () if image.nodatavals[at] is None else (image.nodatavals[at],)
            layers.append(
                Layer(path, _read, "", (("band", at + 1),), grid, band, when, scale, offset, missing, chunk)
            )
        return layers


def _band_names(
    path: Path,
    descriptions: list[tuple[pd.Timestamp | None, str]],
    given: Sequence[str] | None,
    has_date: bool,
) -> list[str | None]:
    if len(descriptions) == 1 and products.is_hls(path.name) and (own := band_in(path.stem)):
        has_broad_infrared = path.with_name(path.name.replace("B8A", "B08")).exists()
        return [products.hls_band(own, ["B08"] if has_broad_infrared else [], path.name)]
    dated = [moment is not None for moment, _ in descriptions]
    texts = with_places([text for _, text in descriptions])
    names = [band_of(text) or (band_in(text) if day else None) for day, text in zip(dated, texts)]
    if any(names):
        if "fmask" not in names and not products.is_hls(path.name):
            return names
        return [band and products.hls_band(band, list(filter(None, names)), path.name) for band in names]
    if len(names) > 1 and not all(dated):
        if not given and {"tci", "visual", "rgb", "pvi", "thumbnail"} & set(path.stem.casefold().split("_")):
            return names
        return named_bands(list(given or ()), len(names), "layers")
    band = band_in(split_date(path.stem)[1]) or band_of(path.parent.name)
    if band is None and has_date and not given and band_in(path.parent.name) == "NDVI":
        band = "NDVI"
    if band is None and (len(names) > 1 or (given and len(given) == 1)):
        band = named_bands(list(given or ()), 1, "stack of dates")[0]
    return [band] * len(names)


def _projection_beside(path: Path) -> str:
    """ArcGIS leaves it in a .prj file, which GDAL does not look for."""
    side = path.with_suffix(".prj")
    return side.read_text("latin1") if side.is_file() else ""


def _file_moment(path: Path, tags: dict[str, str], date_order: str | None) -> pd.Timestamp | None:
    """From the file's name, its tags, or the nearest folder that is named after a date."""
    if moment := date_in_name(path.stem, date_order):
        return moment
    tag = find_column(tags, *DATE_TAGS)
    folders = [folder.name for folder in path.parents[:FOLDERS_SEARCHED]]
    places = (tags[tag] if tag else "", *folders, "/".join(folders[2::-1]))
    return next((moment for place in places if (moment := split_date(place)[0])), None)


def _read(layers: Sequence[Layer], window: Slices) -> np.ndarray:
    numbers = [layer.position[0][1] for layer in layers]
    rows, columns = ((part.start, part.stop) for part in window)
    with open_image(layers[0].path) as image:
        if MaskFlags.per_dataset in image.mask_flag_enums[0]:
            return image.read(numbers, window=(rows, columns), masked=True).astype("float32").filled(np.nan)
        return image.read(numbers, window=(rows, columns))
