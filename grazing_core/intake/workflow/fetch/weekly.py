"""Fetches what is new, as the last fetch was made."""

from collections.abc import Collection
from datetime import date

from grazing_core.project.folder import Project
from grazing_core.project.freshness import unfetched_fields
from grazing_core.result import Result


def fetch_new_dates(project: Project, stac_url: str | None = None) -> Result | None:
    """None for a project that never fetched. New boundaries get every year that was kept as series."""
    if not project.runs.current("fetched"):
        return None
    from grazing_core.intake.workflow.fetch.download import fetch
    from grazing_core.intake.workflow.fetch.receipts import IMAGERY, last_settings
    from grazing_core.sources.stac.providers import SENSOR_TITLES, provider_at

    last, imagery = last_settings(project), project.imagery()
    downloads = project.runs.current("downloads")
    # The last fetch may have filled in an earlier year, or one sensor, so all that was ever fetched counts.
    years, sensors, series_years = set(last.years), set(last.sensors), set()
    for sensor in ("optical", "radar"):
        as_series = imagery.fetched_dates(sensor)
        series_years.update(as_series.year.tolist())
        if len(
            dates := as_series.union(project.imagery(downloads).dates(sensor)) if downloads else as_series
        ):
            sensors.add(sensor)
            years.update(dates.year.tolist())
    wanted = set(years_to_follow(years, date.today().year))
    if series_years and last.keep != IMAGERY and (unfetched_fields(project) or not project.fresh("series")):
        wanted |= series_years
    provider = provider_at(last.catalogue)
    return fetch(
        project,
        sorted(wanted),
        provider=provider,
        stac_url=stac_url or (None if provider else last.catalogue),
        sensors=[sensor for sensor in SENSOR_TITLES if sensor in sensors],
        resolution=last.resolution,
        orbit=last.orbit,
    )


def years_to_follow(fetched: Collection[int], this_year: int) -> list[int]:
    """A project that was up to date last year goes on past New Year. A study of older years stays so."""
    latest = max(fetched)
    if latest < this_year - 1:
        return [latest]
    return [this_year - 1, this_year] if this_year - 1 in fetched else [this_year]
