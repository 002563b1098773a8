"""Finds the scenes of a place and some years in a STAC API."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urljoin, urlsplit

import shapely
from pystac_client import ItemSearch
from pystac_client.stac_api_io import StacApiIO

from grazing_core.errors import InputError
from grazing_core.sources.stac import network
from grazing_core.sources.stac.network import ServiceError
from grazing_core.sources.stac.providers import PROVIDERS, SENSOR_TITLES, find_provider
from grazing_core.sources.stac.scenes import Item, Scene, find_layout, parse_scene

Box = tuple[float, float, float, float]

PAGE_SIZE = 100
MAX_PAGES = 2000
# A catalogue whose collections have unfamiliar names is asked for one item of each, up to this many.
MAX_PROBED_COLLECTIONS = 30
NO_SUCH_ROUTE = (400, 404, 405, 501)


@dataclass(frozen=True)
class Found:
    scenes: list[Scene]
    # Ids of items that lack a cloud mask, every known band, a date or a footprint.
    unusable: list[str]


class Catalogue:
    """A named provider, or any STAC API whose items are laid out like a provider's."""

    def __init__(self, provider: str | None = None, stac_url: str | None = None) -> None:
        known = find_provider(provider)
        address = (stac_url or known.url).strip()
        if not _is_web_address(address):
            raise InputError(
                f"{address.partition('?')[0]!r} is not a catalogue's address. "
                "Give the STAC API's landing page, starting with https:// or http://."
            )
        self._url = address.partition("?")[0].rstrip("/").removesuffix("/search")
        self.url = network.public_form(self._url)
        self.title = self.url if stac_url else known.title
        self._io = _PatientIO(self._url, dict(parse_qsl(urlsplit(address).query)))
        self._listed = True
        try:
            self._method, self._search_url = self._search_route()
            self.collections = self._discover() if stac_url else dict(known.collections)
        except ServiceError as error:
            raise ServiceError(
                f"The catalogue could not be opened: {error}. Check the network connection and the address, "
                "or choose another provider.",
                error.status,
            ) from None

    def search(self, sensor: str, boxes: Sequence[Box], years: Sequence[int]) -> Found:
        """Each scene once. Filters are applied again here, because not every server heeds them."""
        scenes: dict[tuple[str, str], Scene] = {}
        unusable = set()
        collections = self.collections.get(sensor, ())
        place = shapely.union_all([shapely.box(*box) for box in boxes])
        for item in self._items(collections, boxes, _periods(years) if sensor != "elevation" else [None]):
            identity = (item["collection"], str(item.get("id")))
            if identity in scenes or item["collection"] not in collections:
                continue
            layout = find_layout(item)
            try:
                scene = parse_scene(item, layout, self._url) if layout and layout.sensor == sensor else None
            except (KeyError, TypeError, ValueError, AttributeError, shapely.errors.ShapelyError):
                scene = None
            if scene is None:
                unusable.add(identity[1])
            elif (sensor == "elevation" or scene.day.year in years) and scene.footprint.intersects(place):
                scenes[identity] = scene
        return Found(sorted(scenes.values(), key=lambda scene: scene.rank, reverse=True), sorted(unusable))

    def _items(
        self, collections: Sequence[str], boxes: Sequence[Box], periods: Sequence[str | None]
    ) -> Iterator[Item]:
        try:
            for collection in collections:
                for box in boxes:
                    for period in periods:
                        yield from self._ask(collection, bbox=box, datetime=period, limit=PAGE_SIZE)
        except ServiceError as error:
            raise ServiceError(
                f"The search of {self.title} failed: {error}. Nothing was downloaded. "
                "Try again later, or choose another provider.",
                error.status,
            ) from None

    def _ask(self, collection: str, **filters: Any) -> Iterator[Item]:
        search = ItemSearch(
            self._search_url, method=self._method, stac_io=self._io, collections=[collection], **filters
        )
        seen: set[int] = set()
        try:
            for page in search.pages_as_dicts():
                contents = hash(tuple((item.get("collection"), item.get("id")) for item in page["features"]))
                if contents in seen or len(seen) >= MAX_PAGES:
                    raise ServiceError("its pages of results never end", 508)
                seen.add(contents)
                for item in page["features"]:
                    yield {**item, "collection": item.get("collection") or collection}
        except ServiceError as error:
            if seen or error.status not in NO_SUCH_ROUTE:
                raise
            if error.status in (405, 501) and self._method == "POST":
                self._method = "GET"
                yield from self._ask(collection, **filters)
            elif self._listed:
                raise

    def _search_route(self) -> tuple[str, str]:
        landing = self._io.document(self._url)
        routes = {
            link.get("method", "POST").upper(): urljoin(f"{self._url}/", link["href"])
            for link in landing.get("links", [])
            if link.get("rel") == "search" and "href" in link
        }
        method = "GET" if list(routes) == ["GET"] else "POST"
        return method, routes.get(method, f"{self._url}/search")

    def _discover(self) -> dict[str, tuple[str, ...]]:
        """Which collections hold each sensor: those with a familiar name, or else with familiar assets."""
        familiar = {
            name: sensor
            for provider in PROVIDERS.values()
            for sensor, names in provider.collections.items()
            for name in names
        }
        listed = self._collection_names()
        # Without a list, every familiar name is tried, and the server may reject those that it lacks.
        self._listed = bool(listed)
        sensors = {name: familiar[name] for name in listed or familiar if name in familiar}
        if "optical" not in sensors.values():
            for name in [name for name in listed if name not in familiar][:MAX_PROBED_COLLECTIONS]:
                items = (item for item in self._ask(name, limit=1) if item["collection"] == name)
                if layout := find_layout(next(items, {})):
                    sensors[name] = layout.sensor
        return {
            sensor: names
            for sensor in SENSOR_TITLES
            if (names := tuple(name for name, held in sensors.items() if held == sensor))
        }

    def _collection_names(self) -> list[str]:
        names: dict[str, None] = {}
        try:
            for page in self._io.get_pages(f"{self._url}/collections"):
                fresh = [entry["id"] for entry in page.get("collections", []) if entry["id"] not in names]
                if not fresh:
                    break
                names.update(dict.fromkeys(fresh))
        except ServiceError as error:
            if error.is_outage:
                raise
        return list(names)


class _PatientIO(StacApiIO):
    """Sends pystac-client's requests through our retries, which also cover POST and server errors."""

    def __init__(self, url: str, query: dict[str, str]) -> None:
        super().__init__()
        self._url = url
        self._query = query

    def document(self, href: str, method: str = "GET", **options: Any) -> dict[str, Any]:
        url = urljoin(f"{self._url}/", href) if not _is_web_address(href) else href
        if urlsplit(url).netloc == urlsplit(self._url).netloc:
            options["params"] = {**self._query, **(options.get("params") or {})}
        return network.request_json(method, url, **options)

    def request(
        self,
        href: str,
        method: str | None = None,
        headers: dict[str, str] | None = None,
        parameters: dict[str, Any] | None = None,
    ) -> str:
        place = "json" if method == "POST" else "params"
        return json.dumps(self.document(href, method or "GET", headers=headers, **{place: parameters}))


def _is_web_address(address: str) -> bool:
    try:
        parts = urlsplit(address)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _periods(years: Sequence[int]) -> list[str]:
    """One period for each run of years, a day wider at both ends for the difference from UTC."""
    firsts = [year for year in sorted(years) if year - 1 not in years]
    lasts = [year for year in sorted(years) if year + 1 not in years]
    return [f"{first - 1}-12-31T00:00:00Z/{last + 1}-01-01T23:59:59Z" for first, last in zip(firsts, lasts)]
