"""Finds the scenes of a place and some years in a STAC catalogue."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, product

import shapely

from grazing_core.sources.stac import network
from grazing_core.sources.stac.endpoint import NOT_UNDERSTOOD, Endpoint, Item
from grazing_core.sources.stac.network import NetworkSetupError, ServiceError
from grazing_core.sources.stac.providers import PROVIDERS, SENSOR_TITLES, find_provider, provider_at
from grazing_core.sources.stac.scenes import Scene, find_layout, parse_scene

Box = tuple[float, float, float, float]

# A catalogue whose collections have unfamiliar names is asked for one item of each, up to this many.
MAX_PROBED_COLLECTIONS = 30
PROBED_ITEMS = 100
FAMILIAR_COLLECTIONS = {
    name: sensor
    for provider in PROVIDERS.values()
    for sensor, names in provider.collections.items()
    for name in names
}


@dataclass(frozen=True)
class SearchResult:
    scenes: list[Scene]
    # Ids of items that lack a cloud mask, an essential band, a date or a footprint.
    unusable: list[str]


class Catalogue:
    """A named provider, or any STAC API whose items are laid out like a provider's."""

    def __init__(self, provider: str | None = None, stac_url: str | None = None) -> None:
        known = find_provider(provider)
        # Names that are only guessed, which the server may reject.
        self._guessed: set[str] = set()
        try:
            self._endpoint = Endpoint.open(stac_url or known.url)
            self.collections = self._discover() if stac_url else dict(known.collections)
        except ServiceError as error:
            fix = "Check the network connection and the address, or choose another provider."
            raise _explained("The catalogue could not be opened", error, fix) from None
        self.url = network.public_form(self._endpoint.url)
        self.title = self.url if stac_url else known.title

    @classmethod
    def at(cls, url: str) -> "Catalogue":
        """The one whose `url` this is."""
        return cls(provider) if (provider := provider_at(url)) else cls(stac_url=url)

    def search(self, sensor: str, boxes: Sequence[Box], years: Sequence[int]) -> SearchResult:
        """Each scene once. Filters are applied again here, because not every server heeds them."""
        scenes: dict[tuple[str | None, str], Scene] = {}
        unusable = set()
        collections = self.collections.get(sensor, ())
        place = shapely.union_all([shapely.box(*box) for box in boxes])
        for item in self._items(collections, boxes, _periods(years) if sensor != "elevation" else [None]):
            collection, name = identity = (item.get("collection"), str(item.get("id")))
            layout = find_layout(item)
            wanted = collection in collections if collection else layout and layout.sensor == sensor
            if identity in scenes or not wanted:
                continue
            scene = None
            if layout and layout.sensor == sensor:
                with suppress(KeyError, TypeError, ValueError, AttributeError, shapely.errors.ShapelyError):
                    scene = parse_scene(item, layout, self._endpoint)
            if scene is None:
                unusable.add(name)
            elif (sensor == "elevation" or scene.day.year in years) and scene.footprint.intersects(place):
                scenes[identity] = scene
        return SearchResult(
            sorted(scenes.values(), key=lambda scene: scene.rank, reverse=True), sorted(unusable)
        )

    def _items(
        self, collections: Sequence[str], boxes: Sequence[Box], periods: Sequence[str | None]
    ) -> Iterator[Item]:
        for collection, box, period in product(collections, boxes, periods):
            try:
                yield from self._endpoint.items(collections=[collection], bbox=box, datetime=period)
            except ServiceError as error:
                if collection not in self._guessed or error.status not in NOT_UNDERSTOOD:
                    fix = "Nothing was downloaded. Try again later, or choose another provider."
                    raise _explained(f"The search of {self.title} failed", error, fix) from None

    def _discover(self) -> dict[str, tuple[str, ...]]:
        """Which collections hold each sensor: those with a familiar name, or else with familiar assets."""
        names = self._endpoint.collection_names()
        if not names:
            self._guessed = set(FAMILIAR_COLLECTIONS)
        sensors = {name: held for name, held in FAMILIAR_COLLECTIONS.items() if name in names or not names}
        if not names or "optical" not in sensors.values():
            unfamiliar: list[str | None] = [name for name in names if name not in sensors]
            for name in unfamiliar[:MAX_PROBED_COLLECTIONS] or [None]:
                sensors = self._probe(name) | sensors
        return {
            sensor: found
            for sensor in SENSOR_TITLES
            if (found := tuple(name for name, held in sensors.items() if held == sensor))
        }

    def _probe(self, collection: str | None) -> dict[str, str]:
        """The sensors in the first items of a collection, or of the whole catalogue."""
        count = 1 if collection else PROBED_ITEMS
        try:
            items = list(islice(self._endpoint.items(collections=collection, limit=count), count))
        except ServiceError as error:
            # Some servers insist on a collection. One that has no search at all is no use.
            if error.status not in (400, 422):
                raise
            return {}
        return {
            name: layout.sensor
            for item in items
            if (layout := find_layout(item)) and (name := item.get("collection") or collection)
        }


def _explained(what: str, error: ServiceError, fix: str) -> ServiceError:
    """A fault in this computer's own settings comes with its own fix."""
    message = f"{what}: {error}." if isinstance(error, NetworkSetupError) else f"{what}: {error}. {fix}"
    return ServiceError(message, error.status)


def _periods(years: Sequence[int]) -> list[str]:
    """One period for each run of years, a day wider at both ends for the difference from UTC."""
    firsts = [year for year in sorted(years) if year - 1 not in years]
    lasts = [year for year in sorted(years) if year + 1 not in years]
    return [f"{first - 1}-12-31T00:00:00Z/{last + 1}-01-01T23:59:59Z" for first, last in zip(firsts, lasts)]
