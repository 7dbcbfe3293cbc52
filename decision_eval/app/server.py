"""Starts the app on the loopback address, and opens it in the browser."""

import os
import secrets
import socket
import tempfile
import threading
import webbrowser
from contextlib import suppress
from html import escape
from pathlib import Path

import uvicorn
from filelock import FileLock, Timeout
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from ..errors import InputError
from . import actions, pages
from .form import in_words
from .guards import Guard
from .runs import Run, Runner
from .site import Site
from .workspace import Shelf

LINK, OPENER = ".link", "open-decision-eval.html"


def serve(folder: Path, port: int = 0, browser: bool = True, jobs: int | None = None) -> None:
    """Until Ctrl-C or the button Quit. If an app already serves this folder, that one is opened."""
    os.umask(0o077)
    shelf = Shelf(folder)
    tempfile.tempdir = str(shelf.folder)  # a large upload passes through a temporary file
    try:
        lock = FileLock(shelf.folder / ".lock", timeout=0).acquire()
    except Timeout:
        return _announce(shelf.folder, "The app is already running at", browser)
    with lock, _listening(port) as listener:
        port, secret = listener.getsockname()[1], secrets.token_urlsafe(24)

        def quit_soon() -> None:
            """The last page needs a moment to load."""
            threading.Timer(1, setattr, [server, "should_exit", True]).start()

        site = Site(shelf, Runner(jobs), f"/{secret}", quit_soon)
        config = uvicorn.Config(
            web_app(site, port),
            log_level="error",
            access_log=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=2,
        )
        server = uvicorn.Server(config)
        for workspace in shelf:
            if (run := Run.of(workspace.folder)) and run.state == "unfinished":
                site.runner.start(workspace, run)
        (shelf.folder / LINK).write_text(f"http://127.0.0.1:{port}/{secret}/")
        _announce(shelf.folder, "Keep this window open while you use the app. Ctrl-C ends it. It is at", browser)
        try:
            with suppress(KeyboardInterrupt):
                server.run([listener])
        finally:
            site.runner.close()
            for name in (LINK, OPENER):
                (shelf.folder / name).unlink(missing_ok=True)


def web_app(site: Site, port: int) -> ASGIApp:
    shown = {
        "data": pages.data,
        "question": pages.question,
        "check": pages.check,
        "time": pages.expected_time,
        "results": pages.results,
        "progress": pages.progress,
        "files/{name}": pages.file,
    }
    of_a_study = (
        actions.edit,
        actions.attach,
        actions.start,
        actions.cancel,
        actions.make,
        actions.copy,
        actions.delete,
    )
    done = {f"/studies/{{study}}/{action.__name__}": action for action in of_a_study}
    done |= {"/open": actions.open_file, "/example": actions.example, "/quit": actions.quit_app}
    routes = [
        Route("/", pages.home),
        *(Route(f"/studies/{{study}}/{path}", page) for path, page in shown.items()),
        *(Route(path, actions.endpoint(action), methods=["POST"]) for path, action in done.items()),
        Mount("/static", StaticFiles(directory=Path(__file__).parent / "static")),
    ]
    handlers = dict.fromkeys((HTTPException, InputError, OSError, Exception), _failure)
    app = Starlette(routes=[Mount(site.root, routes=routes)], exception_handlers=handlers)  # type: ignore[arg-type]
    app.state.site = site
    return Guard(app, site.root.removeprefix("/"), port)


def _failure(request: Request, error: Exception) -> Response:
    """A page for a person, and plain words for the pages' script."""
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, InputError | OSError):
        status, message = 400, str(error)
    else:
        status, message = 500, f"The app met a fault of its own ({type(error).__name__}). Its window has the details."
    if "text/html" in request.headers.get("accept", ""):
        return Site.of(request).page("failure", status, message=message)
    return PlainTextResponse(in_words(message), status)


def _listening(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Give another `port`, or none.") from None
    # Otherwise each page's body waits 40 ms for the browser to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _announce(folder: Path, words: str, browser: bool) -> None:
    """The browser is handed a private file that leads to the link, as other users can read a program's arguments."""
    link = (folder / LINK).read_text()
    print(f"{words}\n\n  {link}\n", flush=True)
    if browser:
        page = f'<meta http-equiv="refresh" content="0;url={escape(link)}"><a href="{escape(link)}">Open the app</a>'
        (folder / OPENER).write_text(f"<!doctype html><title>decision-eval</title>{page}")
        threading.Thread(target=webbrowser.open, args=[(folder / OPENER).as_uri()]).start()
