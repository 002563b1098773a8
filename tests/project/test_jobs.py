"""A background job tells the truth about its process, however that ends."""

import json
import shutil
import time
from datetime import UTC, datetime, timedelta

import psutil
import pytest
from filelock import FileLock

from grazing_core.project.folder import Project
from grazing_core.project.jobs import Job, prepare


def ending(job):
    while (status := job.status()).state == "running":
        time.sleep(0.05)
    return status


def process_id(job):
    return json.loads((job.folder / "job.json").read_text())["pid"]


@pytest.fixture
def waiting(tmp_path):
    """A job that cannot finish, since the test holds the project's lock."""
    project = Project.create(tmp_path / "project")
    job = Job.named(project.root, "init")
    with FileLock(project.root / ".lock"):
        job.start(["init", str(project.root)])
        yield job
        job.cancel()


def test_a_second_start_joins_the_running_job(waiting):
    first = process_id(waiting)
    Job(waiting.folder).start(["simulate"])
    assert process_id(waiting) == first
    assert Job(waiting.folder).status().state == "running"


def test_a_cancelled_job_says_so_and_can_start_again(waiting):
    waiting.cancel()
    assert waiting.status().state == "cancelled"
    waiting.start(["simulate"])
    assert ending(waiting).state == "done"


def test_a_killed_job_has_failed(waiting):
    psutil.Process(process_id(waiting)).kill()
    status = ending(waiting)
    assert status.state == "failed"
    assert "stopped before it finished" in status.message


def test_a_copy_of_the_project_cannot_cancel_the_originals_job(waiting, tmp_path):
    (copied,) = Job.all(shutil.copytree(tmp_path / "project", tmp_path / "copy"))
    copied.cancel()
    assert copied.status().state == "failed"
    assert waiting.status().state == "running"


def test_a_refusal_becomes_the_jobs_message(tmp_path):
    job = Job.named(tmp_path, "budget")
    job.start(["simulate", "--sites=-4"])
    status = ending(job)
    assert status.state == "failed"
    assert "-4" in status.message
    assert "stopped before" not in status.message


def test_a_job_takes_the_process_that_was_prepared_for_it(tmp_path):
    before = set(psutil.Process().children())
    prepare("grass-area")
    (waiting,) = set(psutil.Process().children()) - before
    job = Job.named(tmp_path, "budget")
    job.start(["simulate", "--sites=100"])
    assert (process_id(job), ending(job).state) == (waiting.pid, "done")


def test_a_job_predates_only_what_was_made_after_it_was_asked_for(waiting):
    now, minute = datetime.now(UTC), timedelta(minutes=1)
    assert waiting.predates((now + minute).isoformat())
    assert not waiting.predates((now - minute).isoformat())
