"""Random imports, undos, plans, damage and repairs under a moving clock, beside a plain model of the store.

Set GRAZING_FAULT_SEEDS to a larger number to try more of them.
"""

import os
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pandas as pd
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

import grazing_core as grazing
from grazing_core import storage
from grazing_core.project import layers, runs
from grazing_core.project.folder import Project
from grazing_core.project.sums import SUPPLIED
from harness import builders

IDS = ["a", "b", "c"]
DAYS = pd.date_range("2023-04-05", periods=20, freq="10D").strftime("%Y-%m-%d").tolist()
HEADERS = {
    "imported_series": "field_id,date,NDVI",
    "labels": "field_id,year,label",
    "events": "field_id,start,event",
}
ROWS = {
    "imported_series": (st.sampled_from(DAYS[:3]), st.sampled_from(["0.25", "0.5", "0.75"])),
    "labels": (st.sampled_from(["2022", "2023"]), st.sampled_from(["grazed", "mown"])),
    "events": (st.sampled_from(DAYS[:3]), st.just("mowing")),
}
FILES = st.one_of(
    st.tuples(
        st.just(kind), st.dictionaries(st.tuples(st.sampled_from(IDS), when), value, min_size=1, max_size=3)
    )
    for kind, (when, value) in ROWS.items()
)


@dataclass
class Step:
    """A change as the model sees it. `hides` has the earlier steps that do not count while it does."""

    kind: str = ""
    rows: dict = field(default_factory=dict)
    hides: list = field(default_factory=list)
    undoes: int = 0
    is_saved_sum: bool = False


def supplied_file(kind):
    return "series-2023.parquet" if kind == "imported_series" else f"{SUPPLIED[kind].table}.parquet"


def held_by(run):
    if run.kind != "imported_series":
        return run.table(SUPPLIED[run.kind].table)
    return layers.read_layers(layers.layers_of(run), layers.Selection(DAYS))


class Store(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.temporary = tempfile.TemporaryDirectory()
        self.folder, self.days_on, self.files_made = Path(self.temporary.name), 0, 0
        clock = SimpleNamespace(
            time=lambda: time.time() + self.days_on * 86_400, sleep=time.sleep, monotonic=time.monotonic
        )
        self.patches = [patch.object(module, "time", clock) for module in (runs, storage)]
        for one in self.patches:
            one.start()
        shapes = {name: builders.plot(200 * number, 0, 100, 100) for number, name in enumerate(IDS)}
        self.project = builders.project_with(self.folder / "p", builders.fields(shapes))
        self.steps, self.precious, self.plans = [Step()], set(), {}
        self.add(("imported_series", {(name, day): "0.75" for name in IDS for day in DAYS}), False)

    def teardown(self):
        for one in self.patches:
            one.stop()
        self.temporary.cleanup()

    def standing(self):
        undone = set()
        for number in range(len(self.steps), 0, -1):
            if number not in undone:
                undone.add(self.steps[number - 1].undoes)
        return [number for number in range(1, len(self.steps) + 1) if number not in undone]

    def expected(self, kind):
        hidden = {number for other in self.standing() for number in self.steps[other - 1].hides}
        steps = (self.steps[number - 1] for number in self.standing() if number not in hidden)
        return {key: value for step in steps if step.kind == kind for key, value in step.rows.items()}

    def all_of(self, kind):
        return [number for number in self.standing() if self.steps[number - 1].kind == kind]

    @rule(file=FILES, alone=st.booleans())
    def add(self, file, alone):
        kind, rows = file
        self.files_made += 1
        # The blank lines make each file a new one, and not an earlier one read again.
        lines = [
            HEADERS[kind],
            *(",".join([*key, value]) for key, value in rows.items()),
            *[""] * self.files_made,
        ]
        path = self.folder / "given.csv"
        path.write_text("\n".join(lines))
        if kind == "imported_series":
            alone = False
            grazing.import_data(self.project, path)
        else:
            grazing.label(self.project, path, replace=alone)
        self.steps.append(Step(kind, rows, self.all_of(kind) if alone else []))

    @rule(choice=st.integers(0, 99))
    def undo(self, choice):
        changes = grazing.history(self.project)["changes"]
        if numbers := [change["id"] for change in changes if change["can_undo"] and change["id"] > 1]:
            grazing.undo(self.project, number := numbers[choice % len(numbers)])
            self.steps.append(Step(undoes=number))

    @rule(seed=st.integers(0, 3))
    def plan_and_visit(self, seed):
        if len(self.expected("imported_series")) < 50 or not self.project.runs.ids("fields")["fields"]:
            return
        grazing.plan(self.project, visits=2, seed=seed, include=["a"])
        sheet = grazing.table(self.project, "plan")
        self.plans[sheet["plan_id"][0]] = sheet["field_id"].tolist()
        sheet.assign(outcome="grazed").to_csv(self.folder / "visited.csv", index=False)
        grazing.outcomes(self.project, self.folder / "visited.csv")

    @rule(days=st.sampled_from([1, 8]))
    def wait(self, days):
        self.days_on += days
        with self.project.runs.transaction():
            pass

    @rule(choice=st.integers(0, 999), place=st.integers(0, 999), days=st.sampled_from([0, 8]))
    def damage_and_repair(self, choice, place, days):
        root = self.project.root
        files = [root / "manifest.json", *sorted(root.glob("runs/*/*/*.*"), key=self.in_order_of_making)]
        path = files[choice % len(files)]
        content = path.read_bytes()
        harmed = bytearray(content)
        if path.suffix == ".json":
            del harmed[len(harmed) * place // 1000 :]
        else:
            harmed[len(harmed) * place // 1000] ^= 1
        changes = self.project.runs.manifest().changes
        owners = [change.number for change in changes if path.parent.name in change.parts.values()]
        kind = path.parent.parent.name
        before = self.expected(kind)
        only_copy = kind == "imported_series" or self.project.runs.ids(kind)[kind] == path.parent.name
        path.write_bytes(harmed)
        if content in self.precious:
            self.precious.remove(content)
        with suppress(grazing.InputError):
            self.wait(days)
        grazing.repair(root)
        assert grazing.repair(root)["damaged"] == []
        if kind == "plan":
            self.plans.pop(path.parent.name, None)
        if owners and path.name == supplied_file(kind):
            if len(self.project.runs.manifest().changes) > len(self.steps):
                self.steps.append(Step(kind, before, self.all_of(kind), is_saved_sum=True))
            for step in (self.steps[owner - 1] for owner in owners):
                step.rows, step.hides = {}, [] if step.is_saved_sum else step.hides
            assert only_copy or self.expected(kind) == before

    @staticmethod
    def in_order_of_making(path):
        return path.parent.parent.name, path.parent.stat().st_mtime_ns, path.name

    @invariant()
    def the_project_holds_the_sum_of_what_stands(self):
        assert len(self.project.runs.manifest().changes) == len(self.steps)
        for kind, header in HEADERS.items():
            run = self.project.runs.current(kind)
            rows = held_by(run)[header.split(",")].astype("str").to_numpy() if run else []
            assert {(name, when): value for name, when, value in rows} == self.expected(kind)

    @invariant()
    def no_sound_table_that_was_supplied_has_gone(self):
        root = self.project.root
        for kind, part in self.project.runs.manifest().parts():
            self.precious.add((root / "runs" / kind / part / supplied_file(kind)).read_bytes())
        assert self.precious <= {path.read_bytes() for path in root.rglob("*.parquet")}

    @invariant()
    def every_plan_is_as_it_was_issued(self):
        for plan_id, fields in self.plans.items():
            assert (
                grazing.table(Project.open(self.project.root), "plan", plan_id=plan_id)["field_id"].tolist()
                == fields
            )


TestStore = Store.TestCase
TestStore.settings = settings(
    max_examples=8 * int(os.environ.get("GRAZING_FAULT_SEEDS", "1")),
    stateful_step_count=20,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    phases=["generate"],
)
