"""A Dask scheduler on loopback, with workers in processes of their own that can be made to die."""

import asyncio
import itertools
import logging
import os
import sys
from contextlib import suppress
from pathlib import Path

from distributed import Client, LocalCluster, Worker
from support import faults

from grazing_core import execution

LOOPBACK = "127.0.0.1"
# The first worker to be a few files into the imagery of a project below a folder of this name is killed.
DOOMED = "doomed"


class Cluster:
    def __init__(self):
        self._scheduler = LocalCluster(
            n_workers=0,
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
        )
        self.address = self._scheduler.scheduler_address
        self.client = Client(self.address, set_as_default=False)
        self.workers = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.staff(0)
        self.client.close()
        self.stop_scheduler()

    def stop_scheduler(self):
        self._scheduler.close()

    def staff(self, count, version=None):
        """Start or kill workers until there are `count`."""
        self.workers = [worker for worker in self.workers if worker.is_alive()]
        while len(self.workers) > count:
            self.workers[-1].kill()
            self.workers.pop().join()
        while len(self.workers) < count:
            self.workers.append(faults.PROCESSES.Process(target=_work, args=(self.address, version)))
            self.workers[-1].start()
        if count:
            self.client.wait_for_workers(count, timeout=faults.PATIENCE_SECONDS)


def _work(address, version):
    execution.__version__ = version or execution.__version__
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    opened = itertools.count(1)

    def watch(event, details):
        folder, doomed, rest = str(details[0]).partition(DOOMED) if event == "open" else ("", "", "")
        if ".zarr" in rest and next(opened) % 3 == 0:
            with suppress(FileExistsError):
                Path(folder, doomed, "death").mkdir()
                faults.kill()

    async def serve():
        options = {"host": LOOPBACK, "dashboard_address": f"{LOOPBACK}:0", "dashboard": False}
        async with Worker(address, nthreads=1, **options) as worker:
            await worker.finished()

    os.chdir("/")  # Workers do not share the command's working directory.
    sys.addaudithook(watch)
    asyncio.run(serve())
