"""Background jobs: the `grazing` command in a child process that writes its progress to a file."""

import json
import math
import re
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import psutil
from filelock import FileLock

from grazing_core import jsontext, storage

State = Literal["running", "done", "failed", "cancelled"]
# A job outlives the server's Ctrl+C, and opens no window of its own.
_DETACHED: dict[str, Any] = {"start_new_session": True}
if sys.platform == "win32":
    _DETACHED = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}


@dataclass(frozen=True)
class Status:
    state: State
    message: str = ""
    share: float = 0.0
    result: dict[str, Any] = field(default_factory=dict)


class _Standby:
    """At most one process that waits to become a job. It ends when this one does, as its input closes."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: subprocess.Popen[str] | None = None
        self._loaded: set[str] = set()

    def prepare(self, command: str) -> None:
        with self._lock:
            child = self._waiting()
            if command not in self._loaded:
                self._loaded.add(command)
                _tell(child, "load", command)

    def take(self) -> subprocess.Popen[str]:
        with self._lock:
            child, self._child = self._waiting(), None
            return child

    def _waiting(self) -> subprocess.Popen[str]:
        if self._child is None or self._child.poll() is not None:
            # -P keeps the working folder, which may be someone else's project, off the import path.
            line = [sys.executable, "-P", "-Xutf8", "-m", "grazing_core.worker"]
            unheard: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            self._child = subprocess.Popen(line, stdin=subprocess.PIPE, text=True, **(unheard | _DETACHED))
            self._loaded = set()
        return self._child


_STANDBY = _Standby()


def prepare(command: str) -> None:
    """Have the next job's process start now, and load what this command needs."""
    _STANDBY.prepare(command)


def _tell(child: subprocess.Popen[str], *words: str) -> None:
    print(json.dumps(words), file=child.stdin, flush=True)


class Job:
    """One named job of a project. All state is in its folder, so it survives a reload or a restart."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._written = ("", 0.0)

    @classmethod
    def named(cls, project_root: Path, name: str) -> "Job":
        return cls(project_root / "jobs" / re.sub(r"\W", "-", name))

    @classmethod
    def all(cls, project_root: Path) -> list["Job"]:
        return [cls(path.parent) for path in sorted(project_root.glob("jobs/*/job.json"))]

    def start(self, arguments: Sequence[str]) -> None:
        """Run `grazing ARGUMENTS`, unless this job is running already."""
        self.folder.parent.mkdir(exist_ok=True)
        with FileLock(self.folder.parent / ".lock"):
            if self.is_running():
                return
            self.forget()
            self.folder.mkdir()
            child = _STANDBY.take()
            _tell(child, "run", str(self.folder), *arguments)
            started = psutil.Process(child.pid).create_time()
            record = {"pid": child.pid, "started": started, "folder": self.folder.resolve()}
            record["asked"] = time.time()
            storage.write_text(self.folder / "job.json", jsontext.dumps(record))
            threading.Thread(target=child.communicate, daemon=True).start()

    def status(self) -> Status | None:
        """None if the job has never been started."""
        if not (self.folder / "job.json").is_file():
            return None
        if self.is_running():
            last = self._read("progress.json")
            return Status("running", last.get("stage", "Starting"), last.get("share", 0.0))
        result = self._read("result.json")
        if "summary" in result:
            return Status("done", result["summary"], 1.0, result)
        if (self.folder / "cancelled").exists():
            return Status("cancelled", "Cancelled. The project holds its last finished results.")
        return Status("failed", result.get("error") or self._last_words())

    def is_running(self) -> bool:
        return self._process() is not None

    def predates(self, moment: str) -> bool:
        """Whether the job was asked for before this ISO time. Its process may be much older."""
        return self._read("job.json").get("asked", math.inf) < datetime.fromisoformat(moment).timestamp()

    def cancel(self) -> None:
        if process := self._process():
            (self.folder / "cancelled").touch()
            with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
                for member in [*process.children(recursive=True), process]:
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
                process.wait(5)

    def forget(self) -> None:
        with suppress(FileNotFoundError):
            storage.patiently(lambda: shutil.rmtree(self.folder))

    def write_progress(self, stage: str, share: float) -> None:
        if stage != self._written[0] or time.monotonic() - self._written[1] > 0.5:
            with suppress(PermissionError):  # The work matters more than the news of it.
                storage.write_text(
                    self.folder / "progress.json", jsontext.dumps({"stage": stage, "share": share})
                )
            self._written = (stage, time.monotonic())

    def _process(self) -> psutil.Process | None:
        record = self._read("job.json")
        with suppress(psutil.Error, KeyError, TypeError, ValueError):
            process = psutil.Process(record["pid"])
            # Process ids are reused, and the record may be a copy, or come from another computer.
            if (
                record["folder"] == str(self.folder.resolve())
                and abs(process.create_time() - record["started"]) < 1
                and process.status() != psutil.STATUS_ZOMBIE
            ):
                return process
        return None

    def _read(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads(storage.read_text(self.folder / name)))
        except (OSError, ValueError, TypeError):
            return {}

    def _last_words(self) -> str:
        log = self.folder / "log.txt"
        lines = log.read_text(encoding="utf-8", errors="replace").splitlines() if log.is_file() else []
        return f"The work stopped before it finished. {' '.join(lines[-1:])} Its log is {log}."
