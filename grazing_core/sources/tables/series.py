"""Series from users' tables, of any length.

The file is read once, onto shelves. Ids, dates and names of bands are then understood from their distinct
cells, and the rows regrouped into batches of whole fields. So a long file is read as a short one is.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Generic, TypeVar

import geopandas as gpd
import numpy as np
import pandas as pd

from grazing_core import progress
from grazing_core.errors import InputError
from grazing_core.execution import map_here, one_ahead
from grazing_core.imagery.bands import MEASURES
from grazing_core.sources.bands import band_in, named_bands
from grazing_core.sources.notices import REJECTED, Log, reading
from grazing_core.sources.products import refuse_landsat
from grazing_core.sources.tables import series_layouts as layouts
from grazing_core.sources.tables.batches import Distinct, FieldBatches, Scratch, Shelf
from grazing_core.sources.tables.cells import add_comma_signs
from grazing_core.sources.tables.ids import (
    KnownFields,
    column_of_known_ids,
    ids_in,
    matched_ids,
    named_id_columns,
)
from grazing_core.sources.tables.reader import TABLE_SUFFIXES, table_chunks, tidy_table
from grazing_core.sources.tables.series_layouts import UNNAMED, TableLayout
from grazing_core.sources.tables.series_values import as_measured, standard_series, witnesses
from grazing_core.sources.tables.service_exports import (
    PIXELS,
    export_table,
    is_statistic,
    with_cloud_from_counts,
)
from grazing_core.sources.tables.shapes import shape_columns, table_shapes
from grazing_core.sources.units import Hints
from grazing_core.sources.vectors.boundaries import as_fields
from grazing_core.sources.vectors.features import Features
from grazing_core.sources.vectors.files import geoparquet_geometry
from grazing_core.wording import listed

COLUMNS_NAMED = 40
# No band of a field is this bright so often, whereas a green field's NDVI is.
GREEN_NDVI, GREEN_SHARE = 0.6, 0.2
# Their values look like NDVI's.
_OTHER_INDEX = re.compile(
    r"(?<![a-z])(evi2?|m?savi|[gk]ndvi|ndre|ndmi|ndwi|fapar|fcover)(?![a-z])", re.IGNORECASE
)

Stored = TypeVar("Stored")


@dataclass(frozen=True)
class SeriesFile(Generic[Stored]):
    """What became of the series, and the fields of a table that carries its own shapes."""

    series: Stored
    fields: gpd.GeoDataFrame | None = None


def read_series_table(
    path: Path,
    known: KnownFields,
    hints: Hints,
    log: Log,
    store: Callable[[Iterator[pd.DataFrame]], Stored],
    *,
    with_shapes: bool = False,
    scratch: Path | None = None,
) -> SeriesFile[Stored]:
    """Hands `store` the series form of the known fields' rows, in batches and in the order of their ids.

    With `with_shapes`, a table that has shapes brings its own fields. `scratch` holds the shelves.
    """
    with reading(path, "--sheet"), closing(Scratch(scratch)) as file:
        source = _Source(path, hints, log, file)
        table = _read(source, known, with_shapes)
        if table.layout.field_columns:
            owners = _by_column(table, known, log)
        else:
            owners = _by_row(source, table, known, with_shapes)
        measured, seen = _measured(source, table.layout, _regrouped(source, table, owners), owners.ids)
        return SeriesFile(store(standard_series(measured, seen, owners.ids, hints.units, log)), owners.fields)


@dataclass(frozen=True)
class _Source:
    path: Path
    hints: Hints
    log: Log
    scratch: Scratch

    def shelf(self) -> Shelf:
        return Shelf(self.scratch)


@dataclass(frozen=True)
class _Table:
    """A file's chunks: the columns of `values`, and the distinct `ids`, `dates` and names of `bands`.

    The first rows of the ids have its shapes too. `unread` names the columns of no known use.
    """

    layout: TableLayout
    values: Shelf
    ids: Distinct
    dates: Distinct
    bands: Distinct
    unread: list[str]


@dataclass(frozen=True)
class _Owners:
    """The sorted `ids` of the fields that have rows, and how many `rows` of the file each has.

    `positions` gives, for a chunk, the position of each row's field among the ids, or else -1. Where each
    field has a column, `columns` has their names.
    """

    ids: pd.Series
    rows: np.ndarray
    positions: Callable[[int], np.ndarray]
    columns: Mapping[str, int] = field(default_factory=dict)
    fields: gpd.GeoDataFrame | None = None
    has_strangers: bool = False


@dataclass(frozen=True)
class _LongRows:
    """`bands` are those that the rows name, if each has a row of its own. See `cells.Commas` for `commas`."""

    batches: FieldBatches
    bands: list[str]
    commas: dict[str, set[str]] = field(default_factory=dict)

    def add(self, rows: pd.DataFrame) -> None:
        self.batches.add(rows)
        text = [rows]
        if self.bands:
            text += [cells.to_frame(band) for band, cells in rows.groupby("band")[UNNAMED]]
        add_comma_signs(self.commas, text)


def _read(source: _Source, known: KnownFields, with_shapes: bool) -> _Table:
    layout, names, unread, chunks = _chunks(source, known, with_shapes)
    others = [name for name in names if name not in layout.kinds()]
    id_columns = named_id_columns(others, source.hints.id_columns, known)
    keys = (id_columns, layouts.date_columns(layout, names), list(filter(None, [layout.band_column])))
    ids, dates, bands = (Distinct(columns, source.scratch) for columns in keys)
    values, unnamed = source.shelf(), source.shelf()
    for chunk in one_ahead(chunks):
        progress.report("Reading the series")
        values.put(chunk[[*layout.bands, *layout.field_columns]])
        (ids.add if id_columns else unnamed.put)(chunk[others])
        for distinct in (dates, bands):
            if distinct.columns:
                distinct.add(chunk[distinct.columns])
    if not id_columns:
        candidates = (pd.concat(chunk[name].drop_duplicates() for chunk in unnamed) for name in others)
        ids = Distinct(column_of_known_ids(candidates, known), source.scratch)
        for chunk in unnamed:
            ids.add(chunk)
    return _Table(layout, values, ids, dates, bands, unread)


def _chunks(
    source: _Source, known: KnownFields, with_shapes: bool
) -> tuple[TableLayout, list[str], list[str], Iterator[pd.DataFrame]]:
    """The layout, the columns that are read, those of no known use, and the chunks that have rows."""
    path, hints, found = source.path, source.hints, list[tuple[TableLayout, list[str]]]()

    def choose(names: list[str]) -> Mapping[str, type]:
        refuse_landsat(path.name, names)
        layout = layouts.find_layout(names, hints.bands, known)
        others = [*(shape_columns(names) if with_shapes else []), *layouts.date_columns(layout, names)]
        used = {*others, *layout.kinds()}
        found.append((layout, [name for name in names if name not in used]))
        ids = named_id_columns(names, hints.id_columns, known) or names
        return dict.fromkeys([*ids, *others], str) | layout.kinds()

    if path.suffix.lower() in TABLE_SUFFIXES:
        chunks = filter(len, table_chunks(path, hints.sheet, choose, source.log))
    else:
        whole = export_table(path, hints.sheet, source.log)
        chunks = filter(len, [tidy_table(whole, choose(list(whole)))])
    if (first := next(chunks, None)) is None:
        raise InputError("It has column names but no rows. Export it again.")
    layout, unread = found[0]
    return layout, list(first), unread, chain([first], chunks)


def _by_row(source: _Source, table: _Table, known: KnownFields, with_shapes: bool) -> _Owners:
    log, distinct, fields = source.log, table.ids, None
    ids = ids_in(distinct.firsts, distinct.columns, known, log)
    unread = [name for name in table.unread if name not in distinct.columns]
    if PIXELS in table.layout.bands.values():  # Sentinel Hub always adds its other statistics.
        unread = [name for name in unread if not is_statistic(name)]
    if unread:
        log.note(f"These columns are not used: {listed(unread, COLUMNS_NAMED)}.")
    if with_shapes and shape_columns(distinct.firsts):
        fields = _own_fields(distinct.firsts, ids, source)
        known = KnownFields(fields["field_id"])
    if (is_empty := ids.isna().to_numpy()).any():  # Unlike the rows of an unknown id, each is named.
        rows = [codes.index[is_empty[codes]] for codes in map(distinct.codes, range(len(table.values)))]
        ids = pd.concat([ids.dropna(), pd.Series(None, np.concatenate(rows), "str")])
    positions, in_order = pd.factorize(matched_ids(ids, known, log).reindex(distinct.firsts.index), sort=True)
    counts = np.bincount(positions[positions >= 0], distinct.tally()["rows"][positions >= 0]).astype(np.int64)
    positions = positions.astype(np.int32)
    return _Owners(
        pd.Series(in_order),
        counts,
        lambda chunk: positions[distinct.codes(chunk)],
        fields=fields,
        has_strangers=bool((positions < 0).any()),
    )


def _by_column(table: _Table, known: KnownFields, log: Log) -> _Owners:
    names = pd.Series(table.layout.field_columns, dtype="str")
    ids = matched_ids(names, known, log)
    positions, in_order = pd.factorize(ids, sort=True)
    rows = np.full(len(in_order), table.ids.tally()["rows"].sum())
    columns = dict(zip(names[ids.index], positions))
    return _Owners(pd.Series(in_order), rows, lambda chunk: table.ids.codes(chunk).to_numpy(), columns)


def _regrouped(source: _Source, table: _Table, owners: _Owners) -> _LongRows:
    layout, order, log = table.layout, source.hints.date_order, source.log
    keys = _dates_and_bands(source, table, owners)
    counts = owners.rows * max(len(set(layout.dates.values())), 1)
    bands = sorted(keys["band"][1].dropna().unique()) if "band" in keys else []
    long, undated = _LongRows(FieldBatches(counts, source.scratch), bands), []

    def rows_of(number: int) -> pd.DataFrame:
        meanings = {name: cells.array.take(of.codes(number).to_numpy()) for name, (of, cells) in keys.items()}
        rows = table.values.take(number).assign(field_id=owners.positions(number), **meanings)
        rows = rows[rows["field_id"] >= 0]
        return rows[rows["band"].notna()] if bands else rows

    for rows in map_here(rows_of, range(len(table.values)), "Sorting the series"):
        if "date" in keys and (is_undated := rows["date"].isna()).any():
            ids = owners.ids.array.take(rows.loc[is_undated, "field_id"].to_numpy())
            undated.append(pd.Series(None if owners.columns else ids, rows.index[is_undated], "str"))
            rows = rows[~is_undated]
        long.add(_stacked(rows, owners.columns) if owners.columns else layouts.long_rows(rows, layout, order))
    if undated:
        log.rows(pd.concat(undated), REJECTED, "the date is empty")
    return long


def _dates_and_bands(
    source: _Source, table: _Table, owners: _Owners
) -> dict[str, tuple[Distinct, pd.Series]]:
    """What each distinct cell means. Only the rows of fields count, so those of others may hold anything."""
    found = {}
    for name, distinct in {"date": table.dates, "band": table.bands}.items():
        if not distinct.columns:
            continue
        tally = distinct.tally((lambda chunk: owners.positions(chunk) >= 0) if owners.has_strangers else None)
        used = tally[tally["rows"] > 0].sort_values("first")
        cells = distinct.firsts.take(used.index).set_axis(used["first"].to_numpy())
        if name == "band":
            meanings = layouts.bands_named(cells.iloc[:, 0], source.log)
        else:
            meanings = layouts.row_dates(
                cells, table.layout, source.hints.date_order, used["rows"].to_numpy()
            )
            if meanings.isna().all():
                raise InputError("No row has a date. Fill in that column.")
        found[name] = distinct, meanings.set_axis(used.index).reindex(tally.index)
    return found


def _stacked(table: pd.DataFrame, columns: Mapping[str, int]) -> pd.DataFrame:
    """From a column per field."""
    rows = table[["date"]].iloc[np.repeat(np.arange(len(table)), len(columns))]
    fields = np.tile(list(columns.values()), len(table))
    return rows.assign(field_id=fields, **{UNNAMED: table[list(columns)].to_numpy().ravel()})


def _measured(
    source: _Source, layout: TableLayout, long: _LongRows, ids: pd.Series
) -> tuple[Shelf, pd.DataFrame]:
    """The batches as numbers, and the witnesses of them all."""
    batches, bands = long.batches, long.bands
    is_unnamed = not bands and bool(layout.field_columns or UNNAMED in layout.bands.values())
    stated = _stated_band(source) if is_unnamed else None
    if not (numbers := batches.numbers):
        raise InputError("Its band columns hold no values. Export it again.")

    def measure(number: int) -> tuple[pd.DataFrame, pd.DataFrame, Log]:
        rows = layouts.spread_bands(batches.take(number), bands) if bands else batches.take(number)
        rows = rows.rename(columns={UNNAMED: stated or "NDVI"})
        rows = as_measured(with_cloud_from_counts(rows), lambda: long.commas, log := Log())
        return rows, witnesses(rows, len(numbers)), log

    shelf, seen, logs = source.shelf(), [], []
    for rows, sample, log in map_here(measure, numbers, "Checking the series"):
        shelf.put(rows)
        seen.append(sample)
        logs.append(log)
    source.log.join(logs, ids)
    sample = pd.concat(seen)
    if is_unnamed and not stated:
        _require_ndvi(sample["NDVI"], [source.path.stem, *layout.bands], source.log)
    return shelf, sample


def _stated_band(source: _Source) -> str | None:
    if source.hints.bands:
        return named_bands(list(source.hints.bands), 1, "set of values")[0] or UNNAMED
    if (band := band_in(source.path.stem)) in MEASURES:
        source.log.note(f"Its values are taken as {band}, after its name. See --bands.")
        return band
    return None


def _require_ndvi(values: pd.Series, names: list[str], log: Log) -> None:
    if found := next(filter(None, map(_OTHER_INDEX.search, names)), None):
        raise InputError(
            f"It holds {found[0].upper()}, which cannot stand in for NDVI. Export NDVI, or bands."
        )
    if not (values.quantile(1 - GREEN_SHARE) > GREEN_NDVI and values.max() <= 1):
        raise InputError("It does not say which band its values are. Name it, as in --bands NDVI.")
    log.note("It does not name its band, and the values are those of NDVI. See --bands.")


def _own_fields(table: pd.DataFrame, ids: pd.Series, source: _Source) -> gpd.GeoDataFrame:
    firsts = ids.dropna().drop_duplicates()
    places = table.loc[firsts.index, shape_columns(table)].assign(field_id=firsts)
    shapes = table_shapes(places, *geoparquet_geometry(source.path))
    return as_fields(Features.of(shapes), ["field_id"], source.hints.crs, source.log).fields
