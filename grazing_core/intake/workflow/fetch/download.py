"""Fetches a project's imagery from a STAC catalogue."""

import shutil
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np

from grazing_core.errors import InputError
from grazing_core.execution import map_tasks
from grazing_core.intake.workflow.fetch import notes as fetch_notes
from grazing_core.intake.workflow.fetch import plan as fetch_plan
from grazing_core.intake.workflow.fetch import receipts
from grazing_core.intake.workflow.fetch.plan import Request
from grazing_core.intake.workflow.fetch.receipts import SERIES, FetchSettings, FetchSummary, Keeper, Receipt
from grazing_core.project.folder import Project, ProjectLike
from grazing_core.result import Result
from grazing_core.sources.stac import batches as sizes
from grazing_core.sources.stac.batches import BATCHES_AT_ONCE, BATCHES_LOST_IN_A_ROW, Batch
from grazing_core.sources.stac.catalogue import Catalogue, SearchResult
from grazing_core.sources.stac.network import ServiceError, reporting_waits
from grazing_core.sources.stac.offsets import settle_offsets
from grazing_core.sources.stac.providers import SENSOR_TITLES
from grazing_core.wording import counted

# The size estimate is an upper one, and cloud leaves about this share of it.
STORED_SHARE = 0.5


@reporting_waits()
def fetch(
    project: ProjectLike,
    years: int | Sequence[int],
    *,
    provider: str | None = None,
    stac_url: str | None = None,
    sensors: str | Sequence[str] = tuple(SENSOR_TITLES),
    resolution: int = 10,
    samples: Path | str | None = None,
    orbit: str | None = None,
    keep: str | None = None,
    dry_run: bool = False,
) -> Result:
    """Download whole years of imagery over the fields and the area, or around `samples`.

    `keep` is "imagery", or "series" to store only the fields' series. The choice holds for later fetches.
    Without one, a project of 5,000 fields or more, or whose fields take 10 GB a year, keeps series.

    Only what the project lacks is read, so the same call resumes a stopped fetch and adds new dates.
    If the service fails, all that could be read is stored before the error is raised. A date whose files
    are lost for good is named once, and later runs try it again without a word.
    """
    project = Project.open(project)
    chosen = (sensors,) if isinstance(sensors, str) else tuple(dict.fromkeys(sensors))
    request = Request(tuple(np.unique(years).tolist()), chosen, resolution, orbit, keep)
    if project.simulated:
        raise InputError(
            f"{project.name} is simulated, and real imagery would not match it. Start a new project."
        )
    kept = fetch_plan.what_to_keep(project, request, samples)
    if kept == SERIES:
        request = replace(request, sensors=tuple(sensor for sensor in chosen if sensor != "elevation"))
    shapes = fetch_plan.places(project, samples, kept)
    fetch_plan.refuse_vast(shapes, resolution)
    catalogue = Catalogue(provider, stac_url)
    found, notes = _search(project, catalogue, shapes, request)
    keeper: Keeper
    if kept == SERIES:
        from grazing_core.intake.workflow.fetch.series_only import SeriesKeeper  # It loads Numba.

        keeper = SeriesKeeper(project, found, resolution, catalogue.title)
        if keeper.batches or dry_run:
            has_area = bool(project.runs.current("area"))
            notes[:0] = fetch_notes.series_only_notes(keep is None, "elevation" in chosen, has_area)
    else:
        keeper = fetch_plan.ImageryKeeper(project, shapes, found, resolution, catalogue.title)
    # Imagery around samples says nothing of what to keep of the fields.
    last = receipts.last_settings(project)
    lasting = (None if samples else keep) or last.keep
    consents = tuple(sorted({*last.consents, receipts.consent(catalogue.url)}))
    settings = FetchSettings(catalogue.url, **asdict(replace(request, keep=lasting)), consents=consents)
    if last.sensors and (samples or chosen == ("elevation",)):
        # Updates and pictures go on as the fields were fetched.
        settings = replace(settings, catalogue=last.catalogue, resolution=last.resolution, orbit=last.orbit)
    facts = {
        "catalogue": catalogue.url,
        "years": request.years,
        "keep": kept,
        "scenes": {sensor: len(result.scenes) for sensor, result in found.items()},
    }
    done = _carry_out(project, keeper, settings, catalogue.title, notes, dry_run)
    return replace(done, facts=facts | done.facts)


def _search(
    project: Project, catalogue: Catalogue, shapes: gpd.GeoSeries, request: Request
) -> tuple[dict[str, SearchResult], list[str]]:
    found = fetch_plan.search(catalogue, shapes, request)
    notes = list(fetch_notes.catalogue_notes(catalogue, found))
    _require_scenes(catalogue, request, found)
    if "optical" in found and found["optical"].scenes:
        notes += fetch_notes.coverage_notes(found["optical"].scenes, shapes, request.years, project.season)
    return found, notes


def _carry_out(
    project: Project, keeper: Keeper, settings: FetchSettings, source: str, notes: list[str], dry_run: bool
) -> Result:
    unread = Counter[tuple[str, object]](
        (batch.sensor, day) for batch in keeper.batches for day in batch.days
    )
    size, new_dates = keeper.size, _count_dates(unread, settings.sensors)
    facts: dict[str, Any] = {
        "new_dates": new_dates,
        "estimated_download_bytes": round(size.download),
        "estimated_stored_bytes": round(size.stored),
        "downloaded_bytes": 0,
    }
    if not keeper.batches:
        if not dry_run:
            receipts.note_nothing_new(project, keeper, settings)
        return Result(f"Nothing new: the project has all that {source} offers.", facts, notes)
    if dry_run:
        return Result(f"Would fetch {_describe(new_dates)}{keeper.remark}: {size}.", facts, notes)

    _require_space(project, size)
    receipts.note_missing(project, settings, unread)
    settled = settle_offsets(keeper.batches)
    notes += fetch_notes.offset_notes(settled.remarks)
    summary = FetchSummary(list(notes), settled.remarks, receipts.reported_losses(project))
    receipt = Receipt(project, keeper, settings, summary, unread)
    _download(settled.batches, receipt, size)
    notes += _report_losses(receipt, notes)
    facts |= {
        "new_dates": _count_dates(receipt.fetched, settings.sensors),
        "downloaded_bytes": receipt.downloaded + settled.downloaded,
        "offsets": settled.remarks,
    }
    if not receipt.fetched:
        return Result(f"Nothing new: the project has all that {source} can deliver.", facts, notes)
    dates, amount = _describe(facts["new_dates"]), sizes.in_units(facts["downloaded_bytes"])
    return Result(f"Fetched {dates} from {source} ({amount}){keeper.remark}.", facts, notes)


def _report_losses(receipt: Receipt, notes: list[str]) -> list[str]:
    """Notes on what is newly lost for good. A fault that may pass, or the loss of everything, is an error."""
    main_sensor = next(sensor for sensor in SENSOR_TITLES if sensor in receipt.settings.sensors)
    held = receipt.project.imagery()
    if receipt.losses and not held.bands(main_sensor) and held.fetched_dates(main_sensor).empty:
        failures = receipt.failures | receipt.losses
        raise ServiceError(fetch_notes.failure_message(failures, receipt.stopped_early, notes))
    new = {name: reason for name, reason in receipt.losses.items() if name not in receipt.summary.losses}
    if new and not receipt.fetched:
        # Only other dates that do arrive tell a few closed files from a block on them all.
        receipt.keep_missing(new)
        raise ServiceError(fetch_notes.failure_message(receipt.failures | new, receipt.stopped_early, notes))
    added = list(fetch_notes.loss_notes(new, receipt.lacking))
    receipt.record_report(notes + added)
    if receipt.failures:
        raise ServiceError(
            fetch_notes.failure_message(receipt.failures, receipt.stopped_early, notes + added)
        )
    return added


def _download(batches: list[Batch], receipt: Receipt, size: sizes.Size) -> None:
    task = receipt.keeper.download
    try:
        for sensor, title in SENSOR_TITLES.items():
            own = [batch for batch in batches if batch.sensor == sensor]
            stage = f"Downloading {title} (up to {sizes.in_units(size.download)} in all)"
            lost = 0
            for number, delivery in enumerate(
                map_tasks(task, own, stage, threads=BATCHES_AT_ONCE) if own else ()
            ):
                receipt.add(own[number], delivery)
                lost = lost + 1 if delivery.gave_up else 0
                if lost == BATCHES_LOST_IN_A_ROW:
                    break
    finally:
        receipt.publish()


def _require_scenes(catalogue: Catalogue, request: Request, found: dict[str, SearchResult]) -> None:
    """Elevation has no dates, so on its own it does not show that the years were right."""
    dated = [sensor for sensor in found if sensor != "elevation"]
    offered = [sensor for sensor in dated if sensor in catalogue.collections] or list(found)
    if any(found[sensor].scenes for sensor in offered):
        return
    unusable = [name for result in found.values() for name in result.unusable]
    reason = (
        f"Its items lack known red and near-infrared bands or a cloud mask: {fetch_notes.examples(unusable)}."
        if unusable
        else "Check the years and where the boundaries lie, or choose another provider."
    )
    years = ", ".join(map(str, request.years))
    titles = " or ".join(SENSOR_TITLES[sensor] for sensor in offered)
    raise InputError(f"{catalogue.title} has no usable {titles} scenes for this place in {years}. {reason}")


def _require_space(project: Project, size: sizes.Size) -> None:
    free = shutil.disk_usage(project.root).free
    if size.stored * STORED_SHARE > free:
        raise InputError(
            f"This fetch needs up to {sizes.in_units(size.stored)} of disk, and {project.root} has "
            f"{sizes.in_units(free)} free. Fetch fewer years or sensors, choose a coarser --resolution, "
            "or move the project."
        )


def _count_dates(days: Collection[tuple[str, object]], sensors: Sequence[str]) -> dict[str, int]:
    return {sensor: sum(own == sensor for own, _ in days) for sensor in sensors}


def _describe(dates: dict[str, int]) -> str:
    return ", ".join(
        sensor if sensor == "elevation" else counted(count, f"{SENSOR_TITLES[sensor]} date")
        for sensor, count in dates.items()
        if count
    )
