"""The process of a background job. It can be started early, to have its libraries loaded when it is needed.

Each line of its input is a JSON list: ["load", COMMAND], or last of all ["run", FOLDER, COMMAND, ...].
"""

import gc
import json
import os
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import grazing_core
from grazing_core import cli

_ZONAL, _SKLEARN = "grazing_core.imagery.zonal", "sklearn.linear_model"
# Each command's verb, and the slow modules that it would load only on the way.
_NEEDS = {
    "coverage": ("coverage", _ZONAL),
    "detect": ("detect", _ZONAL),
    "fetch": ("fetch",),
    "grass-area": ("estimate_grass_area",),
    "grassland": ("map_grassland", "numba", _SKLEARN),
    "import": ("import_data", "grazing_core.intake.workflow.imagery"),
    "pastures": ("cluster_pastures", _ZONAL),
    "report": ("report",),
    "train": ("train", "numba", _SKLEARN, "torch"),
}


def main() -> int:
    for line in sys.stdin:
        order, *words = json.loads(line)
        if order == "run":
            return _run(Path(words[0]), words[1], words[2:])
        _load(words[0])
    return 0


def _load(command: str) -> None:
    verb, *modules = _NEEDS.get(command, ("detect",))
    with suppress(ImportError):  # The command will say what is missing.
        getattr(grazing_core, verb)
        for module in modules:
            import_module(module)


def _run(folder: Path, command: str, arguments: list[str]) -> int:
    for stream, name in ((sys.stdout, "result.json"), (sys.stderr, "log.txt")):
        with (folder / name).open("wb") as file:
            os.dup2(file.fileno(), stream.fileno())
    code = cli.main([command, "--json", f"--job-folder={folder}", *arguments])
    gc.freeze()  # The page waits for this process to end, and its last collection would take a while.
    return code


if __name__ == "__main__":
    raise SystemExit(main())
