"""Writing sections as one page, with plotly.js inside it."""

from importlib.resources import files

from jinja2 import Environment

from bocli.insight.report.figure import Section
from bocli.store import times


def render(title: str, facts: dict[str, str], sections: list[Section]) -> str:
    source = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    plotly = files("plotly").joinpath("package_data/plotly.min.js").read_text(encoding="utf-8")
    sections = [section for section in sections if section.figures or section.table]
    figures = [{"title": f.title, "data": f.data, "layout": f.layout} for section in sections for f in section.figures]
    template = Environment(autoescape=True).from_string(source)
    return template.render(title=title, facts=facts, sections=sections, figures=figures, plotly=plotly, now=times.now())
