"""Turn a result into the text of its page."""

import re
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pkgutil import resolve_name
from typing import Any

from jinja2 import ChoiceLoader, Environment, FileSystemLoader, PackageLoader, StrictUndefined
from markupsafe import Markup

from rposat.errors import printable
from rposat.files import located
from rposat.own_process import worked_ahead
from rposat.plugin.load import AnyPaper
from rposat.plugin.paper import Paper
from rposat.report import wording
from rposat.report.blocks import Block, Findings, Heading, Paragraph, Verdict
from rposat.report.mathematics import formula_in_html, prose_in_html
from rposat.report.page.formulas import Typesetter
from rposat.report.page.plot import Page, Plot, house_style
from rposat.report.results import read_result, view
from rposat.running.config import command
from rposat.running.documents import Document

# What makes the page of each kind of result. Each is imported when it is needed, as the views are.
_PAGES = {
    "run": "rposat.report.page.run_page:run_page",
    "audit": "rposat.report.page.audit_page:audit_page",
    "gate": "rposat.report.page.suite_pages:gate_page",
    "sweep": "rposat.report.page.suite_pages:sweep_page",
    "mutants": "rposat.report.page.suite_pages:mutants_page",
    "compare": "rposat.report.page.experiment_pages:compare_page",
    "calibrate": "rposat.report.page.experiment_pages:calibration_page",
    "least-scale": "rposat.report.page.experiment_pages:least_scale_page",
}
# This keeps the page of any suite small. results.json has the rest.
MOST_ROWS = 300
# A sign for each word, so that no colour has to be seen.
_SIGNS = {
    **dict.fromkeys(("held", "supported", "passed", "confirmed", "better"), "✓"),
    **dict.fromkeys(("violated", "refuted", "failed", "false", "contradicted", "worse"), "✕"),
    **dict.fromkeys(("vacuous", "unexercised", "undecided", "inconclusive"), "?"),
    **dict.fromkeys(("skipped", "inapplicable"), "–"),
    "proved": "■",
    "definition": "≡",
    "gap": "▲",
}


def page_for(document: Any, *, where: str, paper: AnyPaper = None) -> Page:
    """Return the page of a JSON document. `paper` is for one that is not installed.

    Any fault of the document is an InputError that opens with `where`.
    """
    result, paper = read_result(document, where=where, paper=paper)
    with located(where):
        return page_of(result, paper)


def page_of(result: Document, paper: Paper) -> Page:
    """Return the page of a result. A study's is drawn from its view, and an unknown kind as it is stored."""
    if result.document not in _PAGES:
        heading = ("format", "document", "verdict")
        stored = {"members": {key: one for key, one in result.to_json().items() if key not in heading}}
        return Page(paper, f"Results of {result.document}", result, template="generic.html", context=stored)
    page = resolve_name(_PAGES[result.document])(result, paper)
    if page.template != "view.html":
        return page
    return replace(page, context={**_arranged(view(result, paper, **page.view_options)), **page.context})


def _arranged(blocks: Sequence[Block]) -> dict[str, Any]:
    """Lift a view's title, verdict and notices to the top of the page, and cut the rest into sections."""
    top: dict[str, Any] = {"lead": "", "verdict": "", "notices": [], "opening": []}
    sections: list[list[Block]] = []
    for block in blocks:
        match block:
            case Heading(0, text):
                top["lead"] = text
            case Verdict(text):
                top["verdict"] = text
            case Paragraph(text, tone="notice"):
                top["notices"].append(text)
            case Heading():
                sections.append([block])
            case _:
                (sections[-1] if sections else top["opening"]).append(block)
    sections.sort(key=lambda section: not any(isinstance(block, Findings) for block in section))
    return top | {"sections": sections}


def html(page: Page) -> str:
    template = _environment(page.paper).get_template(page.template)
    places = {id(plot): place for place, plot in enumerate(page.plots)}
    with house_style(), worked_ahead([partial(_data_url, plot) for plot in page.plots]) as drawn:
        tools = {"typeset": Typesetter(), "data_url": lambda plot: drawn(places[id(plot)])}
        text = template.render(vars(page), **page.context, **tools)
    return re.sub(r"\n\s+", "\n", text).strip() + "\n"


@cache
def _environment(paper: Paper) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([FileSystemLoader(paper.figures.templates or ()), PackageLoader(__package__)]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_as_text,
    )
    numbers = ("number", "usage", "count", "several", "percent", "apart")
    names = (*numbers, "slug", "with_scripts", "bold_opening", "described", "switches")
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters |= {"formula": formula_in_html, "prose": prose_in_html}
    environment.filters |= {name: getattr(wording, name) for name in names}
    environment.filters |= {
        name: partial(getattr(wording, name), paper) for name in ("title_of", "statement_of")
    }
    environment.globals |= {
        "SIGNS": _SIGNS,
        "MOST_ROWS": MOST_ROWS,
        "SNAPSHOT_CAVEAT": wording.SNAPSHOT_CAVEAT,
        "paper": paper,
        "symbols": paper.symbols,
        "for_paper": lambda *words: command(*words, *paper.words or ()),
    }
    return environment


def _as_text(value: Any) -> Any:
    """Spell out control characters, which escaping leaves. A label could use them to hide what follows."""
    return "\n".join(map(printable, value.split("\n"))) if type(value) is str else value


def _data_url(plot: Plot) -> Markup:
    """Embed a figure as an image, so that it cannot script the page and a browser can save it."""
    return Markup("data:image/svg+xml;base64," + b64encode(plot.image("svg", outlines=False)).decode())
