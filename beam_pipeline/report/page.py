"""Render the report, and put it where it was asked for."""

import functools
import posixpath

import jinja2

from beam_pipeline.report import charts, shares
from beam_pipeline.report.findings import gather
from beam_pipeline.report.scope import Scope
from beam_pipeline.rollups.snapshot import snapshot
from beam_pipeline.store.database import Database
from beam_pipeline.store.folder import Folder
from khgcn_models.errors import AspectmillError


def write_report(location: str, output: str | None, scope: Scope) -> str:
    """Return the file's path."""
    target = output or posixpath.join(location, "report.html")
    parent, name = posixpath.split(target)
    folder = Folder.at(parent or ".")
    if not name.lower().endswith((".html", ".htm")):
        raise AspectmillError(f"{target} is not the name of a page. Give -o a name ending in .html")
    with snapshot(location, functools.partial(_render, scope)) as page:
        try:
            folder.write(name, page.encode())
        except AspectmillError as error:
            raise AspectmillError(f"{error} Or name another place: -o report.html") from None
    return target


def _render(scope: Scope, database: Database) -> str:
    findings = gather(scope, database)
    with charts.style():
        return _templates().get_template("report.html.jinja").render(findings)


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("beam_pipeline.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {"charts": charts, "interval": shares.interval, "THIN": shares.THIN}
    templates.filters |= {"percent": shares.percent, "number": "{:,}".format}
    return templates
