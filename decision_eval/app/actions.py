"""What the buttons do."""

import gc
import json
import shutil
from collections.abc import Awaitable, Callable, Collection

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

import decision_eval as de

from ..analysis.updating import UPDATES
from . import edits, readings, takeaways
from .examples import EXAMPLES, open_example
from .runs import Run
from .site import Site
from .workspace import UPLOADED

Action = Callable[[Site, Request, FormData], Response]


def endpoint(action: Action) -> Callable[[Request], Awaitable[Response]]:
    """The action runs in a thread, so that other pages are served meanwhile."""

    async def respond(request: Request) -> Response:
        async with request.form() as form:
            return await run_in_threadpool(action, Site.of(request), request, form)

    return respond


def open_file(site: Site, request: Request, form: FormData) -> Response:
    upload = _upload(form)
    return site.go_to(site.shelf.add(upload.filename or "", upload.file), "data")


def example(site: Site, request: Request, form: FormData) -> Response:
    return site.go_to(open_example(site.shelf, EXAMPLES[_one_of(form, "example", EXAMPLES)]), "data")


def edit(site: Site, request: Request, form: FormData) -> Response:
    try:
        with site.workspace(request).editing() as choices:
            edits.apply(choices, str(form["edit"]), str(form["name"]), json.loads(str(form["value"])))
    except (KeyError, TypeError, json.JSONDecodeError):
        raise HTTPException(400, "That is no setting of this form.") from None
    return Response(status_code=204)


def attach(site: Site, request: Request, form: FormData) -> Response:
    """Without a file, it removes the setting's own."""
    workspace, setting = site.workspace(request), _one_of(form, "name", UPLOADED)
    if "file" in form or setting == "data":
        upload = _upload(form)
        workspace.keep_file(setting, upload.filename or "", upload.file)
    else:
        workspace.drop_file(setting)
    return Response(status_code=204)


def start(site: Site, request: Request, form: FormData) -> Response:
    """It runs only what the user saw."""
    workspace = site.workspace(request)
    settings, aim = workspace.settings(), workspace.choices.aim
    revision = workspace.revision(settings)
    if form.get("revision") != revision or aim is None:
        return site.go_to(workspace, "check?changed")
    if not site.runner.is_busy(workspace):
        earlier = Run.of(workspace.folder)
        takeaways.forget()
        shutil.rmtree(workspace.folder / takeaways.MADE, ignore_errors=True)
        if earlier and earlier.aim != aim:
            shutil.rmtree(workspace.results, ignore_errors=True)
        site.runner.start(workspace, Run(aim, settings, revision))
    return site.go_to(workspace, "results")


def cancel(site: Site, request: Request, form: FormData) -> Response:
    workspace = site.workspace(request)
    site.runner.cancel(workspace)
    return site.go_to(workspace, "results")


def make(site: Site, request: Request, form: FormData) -> Response:
    """Gives a part of the page: the links to what was made, or why it could not be."""
    workspace, what = site.workspace(request), _one_of(form, "what", ("tables", "model", "risks", "filled"))
    update = _one_of(form, "update", UPDATES) if form.get("update") else None
    try:
        if site.runner.state(workspace) != "done":
            raise de.InputError("The study is not finished. It may have been started again in another tab.")
        if what == "risks":
            upload = _upload(form)
            reading = {name: text for name in ("sheet", "header_row") if (text := str(form.get(name, "")).strip())}
            lists = {name: items for name in ("missing", "real") if (items := edits.items_of(str(form.get(name, ""))))}
            ending = _one_of(form, "format", takeaways.FORMATS)
            made = takeaways.risks(workspace, upload.filename or "", upload.file, ending, reading | lists, update)
        elif what == "filled":
            made = takeaways.filled(workspace, _one_of(form, "format", takeaways.FORMATS), form.get("draws") == "yes")
        else:
            made = takeaways.tables(workspace) if what == "tables" else takeaways.model(workspace, update)
    except de.InputError as error:
        return site.page("made", study=workspace, made=None, problems=error.problems)
    finally:
        gc.collect()  # a loaded study and its fits are cycles, which would pile up, at 100 MB a click for a large one
    return site.page("made", study=workspace, made=made, problems=[])


def copy(site: Site, request: Request, form: FormData) -> Response:
    return site.go_to(site.shelf.copy(site.workspace(request)), "question")


def delete(site: Site, request: Request, form: FormData) -> Response:
    workspace = site.workspace(request)
    site.runner.cancel(workspace)
    shutil.rmtree(workspace.folder)
    readings.forget()
    takeaways.forget()
    return site.go_to()


def quit_app(site: Site, request: Request, form: FormData) -> Response:
    site.quit()
    return site.page("closed")


def _upload(form: FormData) -> UploadFile:
    upload = form.get("file")
    if not isinstance(upload, UploadFile) or not upload.filename:
        raise HTTPException(400, "No file was chosen.")
    return upload


def _one_of(form: FormData, name: str, allowed: Collection[str]) -> str:
    if (value := form.get(name)) not in allowed:
        raise HTTPException(400, "That is no choice of this form.")
    return str(value)
