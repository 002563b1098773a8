"""Runs `grazing` commands in processes of their own, in which a crash or a full disk can be staged.

The processes are forked from one that has the libraries loaded. A moment is counted in changes to
files, not in seconds, so a failure repeats on any machine.
"""

import ctypes
import io
import itertools
import multiprocessing
import os
import resource
import signal
import sys
import traceback
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

PATIENCE_SECONDS = 120
CHANGES = ("os.mkdir", "os.rename", "os.remove", "os.rmdir", "sqlite3.connect")

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["harness.warmed"])


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def fill_disk(room=40):
    """From now on no file grows beyond `room` bytes, whichever library writes it."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))


def kill_while_writing():
    """Die part of the way through the next file."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ctypes.CDLL(None).signal(int(signal.SIGXFSZ), None)  # `signal.signal` works in the main thread only.
    fill_disk()


@dataclass(frozen=True)
class Outcome:
    """`code` is the exit status, negative for a signal. `changes` counts the changes to files."""

    code: int
    output: str = ""
    changes: int = 0

    @property
    def refused_clearly(self):
        return self.code == 1 and "Error: " in self.output and "Traceback" not in self.output


class Command:
    """A running command. `fault` is called just before its change number `moment` under `folder`."""

    def __init__(self, folder, line, fault=None, moment=0):
        self._reports, sender = PROCESSES.Pipe(duplex=False)
        self._process = PROCESSES.Process(target=_run, args=(str(folder), line, fault, moment, sender))
        self._process.start()
        sender.close()

    def finish(self):
        try:
            assert self._reports.poll(PATIENCE_SECONDS), "the command hangs"
            return self._reports.recv()
        except EOFError:
            self._process.join()
            return Outcome(self._process.exitcode)
        finally:
            self._process.kill()
            self._process.join()


def grazing(folder, line, fault=None, moment=0):
    """Run a command in a process of its own, with `folder` as the working directory."""
    return Command(folder, line, fault, moment).finish()


def grazing_here(line):
    """Run a command in this process, which is quicker."""
    from grazing_core.cli import main

    output = io.StringIO()
    with redirect_stdout(output), redirect_stderr(output):
        try:
            code = main(line.split())
        except BaseException:
            traceback.print_exc()
            code = 70
    return Outcome(code, output.getvalue())


def _run(folder, line, fault, moment, sender):
    changes = itertools.count()

    def watch(event, details):
        if event in CHANGES or (event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)):
            # Relative paths are in the folder too. Caches of compiled code are not.
            path = os.path.join(folder, str(details[0]))  # noqa: PTH118 - pathlib raises audit events
            if path.startswith(folder) and next(changes) == moment and fault:
                fault()

    os.chdir(folder)
    sys.addaudithook(watch)
    outcome = grazing_here(line)
    sender.send(Outcome(outcome.code, outcome.output, next(changes)))
