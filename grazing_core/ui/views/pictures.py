"""Rasters as pictures: RGBA arrays of (row, column, 4) bytes."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import shapely
from odc.geo.geobox import GeoBox
from PIL import Image, ImageDraw, WebPImagePlugin

from grazing_core.imagery.bands import TRUE_COLOUR
from grazing_core.ui.views import palette

# The reflectance that is shown as white, and the curve that lifts dark vegetation.
_WHITE = 0.25
_GAMMA = 0.7
# Named by its plugin, without which Pillow would load those of all its formats.
_WEBP = WebPImagePlugin.WebPImageFile.format
GREENNESS = ("#8c6d46", "#d9d3a3", "#7fb069", "#14532d")


def colourise(codes: np.ndarray, colours: Sequence[str], alpha: int = 255) -> np.ndarray:
    """Code k gets `colours[k]`, and negative codes are transparent."""
    lookup = np.array([*(palette.rgba(colour, alpha) for colour in colours), [0, 0, 0, 0]], np.uint8)
    return lookup[np.maximum(codes, -1)]


def ramp(shares: np.ndarray, colours: Sequence[str]) -> np.ndarray:
    """Values from 0 to 1 along the colours. NaN is transparent."""
    stops = np.array([palette.rgba(colour) for colour in colours])
    channels = [np.interp(shares, np.linspace(0, 1, len(stops)), channel) for channel in stops.T]
    return np.nan_to_num(np.stack(channels, axis=-1)).astype(np.uint8)


def landscape(bands: Mapping[str, Any]) -> np.ndarray:
    """True colour where the bands allow it, and otherwise NDVI from brown to green."""
    if not all(band in bands for band in TRUE_COLOUR):
        return ramp(np.asarray(bands["NDVI"]), GREENNESS)
    reflectance = np.stack([np.asarray(bands[band]) for band in TRUE_COLOUR], axis=-1)
    brightness = np.nan_to_num((reflectance / _WHITE).clip(0, 1) ** _GAMMA)
    return (np.dstack([brightness, np.isfinite(reflectance).all(axis=-1)]) * 255).astype(np.uint8)


def outlined(rgba: np.ndarray, geobox: GeoBox, shapes: Sequence[Any], colour: str, width: int) -> np.ndarray:
    """The picture at `width` pixels, with the outlines of shapes given in the grid's CRS."""
    scale = width / geobox.width
    size = (width, max(round(geobox.height * scale), 1))
    picture = Image.fromarray(rgba).resize(size, Image.Resampling.NEAREST)
    draw = ImageDraw.Draw(picture)
    for part in shapely.get_parts(shapes):
        for line in shapely.get_rings(part) if part.area else [part.buffer(geobox.transform.a).exterior]:
            x, y = ~geobox.transform @ tuple(shapely.get_coordinates(line).T)
            draw.line(list(zip(x * scale, y * scale)), fill=colour, width=2)
    return np.asarray(picture)


def png(rgba: np.ndarray) -> bytes:
    return _encoded(rgba, "png", compress_level=3)


def data_uri(rgba: np.ndarray, *, photo: bool = False) -> str:
    """A photo may lose detail to be small. Class colours must stay exact."""
    kind, content = ("webp", _encoded(rgba, _WEBP, quality=80, method=0)) if photo else ("png", png(rgba))
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _encoded(rgba: np.ndarray, kind: str, **options: Any) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(rgba).save(buffer, kind, **options)
    return buffer.getvalue()
