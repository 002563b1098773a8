"""Starts the dashboard's server."""

import gc
import os
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from threading import Thread

from grazing_core.errors import InputError
from grazing_core.resources import APP
from grazing_core.result import Result

_FIRST_PAGE = ("detection.workflow.browse", "ui.views.field_layers", "ui.views.backdrop")


def serve(
    project: Path | str | None = None,
    port: int | None = None,
    browser: bool = True,
    allow: Sequence[Path | str] = (),
) -> Result:
    """Serve the dashboard on this computer until Ctrl+C, on `project` or else on the demo.

    Its pages open paths in the project, the projects' home and the folders in `allow`, and no others.
    """
    from streamlit.web import cli

    from grazing_core.ui.widgets import access

    if project is not None and not Path(project).expanduser().is_dir():
        raise InputError(
            f"There is no project at {project}. Make one with `grazing init`, or check the path."
        )
    if missing := [folder for folder in allow if not Path(folder).expanduser().is_dir()]:
        raise InputError(f"There is no folder {missing[0]} to allow. Check the path.")
    os.environ["GRAZING_ALLOW"] = os.pathsep.join([os.environ.get("GRAZING_ALLOW", ""), *map(str, allow)])
    arguments = ["run", str(APP), f"--server.headless={not browser}"]
    arguments += [f"--server.port={port}"] if port else []
    arguments += ["--", str(project)] if project else []
    if not (project or access.starting_project() or access.demo_path().exists()):
        _start_demo(access.demo_path())
    # The first page's needs load while the server starts and the browser opens.
    Thread(target=_warm_up, args=[project], daemon=True).start()
    cli.main(arguments, prog_name="streamlit", standalone_mode=False)
    return Result("The dashboard has stopped.")


def _start_demo(folder: Path) -> None:
    """Its first build need not wait for the page that asks for it."""
    from grazing_core.demo.workflow.build import finish_demo

    with suppress(InputError, OSError):  # The page will say what is wrong.
        finish_demo(folder)


def _warm_up(project: Path | str | None) -> None:
    gc.disable()  # Looking for garbage among the libraries' objects would take a fifth of the time.
    try:
        for module in _FIRST_PAGE:
            import_module(f"grazing_core.{module}")
    finally:
        gc.freeze()
        gc.enable()
    from grazing_core.project.field_index import field_index
    from grazing_core.project.folder import Project

    if project:
        with suppress(InputError):
            _ = field_index(Project.open(project)).extent
