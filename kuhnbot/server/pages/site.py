"""The web application, and the threads that serve it beside the game server."""

import logging
import mimetypes
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from secrets import token_urlsafe
from tempfile import TemporaryDirectory
from threading import Event, Thread
from time import time
from typing import Any, NamedTuple

from flask import Flask, Response, g, render_template, request
from waitress import wasyncore
from waitress.server import create_server
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from kuhnbot.protocol.address import Address
from kuhnbot.server.contests.status import listed
from kuhnbot.server.controls import actions_for, can_add_seats
from kuhnbot.server.pages import sentences
from kuhnbot.server.pages.addresses import hosts_to_show
from kuhnbot.server.pages.diagrams import name_of_round
from kuhnbot.server.pages.downloads import downloads
from kuhnbot.server.pages.public import in_natural_order, public
from kuhnbot.server.pages.shared_pages import SharedPages
from kuhnbot.server.pages.teacher import PREFIX, teacher
from kuhnbot.server.server import Server, bound_socket
from kuhnbot.server.settings import DEFAULT_MATCHES, ContestPlan
from kuhnbot.server.teams.sheet import LARGEST_FILE
from kuhnbot.support.errors import KuhnbotError, reason
from kuhnbot.support.files import MIB
from kuhnbot.support.plurals import count_of
from kuhnbot.support.ranking import MARGIN_OF_ONE_MATCH

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_LARGEST_REQUEST = 2 * LARGEST_FILE  # A form may carry a roster, in base64.
# The web server refuses this much in its own words. Anything smaller gets ours.
_LARGEST_BODY = 32 * LARGEST_FILE
_WAITRESS: dict[str, Any] = {
    "connection_limit": 400,  # Windows allows `select` 512.
    "channel_timeout": 10,
    "cleanup_interval": 5,
    "max_request_body_size": _LARGEST_BODY,
}
_TOO_LARGE = f"A roster can have at most {LARGEST_FILE // MIB} MiB. Save just the roster's cells."


class Links(NamedTuple):
    """The addresses that `serve` prints. The teacher's link holds a secret."""

    public: str
    teacher: str


@contextmanager
def serving_pages(server: Server, port: int, defaults: ContestPlan) -> Iterator[Links]:
    """Serve the pages during a `with` block. The form for a new contest starts from `defaults`."""
    address = Address(server.settings.host, port)
    try:
        listener = bound_socket(address)
    except OSError as error:
        raise KuhnbotError(f"Cannot listen on {address}: {error}. Try another --web.") from None
    address = Address(hosts_to_show(address.host)[0], listener.getsockname()[1])
    app = _application(server, address.port, defaults)
    shared_pages = SharedPages(app, PREFIX, lambda: _version_of(server))
    logging.getLogger("waitress").setLevel(logging.CRITICAL)  # It warns of every short queue.
    channels: dict[int, Any] = {}
    web: Any = create_server(shared_pages, channels, sockets=[listener], **_WAITRESS)
    stop = Event()
    thread = Thread(target=_serve_until, args=(stop, channels), name="pages", daemon=True)
    thread.start()
    # Copies of the database pass through here. They hold every token, so none may outlast us.
    app.config["COPIES"] = copies = TemporaryDirectory(
        prefix="kuhnbot-", ignore_cleanup_errors=True
    )
    try:
        yield Links(f"http://{address}", f"http://{address}{PREFIX}/enter/{app.config['LINK']}")
    finally:
        web.task_dispatcher.shutdown(timeout=1)
        stop.set()
        web.trigger.pull_trigger()  # This wakes the thread.
        thread.join()
        # The trigger is one of the channels, so they must stay open until the thread has ended.
        wasyncore.close_all(channels)
        server.store.database.stop_copying()
        copies.cleanup()


def _serve_until(stop: Event, channels: dict[int, Any]) -> None:
    while not stop.is_set():
        for channel in list(channels.values()):
            # A browser may pause a download, which must not count as an idle connection.
            if getattr(channel, "total_outbufs_len", 0):
                channel.last_activity = time()
        # Without `use_poll`, the loop fails once the players have a thousand sockets.
        wasyncore.loop(timeout=1, use_poll=True, map=channels, count=1)


def _version_of(server: Server) -> object:
    """A value that changes whenever a shared page must be built again at once.

    While matches are in play, results come too often for that, and a page may be a little behind.
    """
    store = server.store
    if server.referee.live_matches:
        return store.edits
    return store.edits, store.last_match_id


def _application(server: Server, port: int, defaults: ContestPlan) -> Flask:
    # Some Windows registries call these plain text, which a browser then refuses.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    app = Flask(__package__)
    app.config.update(
        LINK=token_urlsafe(24),
        SECRET_KEY=token_urlsafe(32),
        OPENED_CONTESTS={},
        MAX_CONTENT_LENGTH=_LARGEST_REQUEST,
        MAX_FORM_MEMORY_SIZE=_LARGEST_REQUEST,
        SESSION_COOKIE_NAME=f"kuhnbot-{port}",
        SESSION_COOKIE_PATH=PREFIX,
        SESSION_COOKIE_SAMESITE="Lax",
    )
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters.update(
        percent="{:.0%}".format,
        grouped="{:,}".format,
        moment=_moment,
        in_natural_order=in_natural_order,
    )
    app.jinja_env.globals.update(
        defaults=defaults,
        default_matches=DEFAULT_MATCHES,
        margin_of_one_match=MARGIN_OF_ONE_MATCH,
        limits=server.settings.limits,
        actions_for=actions_for,
        can_add_seats=can_add_seats,
        listed=listed,
        name_of_round=name_of_round,
        sentences=sentences,
        count_of=count_of,
        new_form_id=token_urlsafe,
        largest_roster=LARGEST_FILE,
        too_large=_TOO_LARGE,
    )

    @app.before_request
    def as_a_spectator() -> None:
        g.server, g.is_teacher, g.root = server, False, ""

    @app.after_request
    def with_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(Exception)
    def explain(error: Exception) -> tuple[str, int]:
        if isinstance(error, RequestEntityTooLarge):
            error.description = _TOO_LARGE
        if isinstance(error, HTTPException):
            page = render_template("error.html", title=error.name, text=error.description)
            return page, error.code or 400
        # As a warning, it is printed just once however often the page reloads.
        app.logger.warning("Cannot show the page %s: %s", request.url_rule, reason(error))
        text = "The server's output says why. The matches go on."
        if g.is_teacher and isinstance(error, KuhnbotError):
            text = str(error)
        return render_template("error.html", title="This page cannot be shown", text=text), 500

    for blueprint in (public, downloads, teacher):
        app.register_blueprint(blueprint)
    for name in app.jinja_env.list_templates():  # Now, and not while the first visitor waits.
        app.jinja_env.get_template(name)
    return app


def _moment(seconds: int) -> str:
    then = datetime.fromtimestamp(seconds)
    is_today = then.date() == datetime.now().date()
    return f"{then:%H:%M:%S}" if is_today else f"{then.day} {then:%b %H:%M}"
