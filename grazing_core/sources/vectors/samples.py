"""Labelled samples of grass and other cover: points, polygons, field ids or a label raster."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import shapely
from rasterio.windows import Window

from grazing_core.errors import InputError
from grazing_core.imagery.ground import DEGREES
from grazing_core.sources.inventory import GEOTIFF_SUFFIXES
from grazing_core.sources.notices import IGNORED, Log, reading
from grazing_core.sources.rasters.classes import require_classes
from grazing_core.sources.rasters.images import open_image
from grazing_core.sources.tables.cells import NO_WORDS, YES_WORDS, as_text, convert_cells, plain_form
from grazing_core.sources.tables.columns import ID_NAMES, LABEL_NAMES, find_column, require_column
from grazing_core.sources.tables.reader import TABLE_SUFFIXES, read_table
from grazing_core.sources.tables.shapes import columns_with_shapes
from grazing_core.sources.vectors.boundaries import read_shapes
from grazing_core.sources.vectors.geometry import parse_crs
from grazing_core.wording import listed

COVER_NAMES = ("cover", "land_cover", *LABEL_NAMES)
# Neighbouring pixels repeat each other, so more than this adds time and no accuracy.
RASTER_SAMPLES = 5000
MOST_CELLS_READ = 4_000_000
RARE_SHARE = 0.05

_GRASS_WORDS = {"grass", "grassland", *YES_WORDS} - {"clear"}
_OTHER_WORDS = {"other", "not grass", "non-grass", "non grass", "no grass", *NO_WORDS}
_UNSURE_WORDS = {"unsure", "unknown", "unclear"}


def read_samples(
    path: Path | str,
    grass: Sequence[object],
    *,
    label_column: str | None = None,
    ignore: Sequence[object] = (),
    block_column: str | None = None,
    crs: str | None = None,
    bounds: Sequence[float] | None = None,
    seed: int = 0,
    log: Log | None = None,
) -> gpd.GeoDataFrame:
    """`label`, `grass`, `field_id` and geometry in degrees; a file may lack either of the last two.

    With `block_column`, also `block`, and `year` if the file has one. A label raster gives random pixels
    within `bounds`, as points.
    """
    with reading(path):
        log = log or Log()
        if Path(path).suffix.lower() in GEOTIFF_SUFFIXES:
            rows, label_column = _raster_points(path, crs, bounds, ignore, seed, log), "label"
        else:
            rows = _read_rows(path, crs, log)
        labels = as_text(rows[_label_column(rows, label_column, grass, log)])
        if (words := _words(labels)).isna().all():
            raise InputError(f"The column {labels.name!r} is empty. Fill it in, or choose --label-column.")
        # A plain "id" beside coordinates numbers the samples, and would match fields by accident.
        id_column = find_column(rows, *(ID_NAMES if rows.geometry.isna().all() else ["field_id"]))
        ids = as_text(rows[id_column]) if id_column else pd.Series(None, rows.index, "str")
        log.rows(ids[words.isna()], IGNORED, "the label is empty")
        samples = gpd.GeoDataFrame(
            {"label": labels, "grass": _is_grass(labels, grass, log), "field_id": ids}, geometry=rows.geometry
        )
        if block_column:
            samples["block"] = as_text(rows[require_column(rows, "the blocks", block_column)]).fillna("")
        if year_column := find_column(rows, "year", "survey_year", "claim_year"):
            samples["year"] = pd.to_numeric(rows[year_column], errors="coerce")
        slips = words.isin(_slips_of_the_pen(words, samples["grass"]))
        if slips.any():
            log.rows(ids[slips], IGNORED, f"the label {listed(labels[slips].unique())} may be misspelt grass")
        samples = samples[words.notna() & ~slips & ~words.isin(map(_word, ignore))]
        if len(others := samples.loc[~samples["grass"], "label"].value_counts()):
            log.note(f"Taken as other cover: {listed(others.index, 12)}.")
        return samples


def read_reference(
    path: Path | str,
    *,
    label_column: str | None = None,
    grass: Sequence[object] = (),
    located: bool = False,
    crs: str | None = None,
    log: Log | None = None,
) -> pd.DataFrame:
    """A filled-in reference sample: `grass` (missing where unlabelled), and `point_id` or else geometry."""
    with reading(path):
        log = log or Log()
        by_id = not located and Path(path).suffix.lower() in TABLE_SUFFIXES
        rows = read_table(path, log=log) if by_id else read_shapes(path, crs, log=log)
        names = [label_column] if label_column else COVER_NAMES
        labels = as_text(rows[require_column(rows, "the cover that was seen", *names)])
        words = _words(labels)
        known = words.notna() & ~words.isin(_UNSURE_WORDS)
        if not known.any():
            fault = "is empty" if words.isna().all() else "says only unsure"
            raise InputError(f"The column {labels.name!r} {fault}. Write grass or other for each point.")
        if not grass and (unknown := known & ~words.isin(_GRASS_WORDS | _OTHER_WORDS)).any():
            raise InputError(
                f"The cover {listed(labels[unknown].unique())} (first in row {unknown.idxmax()}) is unknown. "
                "Write grass, other or unsure, or name the words that mean grass with --grass."
            )
        is_grass = words.isin(_GRASS_WORDS)
        if grass:  # The user's words add to the one that the exported sheet offers.
            is_grass = _is_grass(labels, grass, log) | (words == "grass")
            if len(others := labels[known & ~is_grass].value_counts()):
                log.note(f"Taken as other cover: {listed(others.index, 12)}.")
        answers = is_grass.astype("boolean").where(known)
        if located:
            return gpd.GeoDataFrame({"grass": answers}, geometry=rows.geometry)
        ids = as_text(rows[require_column(rows, "the points' ids", "point_id")])
        if (lost := known & ids.isna()).any():
            raise InputError(
                f"Row {lost.idxmax()} has a cover but no point_id. Fill it in, or delete the row."
            )
        return pd.DataFrame({"point_id": ids.str.upper(), "grass": answers})


def _read_rows(path: Path | str, crs: str | None, log: Log) -> gpd.GeoDataFrame:
    """The file's rows. Those of a table that only names fields have no geometry."""
    if Path(path).suffix.lower() in TABLE_SUFFIXES:
        table = read_table(path)
        if find_column(table, *ID_NAMES) and not columns_with_shapes(table):
            return gpd.GeoDataFrame(read_table(path, log=log), geometry=[None] * len(table), crs=DEGREES)
    return read_shapes(path, crs, log=log)


def label_choices(path: Path | str, crs: str | None = None) -> dict[str, list[str]]:
    """The columns that could hold labels, the likeliest first, each with its values by frequency."""
    with reading(path):
        is_raster = Path(path).suffix.lower() in GEOTIFF_SUFFIXES
        rows = _raster_points(path, crs, None, (), 0, Log()) if is_raster else _read_rows(path, crs, Log())
        if not (columns := _class_columns(rows)):
            raise InputError("No column holds labels. Add one that says grass or other for each row.")
        likeliest = find_column(columns, *COVER_NAMES)
        ordered = sorted(columns, key=lambda name: name != likeliest)
        return {name: as_text(rows[name]).value_counts().index.tolist() for name in ordered}


def _class_columns(rows: gpd.GeoDataFrame) -> list[str]:
    """Columns whose values repeat, as classes do and ids and measurements do not."""
    counts = {name: as_text(rows[name]).nunique() for name in rows.columns.drop("geometry")}
    return [name for name, count in counts.items() if 1 <= count <= max(len(rows) // 2, 2)]


def _label_column(rows: gpd.GeoDataFrame, named: str | None, grass: Sequence[object], log: Log) -> str:
    columns = list(rows.columns.drop("geometry"))
    if named:
        if found := find_column(columns, named):
            return found
        raise InputError(f"There is no column {named!r}. Choose --label-column from {listed(columns, 40)}.")
    holding = [name for name in _class_columns(rows) if _words(rows[name]).isin(map(_word, grass)).any()]
    if len(holding) > 1:
        holding = [name for name in holding if find_column(COVER_NAMES, name)] or holding
    if len(holding) > 1:
        raise InputError(f"The columns {listed(holding)} all hold {listed(grass)}. Choose --label-column.")
    if not (column := holding[0] if holding else find_column(columns, *COVER_NAMES)):
        fix = f"Check --grass, and choose --label-column from {listed(columns, 40)}"
        raise InputError(
            f"No column holds the value {listed(grass)}. {fix if len(columns) else 'Add a column of labels'}."
        )
    log.note(f"The labels are in the column {column!r}.")
    return column


def _is_grass(labels: pd.Series, grass: Sequence[object], log: Log) -> pd.Series:
    words = _words(labels)
    present, wanted = set(words.dropna()), {_word(value) or "" for value in grass}
    absent = sorted(wanted - present)
    misspelt = any(_lookalikes(word, present - wanted) for word in absent)
    if misspelt or not wanted & present:
        raise InputError(
            f"No sample has the label {listed(absent)}. Choose --grass from "
            f"{listed(labels.value_counts().index, 30)}."
        )
    if absent:
        log.note(f"No sample has the label {listed(absent)}.")
    return words.isin(wanted)


def _slips_of_the_pen(words: pd.Series, is_grass: pd.Series) -> list[str]:
    """Rare labels that nearly spell a grass label. Taking them as other cover would teach a falsehood."""
    counts = words[~is_grass].value_counts()
    rare = counts.index[counts <= max(is_grass.sum() * RARE_SHARE, 1)]
    return [slip for word in words[is_grass].unique() for slip in _lookalikes(word, rare)]


def _lookalikes(word: str, others: Iterable[str]) -> list[str]:
    """Words with other digits are other codes, however alike they look."""
    same_digits = [other for other in others if re.findall(r"\d", other) == re.findall(r"\d", word)]
    return get_close_matches(word, same_digits, n=20, cutoff=0.85)


def _words(labels: pd.Series) -> pd.Series:
    return convert_cells(as_text(labels), _word, "str")


def _word(cell: object) -> str | None:
    """The form in which labels are compared: " Grass" is "grass", and 13.0 and "13,0" are "13"."""
    text = plain_form(cell)
    if text is None:
        return None
    whole, _, decimals = text.replace(",", ".").partition(".")
    is_whole_number = whole.isdecimal() and not decimals.strip("0")
    return str(int(whole)) if is_whole_number else " ".join(text.split()).rstrip(".\0")


def _raster_points(
    path: Path | str,
    crs: str | None,
    bounds: Sequence[float] | None,
    ignore: Sequence[object],
    seed: int,
    log: Log,
) -> gpd.GeoDataFrame:
    with open_image(path) as raster:
        if not (crs or raster.crs) or raster.transform.is_identity:
            raise InputError("It does not say where it lies. Save it as a GeoTIFF with a CRS.")
        if raster.count != 1:
            raise InputError(f"It has {raster.count} bands. A label raster has one, of class codes.")
        system, placing = parse_crs(crs or raster.crs.to_wkt()), raster.transform
        left, top, width, height = _window_within(raster, system, bounds)
        step = int(np.ceil(np.sqrt(width * height / MOST_CELLS_READ)))
        # Row by row, because a thinned read would use the overviews, which may hold averages of class codes.
        strips = (Window(left, row, width, 1) for row in range(top, top + height, step))
        thinned = [raster.read(1, window=strip, masked=True)[0, ::step].copy() for strip in strips]
    codes = np.ma.masked_invalid(np.ma.stack(thinned))
    require_classes(codes)
    left_out = [code for code in np.unique(codes.compressed())[:1000] if _word(code) in map(_word, ignore)]
    cells = np.flatnonzero(~np.ma.getmaskarray(codes) & ~np.isin(codes.data, left_out))
    if not len(cells):
        raise InputError("It has no labelled pixel where the project has data. Check its extent and its CRS.")
    if len(cells) > RASTER_SAMPLES:
        log.note(f"{RASTER_SAMPLES:,} of its pixels were drawn at random as samples.")
        cells = np.sort(np.random.default_rng(seed).choice(cells, RASTER_SAMPLES, replace=False))
    rows, columns = np.unravel_index(cells, codes.shape)
    x, y = placing @ (left + columns * step + 0.5, top + rows * step + 0.5)
    points = gpd.points_from_xy(x, y, crs=system)
    return gpd.GeoDataFrame({"label": codes.data[rows, columns]}, geometry=points).to_crs(DEGREES)


def _window_within(raster: rasterio.DatasetReader, crs: object, bounds: Sequence[float] | None) -> list[int]:
    """Left, top, width and height, in pixels."""
    if bounds is None:
        return [0, 0, raster.width, raster.height]
    outline = shapely.box(*bounds).segmentize(0.1)
    left, bottom, right, top = gpd.GeoSeries([outline], crs=DEGREES).to_crs(crs).total_bounds
    corners = ~raster.transform @ (np.array([left, left, right, right]), np.array([bottom, top, top, bottom]))
    first = np.maximum(np.floor(np.min(corners, axis=1)), 0)
    last = np.minimum(np.ceil(np.max(corners, axis=1)), [raster.width, raster.height])
    if not (last > first).all():
        raise InputError("It lies outside the project's imagery. Check its extent and its CRS.")
    return [*map(int, first), *map(int, last - first)]
