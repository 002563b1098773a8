"""Series from users' tables, of any length.

The file is read once, onto shelves. Ids, dates and names of bands are then understood from their distinct
cells, and the rows regrouped into batches of whole fields. So a long file is read as a short one is.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

import geopandas as gpd
import numpy as np
import pandas as pd

from grazing_core import progress
from grazing_core.errors import InputError
from grazing_core.execution import map_here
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
from grazing_core.sources.tables.service_exports import export_table, is_statistic, with_cloud_from_counts
from grazing_core.sources.tables.shapes import shape_columns, table_shapes
from grazing_core.sources.units import Hints
from grazing_core.sources.vectors.boundaries import as_fields
from grazing_core.sources.vectors.features import Features
from grazing_core.sources.vectors.files import geoparquet_geometry
from grazing_core.wording import listed

COLUMNS_NAMED = 40
# No band of a field is this bright so often, whereas a green field's NDVI is.
GREEN_NDVI, GREEN_SHARE = 0.6, 0.2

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
        owners = (
            _by_column(table, known, log) if table.layout.field_columns else _by_row(source, table, known)
        )
        measured, seen = _measured(source, table.layout, _regrouped(source, table, owners))
        return SeriesFile(store(standard_series(measured, seen, hints.units, log)), owners.fields)


@dataclass(frozen=True)
class _Source:
    path: Path
    hints: Hints
    log: Log
    scratch: Scratch

    def shelf(self) -> Shelf:
        return Shelf(self.scratch)


@dataclass
class _Table:
    """A file's chunks: the columns of `values`, and as `keys` the others that are read.

    `unread` names the columns that are neither values, dates nor shapes.
    """

    keys: Shelf
    values: Shelf
    with_shapes: bool
    layout: TableLayout = field(init=False)
    unread: list[str] = field(init=False)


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
    path, hints, table = source.path, source.hints, _Table(source.shelf(), source.shelf(), with_shapes)

    def choose(names: list[str]) -> Mapping[str, type]:
        refuse_landsat(path.name, names)
        table.layout = layouts.find_layout(names, hints.bands, known)
        others = [*(shape_columns(names) if with_shapes else []), *layouts.date_columns(table.layout, names)]
        used = {*others, *table.layout.kinds()}
        table.unread = [name for name in names if name not in used]
        ids = named_id_columns(names, hints.id_columns, known) or names
        return dict.fromkeys([*ids, *others], str) | table.layout.kinds()

    if path.suffix.lower() in TABLE_SUFFIXES:
        chunks = table_chunks(path, hints.sheet, choose, source.log)
    else:
        whole = export_table(path, hints.sheet, source.log)
        chunks = iter([tidy_table(whole, choose(list(whole)))])
    for chunk in filter(len, chunks):
        progress.report("Reading the series")
        values = [*table.layout.bands, *table.layout.field_columns]
        table.keys.put(chunk.drop(columns=values))
        table.values.put(chunk[values])
    if not len(table.keys):
        raise InputError("It has column names but no rows. Export it again.")
    return table


def _by_row(source: _Source, table: _Table, known: KnownFields) -> _Owners:
    log, names = source.log, [name for name in table.keys[0] if name not in table.layout.kinds()]
    candidates = (pd.concat(chunk[name].drop_duplicates() for chunk in table.keys) for name in names)
    columns = named_id_columns(names, source.hints.id_columns, known) or column_of_known_ids(
        candidates, known
    )
    distinct = Distinct.among(iter(table.keys), columns, source.shelf())
    firsts, fields = distinct.firsts[names], None
    ids = ids_in(firsts, columns, known, log)
    if unread := [name for name in table.unread if name not in columns and not is_statistic(name)]:
        log.note(f"These columns are not used: {listed(unread, COLUMNS_NAMED)}.")
    if table.with_shapes and shape_columns(firsts):
        fields = _own_fields(firsts, ids, source)
        known = KnownFields(fields["field_id"])
    if (is_empty := ids.isna().to_numpy()).any():  # Unlike the rows of an unknown id, each is named.
        rows = [chunk.index[is_empty[distinct.codes(number)]] for number, chunk in enumerate(table.keys)]
        ids = pd.concat([ids.dropna(), pd.Series(None, np.concatenate(rows), "str")])
    positions, in_order = pd.factorize(matched_ids(ids, known, log).reindex(firsts.index), sort=True)
    counts = np.bincount(positions[positions >= 0], distinct.counts[positions >= 0]).astype(np.int64)
    positions = positions.astype(np.int32)
    return _Owners(pd.Series(in_order), counts, lambda chunk: positions[distinct.codes(chunk)], fields=fields)


def _by_column(table: _Table, known: KnownFields, log: Log) -> _Owners:
    names = pd.Series(table.layout.field_columns, dtype="str")
    ids = matched_ids(names, known, log)
    positions, in_order = pd.factorize(ids, sort=True)
    lengths = [len(chunk) for chunk in table.keys]
    rows, columns = np.full(len(in_order), sum(lengths)), dict(zip(names[ids.index], positions))
    return _Owners(pd.Series(in_order), rows, lambda chunk: np.zeros(lengths[chunk], np.int32), columns)


def _regrouped(source: _Source, table: _Table, owners: _Owners) -> _LongRows:
    layout, order, log = table.layout, source.hints.date_order, source.log

    def distinct(columns: list[str]) -> Distinct:
        owned = (chunk.loc[owners.positions(number) >= 0, columns] for number, chunk in enumerate(table.keys))
        return Distinct.among(owned, columns, source.shelf())

    keys: dict[str, tuple[Distinct, pd.Series]] = {}
    if columns := layouts.date_columns(layout, list(table.keys[0])):
        days = distinct(columns)
        keys["date"] = days, layouts.row_dates(days.firsts, layout, order, days.counts)
        if keys["date"][1].isna().all():
            raise InputError("No row has a date. Fill in that column.")
    if layout.band_column:
        names = distinct([layout.band_column])
        keys["band"] = names, layouts.bands_named(names.firsts[layout.band_column], log)
    counts = owners.rows * max(len(set(layout.dates.values())), 1)
    bands = sorted(keys["band"][1].dropna().unique()) if "band" in keys else []
    long, undated = _LongRows(FieldBatches(owners.ids, counts, source.shelf()), bands), []
    for number in range(len(table.values)):
        progress.report("Sorting the series", number, len(table.values))
        positions = owners.positions(number)
        rows = table.values.take(number).assign(field_id=positions)[positions >= 0]
        rows = rows.assign(**{name: cells.array.take(of.codes(number)) for name, (of, cells) in keys.items()})
        if "band" in keys:
            rows = rows[rows["band"].notna()]
        if "date" in keys and (is_undated := rows["date"].isna()).any():
            ids = owners.ids.array.take(rows.loc[is_undated, "field_id"].to_numpy())
            undated.append(pd.Series(None if owners.columns else ids, rows.index[is_undated], "str"))
            rows = rows[~is_undated]
        long.add(_stacked(rows, owners.columns) if owners.columns else layouts.long_rows(rows, layout, order))
    if undated:
        log.rows(pd.concat(undated), REJECTED, "the date is empty")
    return long


def _stacked(table: pd.DataFrame, columns: Mapping[str, int]) -> pd.DataFrame:
    """From a column per field."""
    rows = table[["date"]].iloc[np.repeat(np.arange(len(table)), len(columns))]
    fields = np.tile(list(columns.values()), len(table))
    return rows.assign(field_id=fields, **{UNNAMED: table[list(columns)].to_numpy().ravel()})


def _measured(source: _Source, layout: TableLayout, long: _LongRows) -> tuple[Shelf, pd.DataFrame]:
    """The batches as numbers, and the witnesses of them all."""
    batches, bands = long.batches, long.bands
    is_unnamed = not bands and bool(layout.field_columns or UNNAMED in layout.bands.values())
    stated, numbers = _stated_band(source) if is_unnamed else None, batches.numbers
    if not numbers:
        raise InputError("Its band columns hold no values. Export it again.")

    def measure(number: int) -> tuple[pd.DataFrame, pd.DataFrame, Log]:
        rows = layouts.spread_bands(batches.take(number), bands) if bands else batches.take(number)
        rows = batches.named(number, rows.rename(columns={UNNAMED: stated or "NDVI"}))
        rows = as_measured(with_cloud_from_counts(rows), lambda: long.commas, log := Log())
        return rows, witnesses(rows, len(numbers)).drop(columns="field_id"), log

    shelf, seen, logs = source.shelf(), [], []
    for rows, sample, log in map_here(measure, numbers, "Checking the series"):
        shelf.put(rows)
        seen.append(sample)
        logs.append(log)
    source.log.join(logs)
    sample = pd.concat(seen)
    if is_unnamed and not stated:
        _require_ndvi(sample["NDVI"], source.log)
    return shelf, sample


def _stated_band(source: _Source) -> str | None:
    if source.hints.bands:
        return named_bands(list(source.hints.bands), 1, "set of values")[0] or UNNAMED
    if (band := band_in(source.path.stem)) in MEASURES:
        source.log.note(f"Its values are taken as {band}, after its name. See --bands.")
        return band
    return None


def _require_ndvi(values: pd.Series, log: Log) -> None:
    if not (values.quantile(1 - GREEN_SHARE) > GREEN_NDVI and values.max() <= 1):
        raise InputError("It does not say which band its values are. Name it, as in --bands NDVI.")
    log.note("It does not name its band, and the values are those of NDVI. See --bands.")


def _own_fields(table: pd.DataFrame, ids: pd.Series, source: _Source) -> gpd.GeoDataFrame:
    firsts = ids.dropna().drop_duplicates()
    places = table.loc[firsts.index, shape_columns(table)].assign(field_id=firsts)
    shapes = table_shapes(places, *geoparquet_geometry(source.path))
    return as_fields(Features.of(shapes), ["field_id"], source.hints.crs, source.log).fields
