"""The grassland map: train on samples or take a saved model, then map, and then compare other models."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

from grazing_core import jsontext, progress
from grazing_core.commands import option_keywords
from grazing_core.errors import InputError
from grazing_core.grassland.method.catalogue import KINDS
from grazing_core.grassland.method.model import load_model
from grazing_core.grassland.method.periods import Periods, choose_periods, repeat_periods
from grazing_core.grassland.method.records import USUAL_THRESHOLD, TrainingSettings
from grazing_core.grassland.views import text as words
from grazing_core.grassland.workflow.inputs import Inputs, inputs_of
from grazing_core.grassland.workflow.mapping import ModelSource, apply_model, model_in_use
from grazing_core.grassland.workflow.results import (
    GrassMap,
    Training,
    kept_training,
    latest_map,
    latest_training,
)
from grazing_core.project import history
from grazing_core.project.folder import Project, ProjectLike
from grazing_core.result import Result
from grazing_core.sources.notices import Log
from grazing_core.sources.vectors.samples import read_samples
from grazing_core.wording import listed

FINEST_M, COARSEST_M = 1, 1000
LARGEST_SEED = 2**32 - 1


@option_keywords(from_="start", to="end", block_size="block_m", map="make_map")
def map_grassland(
    project: ProjectLike,
    samples: Path | str | None = None,
    *,
    label_column: str | None = None,
    grass: Sequence[object] | str | int = (),
    ignore: Sequence[object] | str | int = (),
    crs: str | None = None,
    start: str | date | None = None,
    end: str | date | None = None,
    model: Path | str | None = None,
    classifier: str | None = None,
    compare: bool = True,
    block_m: float | None = None,
    block_column: str | None = None,
    make_map: bool = True,
    resolution: float | None = None,
    threshold: float = USUAL_THRESHOLD,
    seed: int = 0,
) -> Result:
    """Train on `samples` and map, or map with a saved `model`.

    The map is stored before the other models are compared, and gives way if one of them is clearly better.
    With `compare=False` this returns at the map, and `compare_grass_models` can follow.
    With neither samples nor a model, the project's own maps again: at another resolution, threshold or dates.
    """
    project = Project.open(project)
    settings = TrainingSettings(
        samples=Path(samples).name if samples else "",
        grass=_labels(grass),
        ignore=_labels(ignore),
        label_column=label_column,
        crs=crs,
        classifier=classifier,
        block_m=block_m,
        block_column=block_column,
        seed=seed,
    )
    _check_choices(settings, is_training=samples is not None, has_model=model is not None, make_map=make_map)
    _check_numbers(settings, resolution)
    check_threshold(threshold)
    inputs, log = inputs_of(project), Log()
    if samples is not None:
        training = _train(project, inputs, samples, choose_periods(inputs.dates, start, end), settings, log)
        source = ModelSource.trained(training)
    else:
        source = model_in_use(project, classifier) if model is None else _saved(project, model)
    mapped = None
    if make_map:
        loaded = load_model(source.path)
        periods = choose_periods(inputs.dates, start, end) if start or end else source.periods
        periods = periods or repeat_periods(loaded.periods, inputs.dates)
        mapped = apply_model(project, inputs, loaded, source.settings(periods, resolution, threshold))
    if samples is not None and compare:
        progress.report(_first_news(source, mapped))
        source, mapped = _compare(project, training)
    return _result(project, source, mapped, log.notes)


def compare_grass_models(project: ProjectLike) -> Result:
    """Compare all models on the latest samples, if that has not been done, and map with the best."""
    project = Project.open(project)
    training = latest_training(project)
    if not training or not (training.is_compared or training.run.has("features")):
        raise InputError(
            "The project has no stored samples to compare models on. Give them with `grazing grassland "
            "PROJECT --samples FILE --grass VALUE`."
        )
    if training.is_compared:
        source, mapped = model_in_use(project), _map_since(project, training)
    else:
        source, mapped = _compare(project, training)
    return _result(project, source, mapped, training.summary.notes)


def _compare(project: Project, first: Training) -> tuple[ModelSource, GrassMap | None]:
    """The comparison and its map take the place of the first model and its map together, or not at all."""
    from grazing_core.grassland.workflow.training import compare_models

    training = compare_models(project, first)
    source, old, new = ModelSource.trained(training), _map_since(project, first), None
    if old:
        if old.settings.training != first.run.id:
            source = model_in_use(project)
        settings = source.settings(old.settings.periods, old.settings.resolution, old.settings.threshold)
        new = apply_model(project, inputs_of(project), load_model(source.path), settings, training)
    with project.runs.transaction():
        history.complete(project, "grass_model", first.run.id, training.run.id, training.history_text)
        project.runs.discard("grass_model", first.run.id)
        if old and new and project.runs.ids("grassland")["grassland"] == old.run.id:
            project.runs.make_current("grassland", new.run.id)
        elif new:  # Someone has made another map meanwhile.
            project.runs.discard("grassland", new.run.id)
            new = None
    return source, new


def _map_since(project: Project, training: Training) -> GrassMap | None:
    """The latest map, if it was made while this training was the project's newest."""
    mapped = latest_map(project)
    return mapped if mapped and mapped.summary.newest_training == training.run.id else None


def _labels(given: Sequence[object] | str | int) -> tuple[object, ...]:
    return (given,) if isinstance(given, str | int) else tuple(given)


def _check_choices(settings: TrainingSettings, *, is_training: bool, has_model: bool, make_map: bool) -> None:
    if is_training and has_model:
        raise InputError("Give --samples to train a model or --model to apply one, but not both.")
    if is_training and not settings.grass:
        raise InputError("Say which labels mean grass, as in --grass pasture meadow.")
    if not is_training and (settings.grass or not make_map):
        raise InputError("--grass and --no-map are for training. Give the labelled places with --samples.")
    if settings.classifier is not None and (has_model or settings.classifier not in KINDS):
        raise InputError(f"Choose --classifier from {listed(KINDS)}, and leave it out with --model.")


def _check_numbers(settings: TrainingSettings, resolution: float | None) -> None:
    if resolution is not None and not FINEST_M <= resolution <= COARSEST_M:
        raise InputError(
            f"A --resolution of {resolution:g} m is not between {FINEST_M} and {COARSEST_M:,} m."
        )
    if settings.block_m is not None and not settings.block_m >= FINEST_M:
        raise InputError(f"A --block-size of {settings.block_m:g} m is too small. Give metres, such as 5000.")
    if not 0 <= settings.seed <= LARGEST_SEED:
        raise InputError(f"The --seed {settings.seed} is not a whole number from 0 to {LARGEST_SEED:,}.")


def check_threshold(threshold: float) -> None:
    if not 0 < threshold < 1:
        raise InputError(f"A --threshold of {threshold:g} is not a probability between 0 and 1, such as 0.5.")


def _train(
    project: Project, inputs: Inputs, path: Path | str, periods: Periods, settings: TrainingSettings, log: Log
) -> Training:
    from grazing_core.grassland.workflow.training import train_model

    samples = read_samples(
        path,
        settings.grass,
        label_column=settings.label_column,
        ignore=settings.ignore,
        block_column=settings.block_column,
        crs=settings.crs,
        bounds=inputs.bounds,
        seed=settings.seed,
        log=log,
    )
    return train_model(project, inputs, samples, periods, settings, log)


def _saved(project: Project, model: Path | str) -> ModelSource:
    path = Path(model).expanduser().resolve()
    training = kept_training(project, path.parent.name)
    return ModelSource(path, training if training and training.run.path == path.parent else None)


def _result(project: Project, source: ModelSource, mapped: GrassMap | None, notes: list[str]) -> Result:
    if mapped:
        notes = notes + mapped.caveats(mapped.settings.threshold)
    elif training := source.training:
        notes = notes + words.doubt_sentences(training.held_out(training.summary.chosen), USUAL_THRESHOLD)
    if project.simulated:
        notes = [*notes, "The data are simulated, so these scores are no evidence about real land."]
    return Result(_summary(source, mapped), _facts(source, mapped), notes, _details(source))


def _first_news(source: ModelSource, mapped: GrassMap | None) -> str:
    return f"{_summary(source, mapped)}\nThat is stored, and stays if you stop now. The comparison follows"


def _summary(source: ModelSource, mapped: GrassMap | None) -> str:
    if mapped:
        threshold = mapped.settings.threshold
        return f"{words.extent_sentence(mapped.summary, threshold)}\n{mapped.model_sentence(threshold)}"
    lines = ["No map was made. Make it with `grazing grassland PROJECT --resolution METRES`."]
    if source.training:
        trained = source.training.summary
        lines.append(
            words.validation_sentence(trained.chosen, trained, source.training.accuracy, USUAL_THRESHOLD)
        )
    return "\n".join(lines)


def _facts(source: ModelSource, mapped: GrassMap | None) -> dict[str, Any]:
    model = load_model(source.path)
    facts: dict[str, Any] = {
        "chosen": model.kind,
        "model_path": str(source.path),
        "models": jsontext.plain({model.kind: model.scores}),
    }
    if mapped:
        facts |= {
            "period": mapped.summary.period,
            "grass_ha": mapped.summary.grass_ha,
            "mapped_ha": mapped.summary.mapped_ha,
            "map_path": str(mapped.raster) if mapped.summary.has_raster else None,
            "threshold": mapped.settings.threshold,
            "accuracy": mapped.accuracy_at(mapped.settings.threshold),
            "outside_share": mapped.summary.outside_share,
        }
    if source.training:
        trained, run = source.training.summary, source.training.run
        facts |= {"models": jsontext.plain(trained.models), "samples": trained.samples}
        facts |= {"block_m": trained.block_m, "features": trained.features, "tuned": trained.tuned}
        facts |= {name: run.table(name).to_dict("records") for name in ("scores", "mcnemar", "importance")}
    return facts


def _details(source: ModelSource) -> str:
    saved = f"The model is saved as {source.path}"
    if not source.training:
        return saved
    table = words.model_table(source.training.run.table("scores"))
    lines = table.to_string(index=False, float_format="{:.3f}".format, na_rep="-")
    return f"\nAt a threshold of {USUAL_THRESHOLD:g}:\n{lines}\n\n{saved}"
