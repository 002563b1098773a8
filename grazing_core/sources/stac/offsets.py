"""Settles ESA's offset from a thumbnail of each scene whose metadata cannot be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from grazing_core.execution import map_tasks
from grazing_core.sources.offsets import Signs
from grazing_core.sources.stac.access import Asset
from grazing_core.sources.stac.batches import Batch
from grazing_core.sources.stac.network import ServiceError
from grazing_core.sources.stac.providers import ESA_OFFSET, REFLECTANCE_SCALE
from grazing_core.sources.stac.remote import Traffic, open_raster
from grazing_core.sources.stac.scenes import Scene

# The whole scene is judged, so that every field in it gets the same answer.
THUMBNAIL_SIDE = 320
VEGETATION, BARE_GROUND = 4, 5
JUDGING_THREADS = 8

REMOVED = (
    "declare a reflectance offset that was already removed from their pixels, so it was not removed again"
)
PRESENT = "still carry the reflectance offset, as their pixels show, so it was removed"
ASSUMED = "show only bright ground, which cannot prove their reflectance offset; their metadata was followed"
HIDDEN = "show too little clear land to check their reflectance offset, and count as cloud"


@dataclass(frozen=True)
class Judged:
    """A scene with its offset or its fault filled in, and what a user should know of that."""

    scene: Scene
    remark: str = ""
    downloaded: int = 0


@dataclass
class Settled:
    """The batches with their scenes judged. `remarks` lists the ids of the scenes that each applies to."""

    batches: list[Batch]
    remarks: dict[str, list[str]] = field(default_factory=dict)
    downloaded: int = 0


def settle_offsets(batches: Sequence[Batch]) -> Settled:
    scenes = list(dict.fromkeys(scene for batch in batches for scene in batch.scenes))
    judged = {scene: _known(scene) for scene in scenes if scene.offset is not None}
    judged |= _judge_all([scene for scene in scenes if scene.offset is None])
    settled = Settled([], downloaded=sum(each.downloaded for each in judged.values()))
    for scene in scenes:
        if remark := judged[scene].remark:
            settled.remarks.setdefault(remark, []).append(scene.id)
    for batch in batches:
        days = {
            day: [(judged[scene].scene, numbers) for scene, numbers in readings]
            for day, readings in batch.days.items()
        }
        settled.batches.append(replace(batch, days=days))
    return settled


def judge_offset(scene: Scene) -> Judged:
    """The offset stays None where no clear land is seen."""
    traffic = Traffic()
    try:
        classes, red = (_thumbnail(asset, traffic) for asset in (scene.masks[0][1], scene.bands["B04"]))
        bands = {"B04": red, **_blue(scene, traffic)}
    except ServiceError as error:
        return Judged(replace(scene, fault=error))
    land = np.isin(classes, (VEGETATION, BARE_GROUND)) & (red > 0)
    green = classes[land] == VEGETATION
    signs = Signs.of({band: values[land] / REFLECTANCE_SCALE for band, values in bands.items()}, None, green)
    # Bare ground and leaves are judged apart, so that a few dark fields count in a desert.
    evidence, downloaded = signs.by_group(green.astype(np.intp), 2), sum(traffic.sizes)
    if not land.any():
        return Judged(scene, HIDDEN, downloaded)
    if evidence.is_dark.any():
        return replace(_known(replace(scene, offset=0)), downloaded=downloaded)
    if evidence.is_lifted.any():
        return Judged(replace(scene, offset=ESA_OFFSET), PRESENT, downloaded)
    return Judged(replace(scene, offset=ESA_OFFSET if scene.declares_offset else 0), ASSUMED, downloaded)


def _known(scene: Scene) -> Judged:
    return Judged(scene, REMOVED if scene.declares_offset and scene.offset == 0 else "")


def _judge_all(doubtful: list[Scene]) -> dict[Scene, Judged]:
    """Once the service is plainly down, the scenes that are left share its failure."""
    judged: dict[Scene, Judged] = {}
    outages = 0
    stage = "Checking the reflectance offset"
    results = map_tasks(judge_offset, doubtful, stage, threads=JUDGING_THREADS) if doubtful else ()
    for number, result in enumerate(results):
        judged[doubtful[number]], fault = result, result.scene.fault
        outages = outages + 1 if fault and fault.is_outage else 0
        if outages == JUDGING_THREADS:
            return {scene: Judged(replace(scene, fault=fault)) for scene in doubtful} | judged
    return judged


def _blue(scene: Scene, traffic: Traffic) -> dict[str, np.ndarray]:
    """The darkest band over most land. A scene can be judged without it."""
    try:
        return {"B02": _thumbnail(scene.bands["B02"], traffic)} if "B02" in scene.bands else {}
    except ServiceError as error:
        if error.is_outage:
            raise
        return {}


def _thumbnail(asset: Asset, traffic: Traffic) -> np.ndarray:
    """The whole file, which its smallest overview serves."""
    with open_raster(asset, traffic) as dataset:
        return dataset.read(1, out_shape=(THUMBNAIL_SIDE, THUMBNAIL_SIDE)).ravel()
