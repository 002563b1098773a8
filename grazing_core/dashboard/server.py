"""Starts the dashboard's server."""

import gc
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Thread

from grazing_core.errors import InputError
from grazing_core.resources import APP
from grazing_core.result import Result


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
    folder = Path(project) if project else access.starting_project()
    if folder is None and not access.demo_path().exists():
        _start_demo(access.demo_path())
    _warm_up(folder or access.demo_path())
    cli.main(arguments, prog_name="streamlit", standalone_mode=False)
    return Result("The dashboard has stopped.")


def _start_demo(folder: Path) -> None:
    """Its first build need not wait for the page that asks for it."""
    from grazing_core.demo.workflow.build import finish_demo

    with suppress(InputError, OSError):  # The page will say what is wrong.
        finish_demo(folder)


def _warm_up(folder: Path) -> None:
    """Load the libraries, and then what the first page shows while the server starts and the browser opens.

    The libraries come before the server: a page that imported one at the same moment could find it broken.
    """
    gc.disable()  # Looking for garbage among the libraries' objects would take a tenth of the time.
    try:
        from grazing_core.detection.page.verdicts import season_table
        from grazing_core.detection.workflow.browse import known_years
        from grazing_core.project.field_index import field_index
        from grazing_core.project.folder import Project
        from grazing_core.ui.widgets.maps import backdrop_layer
    finally:
        gc.freeze()
        gc.enable()

    def read_ahead() -> None:
        with suppress(InputError):  # The page will say what is wrong.
            project = Project.open(folder)
            if project.runs.ids("verdicts")["verdicts"] and (extent := field_index(project).extent):
                backdrop_layer(project, extent)
                season_table(project, max(known_years(project)))

    Thread(target=read_ahead, daemon=True).start()
