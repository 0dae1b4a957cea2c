"""Build a public page once for all the browsers that poll it.

Python runs one thread at a time, so the time that goes into pages is taken from the matches.
"""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from threading import Lock
from time import monotonic, thread_time
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.test import run_wsgi_app

# With fewer requests in a second than this, each visitor gets a page of its own, which is newer.
_REQUESTS_OF_A_CROWD = 10
_SHARE_OF_THE_TIME = 0.03
_LEAST_SECONDS, _MOST_SECONDS = 1.0, 10.0


@dataclass
class _Page:
    lock: Lock = field(default_factory=Lock)
    status: str = ""
    headers: list[tuple[str, str]] = field(default_factory=list)
    body: bytes = b""
    version: object = None
    built_at: float = field(default_factory=monotonic)
    seconds_to_build: float = 0.0


class SharedPages:
    """A WSGI application around another, which reuses its answers while a crowd is polling.

    A page is never reused after `version()` has changed, and never under a `private` path.
    """

    def __init__(self, app: WSGIApplication, private: str, version: Callable[[], object]) -> None:
        self._app, self._private, self._version = app, private, version
        self._request_times: deque[float] = deque(maxlen=_REQUESTS_OF_A_CROWD)
        self._pages: dict[tuple[str, ...], _Page] = {}
        self._seconds_to_reuse = _LEAST_SECONDS
        self._lock = Lock()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ["PATH_INFO"]
        is_public = not path.startswith((self._private, "/static/"))
        if not (environ["REQUEST_METHOD"] == "GET" and is_public and self._is_a_crowd()):
            return self._app(environ, start_response)
        key = environ.get("HTTP_HOST", ""), path, environ.get("QUERY_STRING", "")
        with self._lock:
            page = self._pages.setdefault(key, _Page())
        with page.lock:
            is_too_old = monotonic() - page.built_at > self._seconds_to_reuse
            if is_too_old or page.version != self._version():
                self._build(page, environ)
            start_response(page.status, list(page.headers))
            return [page.body]

    def _is_a_crowd(self) -> bool:
        with self._lock:
            times = self._request_times
            times.append(monotonic())
            return len(times) == _REQUESTS_OF_A_CROWD and times[-1] - times[0] < 1

    def _build(self, page: _Page, environ: WSGIEnvironment) -> None:
        version, started = self._version(), thread_time()
        body, page.status, headers = run_wsgi_app(self._app, environ, buffered=True)
        page.body, page.headers, page.version = b"".join(body), list(headers), version
        page.built_at, page.seconds_to_build = monotonic(), thread_time() - started
        with self._lock:
            oldest = monotonic() - _MOST_SECONDS
            self._pages = {key: p for key, p in self._pages.items() if p.built_at > oldest}
            # The more it costs to build all pages that are in demand, the longer each is reused.
            seconds = sum(p.seconds_to_build for p in self._pages.values()) / _SHARE_OF_THE_TIME
            self._seconds_to_reuse = min(max(seconds, _LEAST_SECONDS), _MOST_SECONDS)
