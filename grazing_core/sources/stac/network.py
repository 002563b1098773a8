"""HTTP with one policy for timeouts and retries, and messages that never show a token."""

import json
import logging
import re
import time
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import MaxRetryError

from grazing_core.errors import InputError

CONNECT_SECONDS = 4
FIRST_ANSWER_SECONDS = 6
ANSWER_SECONDS = 60
PAUSES = (0.25, 1.0, 2.0, 4.0)
LONGEST_PAUSE = 30
FIRST_CONTACT_ATTEMPTS = 2
MAX_ANSWER_BYTES = 256 * 2**20
PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
# Azure's storage answers 409 to a request without a token.
REFUSALS = (401, 403, 409)


class ServiceError(InputError):
    """A catalogue or its storage did not deliver. `status` is the HTTP status, or 0 without an answer."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_outage(self) -> bool:
        """Whether other files are likely to fail too, as opposed to one being missing or damaged."""
        return self.status in (0, *PASSING_STATUSES, *REFUSALS)


def public_form(url: str) -> str:
    """The address without its password or query, which is where tokens travel."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def request(
    method: str, url: str, *, first_contact: bool = False, **options: Any
) -> tuple[requests.Response, bytes]:
    """Send a request, repeating it while the fault may pass. Returns the response and its whole body.

    A host that stays silent at `first_contact` is soon given up, so that being offline is reported quickly.
    """
    timeout = (CONNECT_SECONDS, FIRST_ANSWER_SECONDS if first_contact else ANSWER_SECONDS)
    options = {**_computer_settings(*urlsplit(url)[:2]), "timeout": timeout, **options}
    for attempt, pause in enumerate((*PAUSES, None), start=1):
        try:
            with _session().request(method, url, **options) as response:
                if response.ok:
                    return response, _body(response)
            failure = ServiceError(
                f"{public_form(url)} answered with error {response.status_code}", response.status_code
            )
            if response.status_code not in PASSING_STATUSES:
                raise failure
            asked = response.headers.get("Retry-After", "")
        except requests.RequestException as error:
            # The library's own message quotes the address with its token, so it is not passed on.
            asked, failure = "", ServiceError(f"{public_form(url)} {_what_happened(error)}")
            if first_contact and attempt == FIRST_CONTACT_ATTEMPTS:
                break
        if pause is not None:
            time.sleep(min(int(asked), LONGEST_PAUSE) if asked.isdecimal() else pause)
    raise ServiceError(f"{failure}, in {attempt} attempts", failure.status)


def request_json(method: str, url: str, **options: Any) -> dict[str, Any]:
    response, body = request(method, url, **options)
    try:
        document = json.loads(body)
    except ValueError:
        document = None
    if not isinstance(document, dict):
        raise ServiceError(f"{public_form(url)} did not answer with a JSON object", response.status_code)
    return document


def _what_happened(error: requests.RequestException) -> str:
    if isinstance(error, requests.exceptions.SSLError):
        return "has a certificate that this computer does not trust"
    if error.args and isinstance(error.args[0], MaxRetryError):
        return "could not be reached"
    return "did not finish answering"


def _body(response: requests.Response) -> bytes:
    chunks, size = [], 0
    for chunk in response.iter_content(2**20):
        chunks.append(chunk)
        size += len(chunk)
        if size > MAX_ANSWER_BYTES:
            raise ServiceError(
                f"{public_form(response.url)} sent more than {MAX_ANSWER_BYTES // 2**20} MB in one answer "
                "(does the server support range requests?)",
                response.status_code,
            )
    return b"".join(chunks)


def _hide_queries(record: logging.LogRecord) -> bool:
    """The HTTP library logs whole addresses."""
    record.msg, record.args = re.sub(r"\?\S+", "?...", record.getMessage()), ()
    return True


@cache
def _computer_settings(scheme: str, host: str) -> dict[str, Any]:
    """Proxies and certificates. Looking them up costs more than a request does, so it is done once."""
    return dict(requests.Session().merge_environment_settings(f"{scheme}://{host}", {}, True, None, None))


@cache
def _session() -> requests.Session:
    session = requests.Session()
    session.trust_env = False
    for name in ("connection", "connectionpool"):
        logging.getLogger(f"urllib3.{name}").addFilter(_hide_queries)
    session.headers["User-Agent"] = "grazing-monitor"
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(pool_maxsize=64))
    return session
