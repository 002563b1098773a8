"""From a boundary file to verdicts in Chromium."""

import pytest
import shapely
from playwright.sync_api import expect

from grazing_core import table
from grazing_core.intake.page.fetching import last_season_years
from grazing_core.project.folder import Project
from grazing_core.seasons import Season
from harness import browser, builders
from harness.stac_items import grass_season
from harness.stac_server import StacServer

pytestmark = pytest.mark.browser


@pytest.fixture
def server():
    with StacServer() as running:
        yield running


def write_shapefile_without_crs(folder):
    shapes = [builders.plot(60 + 270 * (n % 4), 60 + 360 * (n // 4), 220, 300) for n in range(12)]
    corners = shapes[0].exterior.coords
    shapes[0] = shapely.Polygon([corners[0], corners[2], corners[1], corners[3]])
    columns = {"block": [f"0{n // 4}" for n in range(12)], "part": list("ABCD") * 3}
    builders.gpd.GeoDataFrame(columns, geometry=shapes, crs=builders.CRS).to_file(folder / "holding.shp")
    return [folder / f"holding.{suffix}" for suffix in ("shp", "shx", "dbf")]


def test_a_boundary_file_reaches_verdicts(site, tab, server, tmp_path):
    (year,) = last_season_years(Season())
    grass_season(server, year)
    simulated = Project.create(site.home / "simulated", simulated=True)
    (tmp_path / "labels.csv").write_text(f"field_id;year;label\n00_A;{year};hay\n09_Z;{year};grazed\n")
    tab.set_viewport_size({"width": 1440, "height": 1400})

    def reach(text):
        tab.get_by_text(text).first.wait_for()
        browser.settle(tab)
        assert browser.problems(tab) == []

    def enter(label, text):
        tab.get_by_role("textbox", name=label).fill(text)
        tab.keyboard.press("Enter")

    def choose(label, option):
        tab.get_by_role("combobox", name=label).click()
        tab.get_by_role("option", name=option, exact=True).click()
        tab.locator("h1").click(force=True)
        browser.settle(tab)

    def upload(files):
        tab.get_by_role("tabpanel").locator("input[type=file]").set_input_files(files)

    tab.goto(f"{site.address}/data?project=simulated")
    reach("takes in no files")
    upload(write_shapefile_without_crs(tmp_path))
    reach("names no coordinate reference system")
    enter("Coordinate system", "EPSG:32632")
    reach("Not saved yet: 12 shapes")
    choose("Id column", "block (00, 01, 02)")
    choose("Id column", "part (A, B, C)")
    reach("The field id is")
    tab.get_by_role("button", name="Start a project with 12 fields").click()
    reach("to download")

    choose("Catalogue", "Another STAC catalogue")
    fetch = tab.get_by_role("button", name="Fetch imagery")
    expect(fetch).to_be_disabled(timeout=60_000)
    enter("Address of the catalogue", server.url)
    fetch.click()
    reach("Fetched 18")
    reach("Median field")
    tab.get_by_role("button", name="Run detection").click()
    reach("The verdicts are up to date")

    tab.get_by_role("tab", name="Labels").click()
    upload([tmp_path / "labels.csv"])
    reach("Say what these words mean")
    choose("hay", "mown")
    tab.get_by_role("button", name="Add the labels").click()
    reach("Imported 1 label")

    assert not any(simulated.runs.ids("fields", "imagery", "labels").values())
    verdicts = table(site.home / "holding", "verdicts").set_index("field_id")
    assert len(verdicts) == 12
    assert verdicts.loc["00_B", "p_mown"] > verdicts.loc["00_D", "p_mown"]
    assert table(site.home / "holding", "labels")["label"].tolist() == ["mown"]
