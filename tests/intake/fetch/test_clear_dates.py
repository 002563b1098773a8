import pandas as pd
import pytest

from grazing_core import InputError, table
from grazing_core.intake.views import coverage_classes, coverage_figure
from grazing_core.intake.workflow.coverage import clear_dates, coverage
from grazing_core.project.series import series_run
from grazing_core.seasons import Season
from harness import builders

DAYS = ["2022-12-31", "2023-01-01", "2023-04-01", "2023-04-30", "2023-05-01", "2023-10-31", "2024-01-01"]


@pytest.fixture
def counted(project):
    """The northern field is clear on every day but 1 May, and the southern one was never seen."""
    series = pd.DataFrame({"field_id": "north", "date": pd.to_datetime(DAYS), "NDVI": 0.7})
    return builders.project_with(project.root, series=series.assign(clear=series["date"] != "2023-05-01"))


def test_clear_days_are_counted_by_month_and_season(counted):
    counts = clear_dates(counted, series_run(counted), 2023)
    assert counts.by_month.loc["north"].tolist() == [1, 0, 0, 2, 0, 0, 0, 0, 0, 1, 0, 0]
    assert counts.in_season.to_dict() == {"north": 3, "south": 0}


def test_a_season_over_new_year_is_kept_whole(counted):
    counted.set_season(Season("10-01", "04-30"))
    counts = clear_dates(counted, series_run(counted), 2022)
    assert counts.by_month.columns[0] == pd.Timestamp("2022-10-01")
    assert counts.by_month.loc["north"].tolist() == [0, 0, 1, 1, 0, 0, 2, 0, 0, 0, 0, 0]
    assert counts.in_season["north"] == 4


def test_the_verb_reports_the_latest_season(counted):
    result = coverage(counted)
    assert (result["year"], result["median_in_season"], result["fields_never_clear"]) == (2023, 3, 1)
    assert result["median_by_month"]["2023-04"] == 2  # As on the page, the field never seen does not count.
    with pytest.raises(InputError, match="no dates in 2019"):
        coverage(counted, 2019)


def test_the_export_has_a_row_for_each_field_and_month(counted):
    rows = table(counted, "coverage", year=2023).set_index(["field_id", "month"])["clear_dates"]
    assert (len(rows), rows["north", "2023-04"], rows["south"].sum()) == (24, 2, 0)


def test_classes_part_at_the_fewest_dates_for_a_verdict():
    classes, legend = coverage_classes(pd.Series([0, 6, 7]), 7)
    assert classes.tolist() == ["No clear date", "1 to 6 clear dates: too few", "7 to 14 clear dates"]
    assert list(legend) == classes.tolist()


def test_an_id_stays_text_in_the_figure():
    months = pd.DataFrame([[1, 2]], ["<b>7</b>"], pd.date_range("2023-01-01", periods=2, freq="MS"))
    assert coverage_figure(months, months.median()).layout.yaxis.ticktext[1] == "&lt;b&gt;7&lt;/b&gt;"
