"""Seconds to the first grass map, and for the comparison after it, on the landscapes of `everything`."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import grazing_core as grazing
from benchmarks.everything import SIDES_M, write_inputs
from benchmarks.measuring import best_of, command, timed


def measure(side_m: int, folder: Path) -> str:
    project, samples = folder / "project", folder / "samples.gpkg"
    write_inputs(side_m, folder)
    grazing.init(project, fields=folder / "fields.gpkg")
    grazing.import_data(project, [folder / "scenes"])
    # Without the comparison, a run ends where it would otherwise show its map.
    in_python, _ = best_of(2, partial(grazing.map_grassland, project, samples, grass="grass", compare=False))
    by_command = command("grassland", project, "--samples", samples, "--grass", "grass", "--no-compare")
    comparison, _ = timed(partial(grazing.compare_grass_models, project))
    return f"map {in_python:.1f} s ({by_command.seconds:.1f} s by command), comparison {comparison:.0f} s"


def main() -> None:
    with TemporaryDirectory() as scratch:
        for size, side_m in SIDES_M.items():
            print(f"{size}: {measure(side_m, Path(scratch) / size)}", flush=True)


if __name__ == "__main__":
    main()
