import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support.user_files import PLOTS, contents, imported, series_rows, text_file

import grazing_core as grazing
from grazing_core import InputError
from grazing_core.intake.workflow.store import notices
from grazing_core.project.folder import Project
from grazing_core.sources.notices import Log
from grazing_core.sources.tables.ids import KnownFields
from grazing_core.sources.tables.series import read_series_table
from grazing_core.sources.units import Hints, Units
from harness import builders

ROWS = series_rows()
NDVI = (ROWS.B08 - ROWS.B04) / (ROWS.B08 + ROWS.B04)


def read(path, log=None, **hints):
    known = KnownFields(pd.Series(list(PLOTS)))
    series = read_series_table(path, known, Hints(**hints), log or Log(), pd.concat).series
    return series.set_index(["field_id", "date"])


def read_rows(folder, rows, log=None, **hints):
    rows.to_csv(folder / "series.csv", index=False)
    return read(folder / "series.csv", log, **hints)


def assert_clean(series, bands=("B04", "B08", "NDVI")):
    expected = ROWS.assign(NDVI=NDVI).set_index(["field_id", "date"])
    assert len(series) == len(expected) and series["clear"].all()
    np.testing.assert_allclose(series.loc[expected.index, list(bands)], expected[list(bands)], atol=1e-6)


def dated(spelling):
    return ROWS.assign(date=ROWS.date.dt.strftime(spelling))


def wide(values, name):
    table = ROWS.assign(value=values).pivot(index="field_id", columns="date", values="value")
    return table.rename(columns=lambda day: day.strftime(name))


SPELLINGS = {
    "semicolons and decimal commas": ROWS.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": ROWS.to_csv(index=False, decimal=","),
    "tabs, a byte order mark and CRLF": "\ufeff" + ROWS.to_csv(index=False, sep="\t", lineterminator="\r\n"),
    "title and empty rows": "Sentinel-2 export\n\n" + ROWS.to_csv(index=False).replace("\n", "\n,,,\n"),
    "other names": ROWS.set_axis(["Field ID", "DATE", "red", "b8"], axis=1).to_csv(index=False),
    "an id column of any name": ROWS.rename(columns={"field_id": "Skifte"}).to_csv(),
    "counts": ROWS.assign(B04=ROWS.B04 * 1e4, B08=ROWS.B08 * 1e4).to_csv(index=False),
    "one band in counts": ROWS.assign(B08=ROWS.B08 * 1e4).to_csv(index=False),
    "some rows in counts": pd.concat([ROWS[:4], ROWS[4:].assign(B04=[833, 300], B08=[2500, 5000])]).to_csv(),
    "days first": dated("%d/%m/%Y").to_csv(index=False),
    "months first": dated("%m/%d/%y").to_csv(index=False),
    "month names": dated("%d %b %Y").to_csv(index=False),
    "times and zones": dated("%Y-%m-%dT23:30:00+02:00").to_csv(index=False),
    "two ways of writing dates": ROWS.assign(
        date=["03/05/2021", "21/06/2021", *ROWS.date[2:].astype(str)]
    ).to_csv(),
    "milliseconds": ROWS.assign(date=["1.62e+12", "1.624270859747E12"] * 3).to_csv(index=False),
    "compact dates": dated("%Y%m%d").to_csv(index=False),
    "spreadsheet days": ROWS.assign(date=[44319, 44368] * 3).to_csv(index=False),
    "year and day of year": ROWS.drop(columns="date").assign(year=2021, doy=[123, 172] * 3).to_csv(),
    "year, month and day": ROWS.drop(columns="date")
    .assign(year=2021, month=[5, 6] * 3, day=[3, 21] * 3)
    .to_csv(),
    "a row per band": ROWS.melt(["field_id", "date"], var_name="band").to_csv(index=False),
    "a column per band and date": wide(ROWS.B04, "B4_%Y%m%d").join(wide(ROWS.B08, "%Y-%m-%d nir")).to_csv(),
    "a band and a day-first date": wide(ROWS.B04, "B4 %d.%m.%Y").join(wide(ROWS.B08, "B8_%d.%m.%Y")).to_csv(),
    "a column per date, beside a summary": wide(ROWS.B04, "B4_%Y%m%d")
    .join(wide(ROWS.B08, "B8_%Y%m%d"))
    .assign(date="2021-12-01", NDVI_mean=0.5)
    .to_csv(),
    "red beside red edge": wide(ROWS.B04, "red_%Y%m%d")
    .join([wide(0.2, "red_edge_%Y%m%d"), wide(ROWS.B08, "nir_%Y%m%d")])
    .to_csv(),
    "a row per band and statistic": ROWS.assign(B04_median=0.2)
    .melt(["field_id", "date"])
    .to_csv(index=False),
    "Sentinel Hub's outputs of like names": ROWS.set_axis(
        ["identifier", "interval_from", "red_B0_mean", "nir_B0_mean"], axis=1
    )
    .assign(nir_smooth_B0_mean=0.9)
    .to_csv(index=False),
    "a column per date and a row per band": pd.concat(
        [wide(ROWS[band], "%d/%m/%Y").assign(band=band) for band in ("B04", "B08")]
    ).to_csv(),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_clean_result(tmp_path, spelling):
    assert_clean(read(text_file(tmp_path / "series.csv", SPELLINGS[spelling])))


def test_workbooks_and_parquet_give_the_clean_result(tmp_path):
    text = {"engine": "xlsxwriter", "engine_kwargs": {"options": {"strings_to_formulas": False}}}
    ROWS.set_index(["field_id", "date"]).to_excel(tmp_path / "s.xlsx", startrow=2, merge_cells=True, **text)
    ROWS.astype({"field_id": "category"}).set_index("date").to_parquet(tmp_path / "s.parquet")
    assert_clean(read(tmp_path / "s.xlsx"))
    assert_clean(read(tmp_path / "s.parquet"))


def test_unnamed_values_are_ndvi_only_if_they_look_like_it(tmp_path):
    wide(NDVI, "%Y-%m-%d").to_csv(tmp_path / "dates.csv")
    wide(NDVI, "%Y-%m-%d").T.to_csv(tmp_path / "fields.csv")
    wide(ROWS.B08, "%Y-%m-%d").to_csv(tmp_path / "other.csv")
    assert_clean(read(tmp_path / "dates.csv"), ["NDVI"])
    assert_clean(read(tmp_path / "fields.csv"), ["NDVI"])
    with pytest.raises(InputError, match="--bands"):
        read(tmp_path / "other.csv")
    assert_clean(read(tmp_path / "other.csv", bands=["B08"]), ["B08"])


def test_openeo_exports_name_fields_by_position(tmp_path):
    counts = ROWS.assign(place=np.repeat([0, 1, 2], 2), B04=ROWS.B04 * 1e4, B08=ROWS.B08 * 1e4)
    counts[["date", "place", "B04", "B08"]].set_axis(
        ["date", "feature_index", "avg(band_0)", "avg(band_1)"], axis=1
    ).to_csv(tmp_path / "s.csv", index=False, date_format="%Y-%m-%dT00:00:00.000Z")
    document = {
        f"{day:%Y-%m-%d}T00:00:00Z": rows[["B04", "B08"]].to_numpy().tolist()
        for day, rows in counts.groupby("date")
    }
    text_file(tmp_path / "s.json", json.dumps(document))
    variables = {band: (("feature", "t"), counts[band].to_numpy().reshape(3, 2)) for band in ("B04", "B08")}
    xr.Dataset(variables, {"t": ROWS.date[:2].to_numpy()}).to_netcdf(tmp_path / "s.nc")
    with pytest.raises(InputError, match="--bands"):
        read(tmp_path / "s.csv")
    assert_clean(read(tmp_path / "s.csv", bands=["B04", "B08"]))
    assert_clean(read(tmp_path / "s.json", bands=["red", "nir"]))
    assert_clean(read(tmp_path / "s.nc"))


@pytest.mark.parametrize("count", [11, 13])
def test_numbered_columns_past_ten_are_not_sentinels_bands(tmp_path, count):
    values = [*[ROWS.B04 + 0.1] * (count - 2), ROWS.B04, ROWS.B08]
    rows = ROWS[["field_id", "date"]].assign(**{f"avg(band_{at})": one for at, one in enumerate(values)})
    with pytest.raises(InputError, match=rf"{count} columns \('avg\(band_0\)', .* without a known band"):
        read_rows(tmp_path, rows)
    assert_clean(read_rows(tmp_path, rows, bands=[*["skip"] * (count - 2), "B04", "B08"]))


@pytest.mark.parametrize(
    "names",
    [("Band 4", "Band 8", "Band 11"), ("Band_4_mean", "Band_8_mean", "Band_8A_mean"), ("b1", "b2", "b3")],
)
def test_columns_that_are_only_numbered_are_all_named_by_the_user(tmp_path, names):
    rows = ROWS.assign(third=0.2).set_axis(["field_id", "date", *names], axis=1)
    with pytest.raises(InputError, match=r"3 columns .* --bands"):
        read_rows(tmp_path, rows)
    assert_clean(read_rows(tmp_path, rows, bands=["B04", "B08", "skip"]))
    assert_clean(read_rows(tmp_path, rows.assign(NDVI=NDVI), bands=["B04", "B08", "skip"]))
    with pytest.raises(InputError, match="'B04' twice"):
        read_rows(tmp_path, rows, bands=["B04", "B08", "red"])


def test_a_cloud_column_applies_to_numbered_columns(tmp_path):
    rows = ROWS.rename(columns={"B04": "band_1", "B08": "band_2"}).assign(SCL=[4, 9] * 3)
    assert read_rows(tmp_path, rows, bands=["B04", "B08"])["clear"].tolist() == [True, False] * 3
    assert read_rows(tmp_path, rows.assign(band_3=4), bands=["B04", "B08", "SCL"])["clear"].all()


@pytest.mark.parametrize("name", ["NDVI_%Y%m%d_{}", "{}.X%Y.%m.%d"])
def test_of_several_statistics_for_each_date_the_mean_is_read(tmp_path, name):
    statistics = {"stdev": 0.05, "mean": NDVI, "median": NDVI + 0.02, "max": 0.95, "count": 1}
    table = pd.concat([wide(values, name.format(word)) for word, values in statistics.items()], axis=1)
    log = Log()
    assert_clean(read_rows(tmp_path, table.reset_index(), log), ["NDVI"])
    assert any("not used" in note and "median" in note for note in log.notes)
    assert_clean(read_rows(tmp_path, wide(NDVI, name.format("max")).reset_index()), ["NDVI"])


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("%Y%m%dT101031_T33TWN_NDVI_median", "%Y%m%dT101031_T33TWN_NDVI_p90"),
        ("%Y%m%d_NDVI_p50", "%Y%m%d_NDVI_p10"),
        ("%Y%m%d_median", "%Y%m%d_majority"),
        ("ndvi_%Y%m%d_mean", "ndvi_texture_%Y%m%d_mean"),
        ("Ndvi %Y %m %d Mean", "Ndvi %Y %m %d Max"),
        ("NDVI_%d.%m.%Y_mean", "NDVI_%d.%m.%Y_stdev"),
        ("NDVI_%Y-%m-%d", "NDVI_mean"),
    ],
)
def test_what_only_mentions_a_band_is_not_another_pass(tmp_path, name, other):
    table = wide(NDVI, name).join(wide(0.1, other).T.groupby(level=0).first().T)
    assert_clean(read_rows(tmp_path, table.reset_index()), ["NDVI"])


def test_a_dates_columns_are_averaged_only_as_passes(tmp_path):
    first, second = (
        wide(NDVI + shift, f"%Y%m%d_{tile}_NDVI") for tile, shift in (("T33TWN", -0.01), ("T33TXN", 0.01))
    )
    assert_clean(read_rows(tmp_path, first.join(second).reset_index()), ["NDVI"])
    for names in (("NDVI_%Y%m%d_min", "NDVI_%Y%m%d_max"), ("%Y%m%d Band 4", "%Y%m%d Band 11")):
        with pytest.raises(InputError, match="hold different things"):
            read_rows(tmp_path, wide(0.7, names[0]).join(wide(0.8, names[1])).reset_index(), bands=["NDVI"])


def test_dates_without_leading_zeros_are_not_lost_among_the_others(tmp_path):
    path = text_file(tmp_path / "s.csv", "field_id,NDVI_2021-5-3_mean,NDVI_2021-10-12_mean\n007,0.7,0.8")
    assert read(path).loc["007"].index.astype(str).tolist() == ["2021-05-03", "2021-10-12"]


def test_fields_in_columns_may_be_numbered_like_dates(tmp_path):
    path = text_file(tmp_path / "ndvi.csv", "date,44319,44320\n2021-06-21,0.7,0.8")
    known = KnownFields(pd.Series(["44319", "44320"]))
    series = read_series_table(path, known, Hints(), Log(), pd.concat).series
    assert series.set_index("field_id")["NDVI"].to_dict() == pytest.approx({"44319": 0.7, "44320": 0.8})


@pytest.mark.parametrize(
    "masks",
    [
        {"SCL_majority": [4, 9]},
        {"SCL_mean": [6.6, 5.9], "SCL_mode": [4, 9]},
        {"Fmask_mode": [64, 66]},
        {"QA60": [0, 0], "cloudmask": [0, 1]},
        {"valid": [1, 1], "SCL": [4, 9]},
        {"valid_fraction": [100, 40.5], "SCL": [4, 4]},
        {"cloud_cover": [60, 20], "MSK_CLDPRB": [2, 90]},
    ],
    ids=" ".join,
)
def test_the_best_of_several_masks_is_read(tmp_path, masks):
    rows = ROWS.assign(**{name: values * 3 for name, values in masks.items()})
    assert read_rows(tmp_path, rows)["clear"].tolist() == [True, False] * 3


@pytest.mark.parametrize("mask", [[0, 1], [1, 0]])
def test_ndvi_alone_shows_which_way_a_mask_points(tmp_path, mask):
    rows = ROWS[["field_id", "date"]].assign(NDVI=[0.8, 0.1] * 3, mask=mask * 3)
    assert read_rows(tmp_path, rows)["clear"].tolist() == [True, False] * 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("field_id,date,NDVI\n007,01/02/2021,0.5", "Row 2 .*ambiguous.*--date-order"),
        ("field_id,01/02/2021,03/04/2021\n007,0.7,0.8", "column is named '01/02/2021'.*ambiguous"),
        ("field_id,date,NDVI\n007,2021-02-30,0.5", "Row 2 .*not a date"),
        ("field_id,date,NDVI\n007,2021-05-01,0.5\n007,2021-05-02,high", "Row 3 has 'high'"),
        ('field_id,date,B08\n007,2021-05-01,"3,512"', "decimal comma or a thousands"),
        ("field_id;date;B04;B08\n007;2021-05-01;512;3.512", "B08 has 3.512 .*thousands"),
        ("field_id,date,B04,B08\n007,2021-05-01,5,40", "--scale"),
        ("field_id,date,B04,red\n007,2021-05-01,0.1,0.2", "all name the band B04"),
        ("field_id,date,VV\n007,2021-05-01,5200", "neither decibels"),
        ("field_id,date,NDVI\n7,2021-05-01,0.5", "'7' may be the field '007'"),
        ("field_id,year,label\n007,2021,mown", "grazing label"),
        ("field_id,date,NDVI\n", "no rows"),
        ("field_id,date,NDVI\n007,21-06-15,0.5\n007,21-06-20,0.6", "may begin with its year"),
        ("field_id;date;NDVI\n1,23457E+15;2021-05-01;0,5", "lost its last digits"),
        ("field_id,EVI_20210503\n007,0.7", "holds EVI"),
        ("field_id,system:time_start,NDVI\n007,1.58E+12,0.5", "Row 2 .*rounded"),
        ("field_id,date,NDVI\n007,13/05/2021,0.5\n007,2021-03-06,0.6", "Row 3 .*day and month swapped"),
        ("field_id,date,NDVI\n007,2021-05-01,", "no values"),
        ("field_id,date,NDVI\n007,2021-05-01,0,5", "Row 2 has more cells"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(text_file(tmp_path / "series.csv", text))


def test_options_settle_what_is_ambiguous(tmp_path):
    path = text_file(tmp_path / "s.csv", "field_id,date,B04,B08\n007,01/02/2021,5,40")
    series = read(path, date_order="mdy", units=Units(scale=0.01))
    assert series.loc[("007", "2021-01-02"), "B04"] == pytest.approx(0.05)


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("clear", ["yes", "NO", "", "TRUE", "1", "0"]),
        ("SCL", [4, 9, 5, 6, 4.1, 3]),
        ("cloud", [0, 1, 0, 0, 0.05, 0.6]),
        ("cloud_probability", [1, 80, 0, 20, 3, 55]),
        ("clear_fraction", [100, 5, 95, 100, 92.5, 60]),
        ("SCL", [4e-4, 9e-4, 5e-4, 6e-4, 4.1e-4, 3e-4]),
        ("cloud", [0, 1.0000002, 0, 0, 0.05, 0.6]),
        ("clear", ["WAAR", "ONWAAR", "VERO", "PRAWDA", "#¡DIV/0!", "NEPRAVDA"]),
        ("cs_cdf", [0.9, 0.2, 0.8, 0.7, 0.95, 0.5]),
    ],
)
def test_cloud_columns(tmp_path, column, values):
    series = read_rows(tmp_path, ROWS.assign(**{column: values}))
    assert series.loc[list(PLOTS), "clear"].tolist() == [True, False, True, True, True, False]


def test_snow_gaps_and_fill_values_are_not_clear(tmp_path):
    text = """field_id,date,B03,B04,B08,B11,VV
        007,2021-05-01,0.08,0.05,0.4,0.2,0.1
        007,2021-05-02,0.8,0.8,0.7,0.05,
        007,2021-05-03,,,,,0.01
        007,2021-05-04,-9999,-9999,-9999,-9999,-9999
        007,2021-05-05,0,0,0,0,0"""
    series = read(text_file(tmp_path / "s.csv", text))
    assert series["clear"].tolist() == [True, False, False, False, False]
    np.testing.assert_allclose(series["VV"], [-10, np.nan, -20, np.nan, np.nan], atol=1e-4)


@pytest.mark.parametrize("fill", [0, -1, -99, -3000, -3.40282e38, 9.96921e36])
@pytest.mark.parametrize("bands", [["NDVI"], ["B04", "B08"]], ids=" ".join)
def test_a_fill_value_in_half_of_the_rows_leaves_the_others_as_they_are(tmp_path, fill, bands):
    rows = ROWS.assign(NDVI=NDVI)[["field_id", "date", *bands]]
    gaps = rows.assign(date=rows.date + pd.Timedelta(days=1), **dict.fromkeys(bands, fill))
    series = read_rows(tmp_path, pd.concat([rows, gaps]))
    assert_clean(series[series["clear"]], bands)


def test_rows_of_one_day_that_are_different_measurements_are_refused(tmp_path):
    rows = ROWS.assign(NDVI=NDVI).melt(["field_id", "date"], ["NDVI", "B04"], var_name="name")
    with pytest.raises(InputError, match=r"differ too much .* name it 'band'"):
        read_rows(tmp_path, rows, bands=["NDVI"])
    pixels = pd.concat(ROWS[["field_id", "date"]].assign(NDVI=NDVI + step) for step in (-0.08, 0, 0.08))
    assert_clean(read_rows(tmp_path, pixels), ["NDVI"])


def test_rows_of_one_day_are_averaged_in_any_order(tmp_path):
    day = pd.DataFrame({"NDVI": [0.6, 0.1, 0.8], "VV": [-10, -20, None], "clear": [1, 0, 1]})
    for rows in (day, day[::-1]):
        (row,) = read_rows(tmp_path, rows.assign(field_id="007", date="2021-05-01")).itertuples()
        assert (row.NDVI, row.VV, row.clear) == pytest.approx((0.7, 10 * np.log10(0.055), True))


def seasons_in_counts():
    rng = np.random.default_rng(0)
    days = pd.date_range("2021-04-01", "2022-10-01", freq="10D")
    red, nir = rng.integers(250, 800, len(days)), rng.integers(2500, 5000, len(days))
    return pd.DataFrame({"field_id": "007", "date": days, "B04": red, "B08": nir})


@pytest.mark.parametrize("since", ["2021-01-01", "2022-01-25", "2030-01-01"])
@pytest.mark.parametrize("divisor", [1, 10_000])
def test_the_offset_in_a_table_is_found_from_its_values(tmp_path, since, divisor):
    true, log = seasons_in_counts(), Log()
    lift = 1000 * (true.date >= since)
    series = read_rows(
        tmp_path, true.assign(B04=(true.B04 + lift) / divisor, B08=(true.B08 + lift) / divisor), log
    )
    np.testing.assert_allclose(series[["B04", "B08"]], true[["B04", "B08"]] / 1e4, atol=1e-6)
    assert any("offset" in note for note in log.notes) == lift.any()


def test_a_bright_date_just_before_the_offset_began_keeps_its_values(tmp_path):
    true = seasons_in_counts()
    true.loc[true.date == "2022-01-16", ["B04", "B08"]] = 3000, 6000
    lift = 1000 * (true.date >= "2022-01-25")
    series = read_rows(tmp_path, true.assign(B04=true.B04 + lift, B08=true.B08 + lift))
    np.testing.assert_allclose(series["B04"], true["B04"] / 1e4, atol=1e-6)
    assert series["B04"].max() == pytest.approx(0.3)


def regions_in_counts():
    """Two years of `PLOTS`, with a few hazy dates."""
    rows = pd.concat([seasons_in_counts().assign(field_id=name) for name in PLOTS], ignore_index=True)
    rows["date"] += pd.Timedelta(days=365)
    rows.loc[rows.date.isin(rows.date[[5, 40]]), ["B04", "B08"]] = 1300, 4500
    return rows


@pytest.mark.parametrize("span", [("2023-01-01", "2023-12-31"), ("2022-01-01", "2022-12-31")])
def test_an_offset_in_one_year_of_a_table_is_removed_from_that_year(tmp_path, span):
    rows = regions_in_counts()
    true, lift = read_rows(tmp_path, rows), 1000 * rows.date.between(*span)
    assert true["B04"].max() == pytest.approx(0.13)
    series = read_rows(tmp_path, rows.assign(B04=rows.B04 + lift, B08=rows.B08 + lift))
    np.testing.assert_allclose(series[["B04", "B08"]], true[["B04", "B08"]], atol=1e-6)


def test_an_offset_in_some_fields_alone_is_refused_with_their_rows(tmp_path):
    rows = regions_in_counts()
    rows.loc[rows.field_id == "NA", ["B04", "B08"]] += 1000
    with pytest.raises(InputError, match=r"1 field \('NA'\), from row 57 to row 111.*--offset 0"):
        read_rows(tmp_path, rows)
    assert len(read_rows(tmp_path, rows, units=Units(offset=0))) == len(rows)


def test_bright_ground_keeps_its_values_and_the_user_can_overrule(tmp_path):
    dry, log = seasons_in_counts().assign(B04=1900, B08=2900), Log()
    assert read_rows(tmp_path, dry, log)["B04"].tolist() == pytest.approx([0.19] * len(dry))
    assert "cannot prove" in log.notes[0]
    assert read_rows(tmp_path, dry, units=Units(offset=1000))["B04"].iloc[0] == pytest.approx(0.09)
    lush = dry.assign(B08=5000)
    assert read_rows(tmp_path, lush, units=Units(offset=0))["B04"].iloc[-1] == pytest.approx(0.19)


def test_importing_twice_changes_nothing(project, tmp_path):
    rows = pd.concat([ROWS, ROWS[:1].assign(field_id="stranger")])
    rows.to_csv(path := tmp_path / "series.csv", index=False)
    assert grazing.import_data(project, path)["unmatched_ids"] == ["stranger"]
    before = contents(project)
    assert not grazing.import_data(project, path)["changed"]
    assert contents(project) == before
    assert notices(project)[["row", "field_id", "action"]].to_numpy().tolist() == [
        [8, "stranger", "unmatched"]
    ]
    ROWS.to_csv(path, index=False)
    assert_clean(imported(project, path))
    assert notices(project).empty


def test_later_files_add_bands_and_correct_values(project, tmp_path):
    ROWS.drop(columns="B08").assign(clear=[0, 1, 1, 1, 1, 1]).to_csv(tmp_path / "red.csv")
    ROWS.drop(columns="B04").to_csv(tmp_path / "nir.csv")
    series = imported(project, tmp_path / "red.csv", tmp_path / "nir.csv")
    assert series.loc["007", "clear"].tolist() == [False, True]
    assert series.loc["007", "NDVI"].tolist() == pytest.approx(NDVI[:2].tolist())
    ROWS[:2].assign(B04=0.02, clear=[1, 0]).to_csv(tmp_path / "corrected.csv")
    series = imported(project, tmp_path / "corrected.csv")
    assert series.loc["007", "clear"].tolist() == [True, False]
    assert series.loc["007", "NDVI"].iloc[0] == pytest.approx(0.38 / 0.42)
    ROWS[:1].drop(columns="B08").assign(B04=0.04).to_csv(tmp_path / "red.csv")
    assert imported(project, tmp_path / "red.csv").loc["007", "NDVI"].iloc[0] == pytest.approx(0.36 / 0.44)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_our_own_exports_read_back_the_same(project, tmp_path, suffix):
    ROWS.to_parquet(tmp_path / "in.parquet")
    grazing.import_data(project, tmp_path / "in.parquet")
    for what in ("fields", "series"):
        grazing.export(project, what, tmp_path / f"{what}{suffix}")
    grazing.init(tmp_path / "copy", tmp_path / f"fields{suffix}")
    copy = Project.open(tmp_path / "copy")
    assert copy.fields()["field_id"].tolist() == list(PLOTS)
    assert_clean(imported(copy, tmp_path / f"series{suffix}"))


def test_a_folder_of_exports_with_shapes_brings_its_fields(tmp_path):
    folder = tmp_path / "exports"
    folder.mkdir()
    shapes = builders.fields(PLOTS).set_index("field_id").geometry
    for number, (name, rows) in enumerate(ROWS.groupby("field_id")):
        rows.assign(**{".geo": json.dumps(shapes[name].__geo_interface__)}).to_csv(folder / f"{number}.csv")
    text_file(folder / "labels.csv", "field_id,year,label\n007,2021,mown")
    grazing.init(tmp_path / "project")
    project = Project.open(tmp_path / "project")
    grazing.import_data(project, folder / "0.csv")
    assert_clean(imported(project, folder))
    assert project.fields().set_index("field_id")["area_ha"].round(1).to_dict() == {
        "007": 1,
        "NA": 1,
        "=A1": 2,
    }
