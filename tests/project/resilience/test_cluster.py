"""A real Dask scheduler and two workers on loopback give the results of one computer."""

import shutil
import signal
import socket

import numpy as np
import pandas as pd
import pytest
from support import faults
from support.dask_cluster import DOOMED, LOOPBACK, Cluster
from support.faults import grazing_here
from support.swards import CUTS, points, sward
from support.workshop import GRASS_MODEL, YEAR, contents, succeed

from grazing_core import InputError, cluster, execution, fetch, rules, table
from grazing_core.compliance.method.rule_file import EXAMPLES, rules_text
from grazing_core.detection.workflow import batches
from grazing_core.execution import map_tasks
from grazing_core.imagery.pieces import write_pieces
from grazing_core.sources.stac import windows
from harness import builders
from harness.stac_items import planetary
from harness.stac_server import StacServer

# What is done first on this computer, and then the command that is shared out.
JOBS = {
    "fetch": (None, "{fetch}"),
    "import": (None, f"import p {{folder}}/simulated_s1_{YEAR}.nc"),
    "zonal series": ("init p --fields fewer.gpkg", "export p series out/series.csv"),
    "chip inference": (
        "train p --model cnn-lstm --source chips --epochs 1 --folds 2 --max-labels 30",
        "detect p",
    ),
    "mapping": (None, "grassland p --model {model}"),
    "segments": (None, "pastures p -k 2 --segment-ha 0.5"),
}


@pytest.fixture(scope="module")
def dask():
    with Cluster() as running:
        yield running


@pytest.mark.parametrize("job", JOBS)
def test_two_workers_agree_with_one_computer_also_when_one_is_killed(
    job, dask, folder, fetch_line, monkeypatch
):
    before, line = JOBS[job]
    if before:
        succeed(before)
    model = next(folder.glob(GRASS_MODEL))
    line = line.format(fetch=fetch_line, model=model, folder=folder)
    shared, doomed = (shutil.copytree(folder, folder.with_name(name)) for name in ("shared", DOOMED))
    succeed(line)
    dask.staff(2)

    for place in (shared, doomed):
        monkeypatch.chdir(place)
        succeed(f"{line} --scheduler {dask.address}")
        assert contents(place) == contents(folder)
    assert {worker.exitcode for worker in dask.workers} == {None, -signal.SIGKILL}


def test_markers_verdicts_and_rules_are_the_same_on_two_workers(dask, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "FIELDS_PER_BATCH", 2)
    series = pd.concat([sward(name, CUTS[: seed % 3], seed=seed) for seed, name in enumerate("abcd")])
    here, shared = (
        builders.project_with(tmp_path / name, points(list("abcd")), series=series) for name in "12"
    )
    (file := tmp_path / "rules.toml").write_text(rules_text(EXAMPLES))
    rules(here, file)
    dask.staff(2)
    # Whatever this process worked out itself would now fail.
    monkeypatch.setattr(execution, "map_here", None)
    with cluster(dask.address):
        rules(shared, file)
    monkeypatch.undo()
    for what in ("verdicts", "events", "checks"):
        pd.testing.assert_frame_equal(table(shared, what), table(here, what), check_exact=True)


def test_series_fetched_on_two_workers_are_those_of_one_computer(dask, tmp_path, monkeypatch):
    monkeypatch.setattr(windows, "GROUP_PIXELS", 32**2)
    monkeypatch.setattr(windows, "BLOCK_M", 640)
    fields = builders.fields({"across two batches": builders.plot(500, 100, 300, 200)})
    here, shared = (builders.project_with(tmp_path / name, fields) for name in "12")
    dask.staff(2)
    with StacServer() as server:
        planetary(server, "2023-06-01", red=np.arange(1200, 1320))
        fetch(here, 2023, stac_url=server.url, keep="series")
        with cluster(dask.address):
            fetch(shared, 2023, stac_url=server.url, keep="series")
            pd.testing.assert_frame_equal(table(shared, "series"), table(here, "series"), check_exact=True)


def test_a_tasks_own_refusal_reaches_the_user(dask, folder):
    succeed("init p --fields fewer.gpkg")
    next(folder.glob("p/tiles/*/B04/c/0/0/0")).unlink()
    dask.staff(2)
    outcome = grazing_here(f"detect p --scheduler {dask.address}")
    assert outcome.refused_clearly, outcome.output
    assert "missing or damaged" in outcome.output


def test_a_worker_that_cannot_see_the_project_says_so(dask, tmp_path):
    dask.staff(2)
    cube = builders.cube(builders.grid(), ["2024-06-01"], B04=0.1)
    with cluster(dask.address), pytest.raises(InputError, match="shared storage at that same path"):
        write_pieces(cube, tmp_path / "not mounted" / "tiles")
    assert not list(tmp_path.iterdir())


def test_losing_every_worker_is_an_error_and_not_a_hang(dask, monkeypatch):
    dask.staff(2)
    monkeypatch.setattr(execution, "WORKER_SECONDS", 0.3)
    monkeypatch.setattr(execution, "POLL_SECONDS", 0.3)
    with cluster(dask.address), pytest.raises(InputError, match="has no workers"):
        list(map_tasks(lambda _: faults.kill(), range(2), "Dying"))


def test_a_worker_of_another_version_is_refused(dask):
    dask.staff(0)
    dask.staff(1, version="0.0.1")
    with pytest.raises(InputError, match=r"has 0\.0\.1\. Install the same version"), cluster(dask.address):
        pass
    dask.staff(0)


def test_losing_the_scheduler_is_an_error_and_not_a_hang(monkeypatch):
    monkeypatch.setattr(execution, "CONNECT_SECONDS", 2)
    with Cluster() as dask:
        dask.staff(1)
        with cluster(dask.address):
            results = map_tasks(abs, range(50), "Counting")
            assert next(results) == 0
            dask.stop_scheduler()
            with pytest.raises(InputError, match="connection to the Dask scheduler was lost"):
                list(results)


def test_an_address_without_a_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(execution, "CONNECT_SECONDS", 0.3)
    with socket.create_server((LOOPBACK, 0)) as silent:
        address = f"tcp://{LOOPBACK}:{silent.getsockname()[1]}"
        outcome = grazing_here(f"simulate --scheduler {address}")
    assert outcome.refused_clearly, outcome.output
    assert address in outcome.output
