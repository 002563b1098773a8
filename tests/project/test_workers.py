"""Worker processes on this computer end with their command, and say so when they are stopped."""

import os
import subprocess
import sys

import psutil
import pytest

from grazing_core import InputError, execution

# Without a guard for `__main__`, as users write their scripts.
SCRIPT = """
import os, time
from grazing_core import execution
execution.cores = lambda: 2
print(*execution.map_apart(lambda _: os.getpid(), [0], "Asking"), flush=True)
list(execution.map_apart(time.sleep, [600, 600], "Waiting"))
"""


def test_a_worker_that_is_stopped_gives_a_clear_message(monkeypatch):
    monkeypatch.setattr(execution, "cores", lambda: 2)
    with pytest.raises(InputError, match="too little memory"):
        list(execution.map_apart(os._exit, [1], "Stopping"))
    assert list(execution.map_apart(abs, [-1, -2, -3], "Going on")) == [1, 2, 3]


def test_workers_do_not_outlive_a_command_that_is_killed(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    with subprocess.Popen(
        [sys.executable, script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as command:
        worker = psutil.Process(int(command.stdout.readline()))
        command.kill()
    assert not psutil.wait_procs([worker], timeout=60)[1]
