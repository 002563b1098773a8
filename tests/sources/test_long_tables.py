"""A table that is read in many chunks and batches gives what it gives when read whole."""

import numpy as np
import pandas as pd
import pytest

from grazing_core import InputError
from grazing_core.sources.notices import Log
from grazing_core.sources.tables import batches, reader, series_values
from grazing_core.sources.tables.ids import KnownFields
from grazing_core.sources.tables.series import read_series_table
from grazing_core.sources.units import Hints

IDS = [f"f{number:02}" for number in range(12)]
DAYS = pd.date_range("2023-05-01", periods=10)
ROWS = pd.MultiIndex.from_product([IDS, DAYS], names=["field_id", "date"]).to_frame(index=False)
ROWS = ROWS.assign(B04=400 + ROWS.index, B08=4000 + ROWS.index)
LAST = ROWS.index == ROWS.index[-1]
LIFTED = ROWS.assign(B04=ROWS.B04 + 1000, B08=ROWS.B08 + 1000)
FRACTIONS = ROWS.assign(B04=ROWS.B04 / 1e4, B08=ROWS.B08 / 1e4)

# Each table, and what its notes or its refusal must say. Most are settled by their last row alone.
TABLES = {
    "in no order, with twins": (
        pd.concat([ROWS, ROWS[::50]]).sample(frac=1, random_state=0),
        "3 rows repaired",
    ),
    "days first": (ROWS.assign(date=ROWS.date.dt.strftime("%d/%m/%Y").mask(LAST, "13/05/2023")), ""),
    "dates in the future": (
        ROWS.assign(date=ROWS.date.mask(ROWS.index % 40 == 39, "2098-01-01")),
        "So do 2 more",
    ),
    "one row in counts": (
        FRACTIONS.mask(ROWS.assign(**dict.fromkeys(ROWS, LAST)), ROWS),
        "119 rows from 0 to 1",
    ),
    "the offset": (LIFTED, "10 dates"),
    "the offset in some fields": (pd.concat([ROWS[:80], LIFTED[80:]]), "40 rows of 4 fields"),
    "decimal commas": (ROWS.assign(B08=np.where(LAST, "4000,5", "4,000"), B04=0.04), "neither reflectance"),
    "cloud in percent": (ROWS.assign(cloud=np.where(LAST, 80, 1)), ""),
    "radar in one row": (ROWS.assign(VV=np.where(LAST, 0.1, np.nan)), ""),
    "an orbit that is not relative": (ROWS.assign(VV=-10, orbit=np.where(LAST, 4000, 22)), "not relative"),
    "a row per band": (
        ROWS.melt(["field_id", "date"], var_name="band").replace({"band": {"B08": "nir"}}),
        "",
    ),
    "a column per date": (
        FRACTIONS.assign(date=ROWS.date.dt.strftime("B08_%Y%m%d"))
        .pivot(index="field_id", columns="date", values="B08")
        .reset_index(),
        "",
    ),
    "odd ids and dates": (
        ROWS.replace({"field_id": {"f03": "F03", "f07": "nowhere", "f09": None}, "date": {DAYS[2]: None}}),
        "10 rows rejected: the field id is empty",
    ),
    "a stranger with no date": (
        ROWS.replace("f00", "x").assign(date=ROWS.date.astype("str").mask(ROWS.index % 100 == 0, "soon")),
        "Row 102 has 'soon'",
    ),
    "ids under another name": (ROWS.rename(columns={"field_id": "Skifte"}), ""),
    "totals": (pd.concat([ROWS, pd.DataFrame({"field_id": ["Total"], "B04": [7]})]), "it holds totals"),
}


def read(path):
    log, known = Log(), KnownFields(pd.Series(IDS))
    try:
        series = read_series_table(path, known, Hints(), log, list).series
    except InputError as error:
        return [], log, str(error)
    return series, log, " ".join(log.notes)


@pytest.mark.parametrize("name", TABLES)
def test_a_long_table_gives_the_rows_and_messages_of_a_short_one(name, tmp_path, monkeypatch):
    table, words = TABLES[name]
    table.to_csv(path := tmp_path / "series.csv", index=False)
    whole, whole_log, said = read(path)
    monkeypatch.setattr(reader, "CHUNK_CELLS", (table.shape[1] + 1) * len(table) // 3)
    monkeypatch.setattr(series_values, "SAMPLE_ROWS", 60)
    for setting, value in {"ROWS_PER_BATCH": 40, "HELD_BYTES": 0, "ROUND_BYTES": 0}.items():
        monkeypatch.setattr(batches, setting, value)
    pieces, log, said_of_pieces = read(path)
    assert words in said
    assert said_of_pieces == said
    pd.testing.assert_frame_equal(log.table(), whole_log.table())
    if whole:
        assert len(whole) == 1 < len(pieces)
        joined = (pd.concat(some, ignore_index=True) for some in (pieces, whole))
        pd.testing.assert_frame_equal(*joined)
