"""Where only series are kept, pictures come when they are wanted, and what needs pixels says what to do."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support.pages import Page

from grazing_core import (
    InputError,
    cluster_pastures,
    detect,
    export,
    fetch,
    import_data,
    repair,
    report,
    table,
)
from grazing_core.detection.page import evidence as evidence_page
from grazing_core.detection.workflow.evidence import field_evidence
from grazing_core.detection.workflow.models.chips import EnsembleInputs
from grazing_core.project.folder import Project
from grazing_core.project.series import load_series
from harness import builders, stac_items
from harness.stac_server import Fault, StacServer

SHAPES = {
    "cut": builders.plot(100, 100, 300, 200),
    "standing": builders.plot(800, 100, 200, 200),
    "partly cut": builders.plot(460, 400, 300, 150),
}


@pytest.fixture(scope="module")
def season(tmp_path_factory):
    """A server, and the folder with the judged projects `imagery` and `series`."""
    folder = tmp_path_factory.mktemp("season")
    with StacServer() as server:
        stac_items.grass_season(server, 2023)
        for keep in ("imagery", "series"):
            project = builders.project_with(folder / keep, builders.fields(SHAPES))
            fetch(project, 2023, stac_url=server.url, keep=keep)
            detect(project)
        yield server, folder


@pytest.fixture
def server(season):
    server, _ = season
    server.reads, server.requests, server.faults = [], [], []
    return server


@pytest.fixture
def project(season, tmp_path):
    return Project.open(shutil.copytree(season[1] / "series", tmp_path / "series"))


def test_verdicts_equal_those_from_imagery_and_a_cut_has_its_share(season, project):
    full = season[1] / "imagery"
    verdicts, events = table(project, "verdicts"), table(project, "events")
    assert verdicts["status"].tolist() == table(full, "verdicts")["status"].tolist()
    assert events["date"].tolist() == table(full, "events")["date"].tolist()
    shares = events[events["event"] == "mowing"].groupby("field_id")["share"].mean()
    assert shares.to_dict() == pytest.approx({"cut": 1, "partly cut": 0.4}, abs=0.12)


def test_pictures_are_fetched_once_match_the_imagery_and_outdate_nothing(season, project, server):
    results = project.runs.ids("series", "verdicts", "imagery")
    assert field_evidence(project, "cut", 2023, fetch=False).chips == [] and server.requests == []
    evidence = field_evidence(project, "cut", 2023)
    assert (len(evidence.chips), evidence.true_colour, evidence.no_pictures) == (8, True, "")
    assert {path.split("/")[-1] for path, _, _ in server.reads} == {
        "B02.tif",
        "B03.tif",
        "B04.tif",
        "SCL.tif",
    }
    stored = field_evidence(Project.open(season[1] / "imagery"), "cut", 2023).chips[0]
    assert (evidence.chips[0].date, evidence.chips[0].scene) == (stored.date, stored.scene)
    np.testing.assert_array_equal(evidence.chips[0].rgba, stored.rgba)

    server.requests = []
    text = Path(report(project, fields=["cut"])["path"]).read_text("utf-8")
    assert text.count("The field and its outline") == 6 and "Scenes used: S2_2023-04-06" in text
    assert server.requests == []
    assert project.runs.ids(*results) == results and project.fresh("verdicts")


def test_without_the_catalogue_a_report_says_why_it_has_no_pictures(project, server):
    server.faults.append(Fault(".", 503))
    text = Path(report(project, fields=["cut", "standing"])["path"]).read_text("utf-8")
    assert text.count("pictures could not be fetched. The catalogue could not be opened") == 2


def test_a_project_from_another_computer_asks_its_catalogue_only_after_a_fetch(project, server, monkeypatch):
    monkeypatch.setattr("platform.node", lambda: "another")
    evidence = field_evidence(project, "cut", 2023)
    assert (evidence.chips, server.requests) == ([], [])
    assert f"{server.url}, which you have not used" in evidence.no_pictures
    fetch(project, 2023, stac_url=server.url, sensors=["optical"])
    assert len(field_evidence(project, "cut", 2023).chips) == 8


def test_the_page_shows_the_series_at_once_and_the_pictures_when_they_come(project, server, monkeypatch):
    monkeypatch.setattr(evidence_page, "_fetcher", fetcher := ThreadPoolExecutor(1))

    def when_fetched(page):
        fetcher.submit(int).result()
        page.run()
        return " ".join(caption.value for caption in page.app.caption).replace("\\", "")

    server.faults.append(Fault(".", 503))
    fetcher.submit((shown := threading.Event()).wait, 120)
    page = Page("fields", project)
    assert len(page.app.get("plotly_chart")) == 1
    shown.set()
    assert "pictures could not be fetched" in when_fetched(page)
    server.faults = []
    page.click("Try the pictures again")
    assert "could not" not in (words := when_fetched(page)) and "on clear days, in true colour" in words


def test_pictures_come_from_the_catalogue_that_gave_the_series(project):
    with StacServer() as other:
        stac_items.planetary(other, "2022-06-01")
        fetch(project, 2022, stac_url=other.url)
        evidence = field_evidence(project, "cut", 2023)
    assert (len(evidence.chips), evidence.no_pictures) == (8, "")


def test_a_picture_that_failed_or_was_damaged_is_fetched_again(project, server):
    server.faults.append(Fault("04-06/B02", 404))
    evidence = field_evidence(project, "cut", 2023)
    assert len(evidence.chips) == 7 and "error 404" in evidence.no_pictures
    server.faults, server.reads = [], []
    assert len(field_evidence(project, "cut", 2023).chips) == 8
    assert server.scenes_read == {"S2_2023-04-06"}
    next(project.tiles_folder.glob("*/B04/c/0/0/0")).unlink()
    repair(project)
    assert len(field_evidence(project, "cut", 2023).chips) == 8 and project.fresh("verdicts")


def test_exported_series_have_their_spread_and_can_be_imported(project, tmp_path):
    export(project, "series", tmp_path / "series.csv")
    assert "NDVI_spread" in (tmp_path / "series.csv").read_text().splitlines()[0]
    import_data(other := builders.project_with(tmp_path / "other"), tmp_path / "series.csv")
    np.testing.assert_allclose(
        load_series(other)["NDVI"].dropna(), load_series(project)["NDVI"].dropna(), 1e-5
    )


def test_what_needs_pixels_says_how_to_get_them(project):
    labelled = project.fields()[["field_id"]].assign(year=2023)
    assert EnsembleInputs.for_labels(project, labelled, None).chip_size == 1
    with pytest.raises(InputError, match="--keep imagery"):
        EnsembleInputs.for_labels(project, labelled, "chips")
    with pytest.raises(InputError, match="--keep imagery"):
        cluster_pastures(project, units="segments")
