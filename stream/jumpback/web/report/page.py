"""The report as one HTML page that loads nothing and runs nothing."""

from base64 import b64encode
from collections.abc import Iterable

from jinja2 import Environment, PackageLoader, StrictUndefined

from jumpback.core.jump_backs import JumpBack
from jumpback.core.times import SECOND
from jumpback.web.report import charts
from jumpback.web.report.tally import FAR, MIN_STUDENTS, tally

TABLE_ROWS = 8


def render_report(jump_backs: Iterable[JumpBack], title: str) -> str:
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters["count"] = "{:,}".format
    templates.filters["seconds"] = lambda millis: f"{millis / SECOND:,.0f} s"
    templates.filters["image"] = lambda svg: f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
    return templates.get_template("report.html").render(
        title=title, course=tally(jump_backs), charts=charts, least=MIN_STUDENTS, far=FAR, rows=TABLE_ROWS
    )
