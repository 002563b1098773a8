import socket
import time
from types import SimpleNamespace

import pytest
import urllib3

from harness import builders
from harness.stac_server import StacServer


@pytest.fixture
def pauses():
    """The seconds that retries would have waited."""
    return []


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch, pauses):
    """No test may look up another host. Retries do not wait."""
    look_up = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host != "127.0.0.1":
            pytest.fail(f"tried to reach {host}")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setattr(urllib3.util.retry, "time", SimpleNamespace(sleep=pauses.append, time=time.time))
    for name in ("PC_SDK_SAS_URL", "PC_SDK_SUBSCRIPTION_KEY", "AWS_S3_ENDPOINT"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def server():
    with StacServer() as running:
        yield running


@pytest.fixture
def project(tmp_path):
    """Two fields: one in the scene's north-west quarter, one in its south-east."""
    shapes = {"north": builders.plot(100, 100, 200, 200), "south": builders.plot(800, 800, 200, 200)}
    return builders.project_with(tmp_path / "project", builders.fields(shapes))
