"""Fits that run side by side."""

from threading import Barrier, Event

import pytest

from grazing_core import progress
from grazing_core.detection.workflow.train import fits
from grazing_core.detection.workflow.train.fits import run_fits


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(fits, "cores", lambda: 2)


def test_fits_run_at_once_under_one_bar_and_keep_their_order():
    both_running, seen = Barrier(2), Event()

    def fit(name, report):
        progress.report("A stage of its own")
        report(0.5)
        both_running.wait(30)
        assert seen.wait(30)
        return name

    def listener(stage, share):
        assert stage == "Fitting"
        if share == 0.5:
            seen.set()

    with progress.listening(listener):
        found = run_fits([lambda report: fit("a", report), lambda report: fit("b", report)], "Fitting")
    assert found == ["a", "b"]


def test_an_interruption_stops_the_fits_under_way_and_starts_no_other():
    started, running = [], Barrier(3)

    def endless(report):
        started.append(report)
        running.wait(30)
        while True:
            report(0.5)

    def interrupt(stage, share):
        running.wait(30)
        raise KeyboardInterrupt

    with progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
        run_fits([endless] * 5, "Fitting")
    assert len(started) == 2
