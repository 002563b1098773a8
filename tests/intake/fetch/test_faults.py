"""Services fail, links expire and runs get killed. Nothing wrong is stored, and a rerun finishes."""

import logging
import socket
import subprocess
import sys
import threading
from dataclasses import replace

import pytest

from grazing_core import InputError, fetch, update
from grazing_core.cli import main
from grazing_core.project.series import load_series
from grazing_core.sources.stac import network
from harness.stac_items import earth_search, planetary, radar
from harness.stac_server import Fault


def june(server, days):
    for day in range(1, days + 1):
        planetary(server, f"2023-06-{day:02d}")


def days_held(project):
    return project.imagery().dates().day.tolist()


@pytest.mark.parametrize("signs_items", [False, True])
def test_expired_links_are_renewed_and_tokens_kept_nowhere(project, server, caplog, signs_items):
    june(server, 3)
    server.reads_per_token, server.signs_items = 2, signs_items
    with caplog.at_level(logging.DEBUG):
        result = fetch(project, [2023], stac_url=server.url)
    assert load_series(project)["B04"].tolist() == pytest.approx([0.05] * 6)
    assert len(server.tokens) > 3
    written = b"".join(path.read_bytes() for path in project.root.rglob("*") if path.is_file())
    assert b"secret" not in written + f"{result.as_dict()} {caplog.text}".encode()


@pytest.mark.parametrize("signs_items", [False, True])
def test_a_lasting_refusal_is_a_failure_and_not_cloud(project, server, signs_items):
    june(server, 2)
    server.reads_per_token, server.signs_items = 0, signs_items
    with pytest.raises(InputError, match="error 403, also with a new link") as raised:
        fetch(project, [2023], stac_url=server.url)
    assert "secret" not in str(raised.value)
    assert not project.imagery()


def test_links_are_renewed_at_the_catalogue_and_not_where_a_copied_item_points(project, server):
    planetary(server, "2023-06-01")["links"] = [{"rel": "self", "href": f"{server.url}/elsewhere/item"}]
    server.reads_per_token, server.signs_items = 1, True
    fetch(project, [2023], stac_url=server.url)
    assert days_held(project) == [1]
    assert not any("elsewhere" in request for request in server.requests)


def test_one_search_renews_all_of_an_items_links(project, server):
    june(server, 1)
    server.reads_per_token, server.signs_items = 99, True
    server.before_file = lambda path: server.tokens.update({next(iter(server.tokens)): 0})
    fetch(project, [2023], stac_url=server.url)
    assert len(server.tokens) == 2


def test_open_storage_is_never_asked_for_a_token(project, server):
    june(server, 1)
    fetch(project, [2023], stac_url=server.url)
    assert not any("token" in request for request in server.requests)


@pytest.mark.parametrize(("status", "attempts"), [(504, 21), (404, 1)])
@pytest.mark.parametrize("lists_collections", [True, False])
def test_a_page_that_never_comes_stores_nothing(project, server, status, attempts, lists_collections):
    june(server, 7)
    server.lists_collections = lists_collections
    server.faults.append(Fault("/search page=2", status))
    with pytest.raises(InputError, match=f"error {status}"):
        fetch(project, [2023], stac_url=server.url)
    assert sum("page=2" in request for request in server.requests) == attempts
    assert not project.imagery()
    assert project.runs.current("fetched") is None


@pytest.mark.parametrize("status", [429, 503, 0])
def test_passing_faults_in_storage_are_retried(project, server, status):
    june(server, 1)
    server.faults.append(Fault("B04", status, times=3))
    fetch(project, [2023], stac_url=server.url)
    assert load_series(project)["B04"].tolist() == pytest.approx([0.05, 0.05])


@pytest.mark.parametrize(
    ("asset", "fault", "reason"),
    [
        ("B08", 500, "error 500"),
        ("B04", 0, "did not finish answering"),
    ],
)
def test_a_failed_read_is_reported_and_fetched_by_the_next_run(project, server, asset, fault, reason):
    june(server, 3)
    path = f"/files/sentinel-2-l2a/S2_2023-06-02/{asset}.tif"
    server.faults.append(Fault(path, fault))
    with pytest.raises(InputError, match=rf"(?s)Sentinel-2 on 2023-06-02.*{reason}"):
        fetch(project, [2023], stac_url=server.url)
    assert days_held(project) == [1, 3]

    server.faults, server.reads = [], []
    fetch(project, [2023], stac_url=server.url)
    assert server.scenes_read == {"S2_2023-06-02"}
    assert load_series(project)["clear"].tolist() == [True] * 6


def test_going_on_without_radar_leaves_no_date_missing(project, server):
    june(server, 1)
    radar(server, "2023-06-03T05:30:00Z", 0.1)
    server.faults.append(Fault("/files/sentinel-1", 500))
    with pytest.raises(InputError, match="To go on without radar, give --sensors optical"):
        fetch(project, [2023], stac_url=server.url)
    assert project.missing_data().endswith("Fetch 2023 again.")
    fetch(project, [2023], stac_url=server.url, sensors="optical")
    assert project.missing_data() == ""


@pytest.mark.parametrize("offset_in_doubt", [False, True])
def test_a_service_that_is_down_is_not_asked_for_every_scene(project, server, offset_in_doubt):
    first = earth_search(server, "2023-01-01", 500, 4000, applied=not offset_in_doubt)
    for number in range(1, 200):
        moment = f"2023-{number % 12 + 1:02d}-{number // 12 + 2:02d}T10:00:00Z"
        server.items.append(
            {**first, "id": moment, "properties": {**first["properties"], "datetime": moment}}
        )
    server.page_size = 100
    server.faults.append(Fault("/files/", 503))
    with pytest.raises(InputError, match="error 503"):
        fetch(project, [2023], stac_url=server.url)
    assert sum("/files/" in request for request in server.requests) < 60 * 9


@pytest.mark.parametrize("listening", [False, True])
def test_no_network_is_reported_without_a_pause(project, capsys, monkeypatch, pauses, listening):
    monkeypatch.setattr(network, "FIRST_CONTACT", replace(network.FIRST_CONTACT, answer_seconds=0.05))
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listening:
            silent.listen()
        address = f"http://127.0.0.1:{silent.getsockname()[1]}?key=secret"
        assert main(["fetch", str(project.root), "--years", "2023", "--stac-url", address]) == 1
    message = capsys.readouterr().err
    assert "Check the network connection" in message and not pauses
    assert "secret" not in message


def test_a_killed_fetch_resumes_where_it_stopped(project, server):
    june(server, 20)
    stalled, killed = threading.Event(), threading.Event()

    def stall_once_something_is_published(path):
        if "06-20" in path:
            while not (project.runs.current("fetched") or killed.wait(0.02)):
                pass
            stalled.set()
            killed.wait()

    server.before_file = stall_once_something_is_published
    command = ["fetch", project.root, "--years", "2023", "--stac-url", server.url]
    with subprocess.Popen([sys.executable, "-m", "grazing_core", *command]) as child:
        try:
            assert stalled.wait(120)
        finally:
            child.kill()
            killed.set()
    kept = days_held(project)
    assert 0 < len(kept) < 20
    assert project.missing_data().startswith(f"{20 - len(kept)} Sentinel-2 dates are missing")

    server.reads = []
    fetch(project, [2023], stac_url=server.url)
    assert server.scenes_read == {f"S2_2023-06-{day:02d}" for day in range(1, 21) if day not in kept}
    assert load_series(project)["B04"].tolist() == pytest.approx([0.05] * 40)


def test_an_update_follows_the_last_catalogue_and_fails_loudly_without_it(project, server, capsys):
    june(server, 2)
    fetch(project, [2023], stac_url=server.url, sensors="optical")
    planetary(server, "2022-06-09")
    fetch(project, [2022], stac_url=server.url, sensors="optical")
    planetary(server, "2023-06-03")
    assert update(project)["new_dates"] == {"optical": 1}
    assert update(project).summary.endswith("Nothing has changed.")
    project.runs.make_current("verdicts", None)
    server.faults.append(Fault("", 503, times=1000))
    assert main(["update", str(project.root), "--json"]) == 1
    assert "up to date with the dates that the project has" in capsys.readouterr().out
    assert days_held(project) == [9, 1, 2, 3] and project.fresh("verdicts")
