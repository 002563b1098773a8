"""Series that were fetched without their imagery. A piece of them is one Parquet file, for one map cell.

Rows belong to a boundary and not to a field's id, so a changed boundary never shows the old one's series.

| Column | Holds |
|---|---|
| `boundary`, `date` | the row's key |
| the measures, `NDVI_spread` | as in a series |
| `pixels`, `seen_pixels`, `clear_pixels` | how many the boundary spans, how many had values, how many clear |
| `observed` | false where no scene showed anything near: the row only records that this was looked up |
| `read` | the scenes that were read, a line each. Empty if the day must be asked for again. |
"""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from grazing_core.imagery.bands import MEASURES, SPREAD
from grazing_core.imagery.masks import mostly_clear
from grazing_core.imagery.pieces import SERIES_PREFIX, Piece, content_name, store

# A few thousand fields where they lie densely, which one task reads.
CELL_DEGREES = 0.2
CELL = ["west", "south"]
_COUNTS = ["pixels", "seen_pixels", "clear_pixels"]


def boundary_table(shapes: np.ndarray) -> pd.DataFrame:
    """For shapes in degrees, the `boundary` key and the corner of the cell. Both follow from the shape."""
    outlines = shapely.to_wkb(shapely.normalize(shapes), output_dimension=2, byte_order=1)
    keys = b"".join(hashlib.blake2b(outline, digest_size=8).digest() for outline in outlines)
    edges = shapely.bounds(shapes)
    corners = ((edges[:, :2] + edges[:, 2:]) / 2 // CELL_DEGREES * CELL_DEGREES).round(6)
    return pd.DataFrame(corners, columns=CELL).assign(boundary=np.frombuffer(keys, "<i8"))


def write_series_piece(
    rows: pd.DataFrame, folder: Path, sensor: str, source: str, metres: int, scenes: Mapping[str, str]
) -> Piece:
    """`rows` lie in one cell. `scenes` names those of each day on which anything was observed."""
    west, south = rows[CELL].iloc[0].tolist()
    measures = [name for name in MEASURES if name in rows]
    content = (
        rows.drop(columns=CELL)
        .sort_values(["boundary", "date"])
        .to_parquet(
            index=False,
            compression="zstd",
            use_dictionary=["boundary", "date", "read", *_COUNTS],
            use_byte_stream_split=[*measures, SPREAD],
            write_statistics=False,
        )
    )
    piece = Piece(
        name=content_name(SERIES_PREFIX, hashlib.sha256(content)),
        sensor=sensor,
        variables=" ".join(measures),
        days=" ".join(scenes),
        scenes="\n".join(scenes.values()),
        source=source,
        crs="",
        left=0.0,
        top=0.0,
        pixel_width=float(metres),
        pixel_height=float(metres),
        columns=0,
        rows=0,
        west=west,
        south=south,
        east=west + CELL_DEGREES,
        north=south + CELL_DEGREES,
    )
    store(piece, folder, lambda draft: draft.write_bytes(content))
    return piece


def read_cell(pieces: Sequence[Piece], folder: Path) -> pd.DataFrame:
    """One sensor's rows, weakest first as among pixels, with the counts in pixels of the finest piece."""
    ordered = sorted(pieces, key=lambda piece: -piece.pixel_width)
    frames = []
    for piece in ordered:
        rows = piece.read_rows(folder).drop(columns="read")
        rows[_COUNTS] *= np.float32((piece.pixel_width / ordered[-1].pixel_width) ** 2)
        frames.append(rows)
    return pd.concat(frames, ignore_index=True)


def as_series(rows: pd.DataFrame, fields: pd.DataFrame) -> pd.DataFrame:
    """The series of `fields`, which pairs ids with boundaries, as `zonal.window_series` gives them."""
    rows = fields[["field_id", "boundary"]].merge(rows[rows["observed"]], on="boundary")
    pixels = rows.groupby("boundary")["seen_pixels"].transform("max").to_numpy()
    clear = mostly_clear(rows["clear_pixels"].to_numpy(), pixels)
    return rows.filter(["field_id", "date", *MEASURES, SPREAD]).assign(clear=clear, pixels=pixels)[pixels > 0]
