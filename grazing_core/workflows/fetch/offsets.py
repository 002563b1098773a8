"""Settles the reflectance offset of every scene about to be read, and records each decision."""

from dataclasses import dataclass, field, replace

from grazing_core.execution import map_tasks
from grazing_core.sources.stac.batches import Batch
from grazing_core.sources.stac.offsets import Judgement, judge_offset
from grazing_core.sources.stac.scenes import Scene
from grazing_core.workflows.fetch.notes import examples

JUDGING_THREADS = 8

REMOVED = (
    "declare a reflectance offset that was already removed from their pixels, so it was not removed again"
)
PRESENT = "still carry the reflectance offset, as their pixels show, so it was removed"
ASSUMED = "show only bright ground, which cannot prove their reflectance offset; their metadata was followed"
HIDDEN = "show too little clear land to check their reflectance offset, and count as cloud"


@dataclass
class Settled:
    """The batches with each scene's offset filled in, and without the days whose scenes could not be read."""

    batches: list[Batch]
    decisions: dict[str, list[str]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    downloaded: int = 0

    @property
    def notes(self) -> list[str]:
        return [
            f"{len(ids):,} of the scenes {finding}: {examples(ids)}."
            for finding, ids in self.decisions.items()
        ]


def settle_offsets(batches: list[Batch]) -> Settled:
    scenes = list(dict.fromkeys(scene for batch in batches for scene in batch.scenes))
    doubtful = [scene for scene in scenes if scene.offset is None]
    judged = _judge(doubtful) if doubtful else {}
    settled = Settled([], downloaded=sum(judgement.downloaded for judgement in judged.values()))
    readable: dict[Scene, Scene] = {}
    for scene in scenes:
        judgement = judged.get(scene) or Judgement(scene.offset, proven=True)
        if judgement.failure:
            settled.failures[f"Sentinel-2 on {scene.day}"] = str(judgement.failure)
            continue
        readable[scene] = replace(scene, offset=judgement.offset)
        if finding := _finding(scene, judgement):
            settled.decisions.setdefault(finding, []).append(scene.id)
    for batch in batches:
        days = {
            day: [(readable[scene], numbers) for scene, numbers in readings]
            for day, readings in batch.days.items()
            if all(scene in readable for scene, _ in readings)
        }
        if days:
            settled.batches.append(replace(batch, days=days))
    return settled


def _judge(doubtful: list[Scene]) -> dict[Scene, Judgement]:
    """Once the service is plainly down, the scenes that are left share its failure."""
    judged: dict[Scene, Judgement] = {}
    outages = 0
    stage = "Checking the reflectance offset"
    for number, judgement in enumerate(map_tasks(judge_offset, doubtful, stage, threads=JUDGING_THREADS)):
        judged[doubtful[number]] = judgement
        outages = outages + 1 if judgement.failure and judgement.failure.is_outage else 0
        if outages == JUDGING_THREADS:
            return dict.fromkeys(doubtful, judgement) | judged
    return judged


def _finding(scene: Scene, judgement: Judgement) -> str | None:
    if judgement.offset is None:
        return HIDDEN
    if not judgement.proven:
        return ASSUMED
    if judgement.offset == 0:
        return REMOVED if scene.declares_offset else None
    return PRESENT if scene.offset is None else None
