"""A proof in the erratum and on the page: in prose if the chain has it, and always line by line in a file."""

from dataclasses import replace

import pytest

import rposat
from rposat.algebra.written import Passage
from rposat.report.folder import write_folder
from rposat.report.mathematics import formula_in_html, formula_in_latex
from tests.report.tex_engine import compile_latex
from tests.studies.test_chained_statements import CHAIN, SLIP, paper

AWKWARD = r"<script> \input{x} } ) √ % ^"


def in_prose(chain, work):
    return (
        Passage("heading", "The idea"),
        Passage("lemma", "[In Coq: `small_square`]", "Lemma 1 (squares)."),
        Passage("paragraph", f"Take $V*_{{h}}$. {AWKWARD} ${AWKWARD}$", "Proof."),
        Passage("display", r"p² ≤ √(\frac{p}{2})", "1a"),
        Passage("display", AWKWARD + "(" * 2000, AWKWARD),
    )


def files_of(folder, chain):
    audited = paper(chain, errata=[SLIP])
    write_folder(rposat.audit(paper=audited, curves=True, workers=1).to_json(), folder, audited)
    return {path.name: path.read_text("utf-8") for path in folder.glob("*.*")}


@pytest.mark.slow
def test_prose_takes_the_place_of_the_outline_and_stays_text(tmp_path):
    found = files_of(tmp_path, replace(CHAIN, written=f"{__name__}:in_prose"))
    markdown, page = found["erratum.md"], found["report.html"]
    assert "**Lemma 1 (squares).** \\[In Coq: ` small_square `\\]" in markdown
    assert "\n$$\n" + r"p^{2} \leq \sqrt{\frac{p}{2}} \tag{1a}" + "\n$$\n" in markdown
    assert "in outline" not in markdown and "in outline" in found["erratum-lines.md"]
    assert "<code>small_square</code>" in page and "<span>(1a)</span>" in page
    assert "<script>" not in page + markdown
    compiled = compile_latex(tmp_path)
    assert "(1a)" in compiled.text
    assert {name.partition(".")[0] for name in compiled.files} == {"erratum"}


def test_without_prose_the_erratum_has_the_outline_and_names_the_file_of_lines(tmp_path):
    found = files_of(tmp_path, CHAIN)
    assert "square: The square of a probability is no larger." in found["erratum.md"]
    assert "erratum-lines.md" in found["erratum.md"] and "Appendix" not in found["erratum.md"]
    assert "p² ≤ p    ← by p·[1]" in found["erratum-lines.md"]


def test_the_file_of_lines_goes_with_its_results_unless_it_is_the_users(tmp_path, capsys):
    lines, unproved = tmp_path / "erratum-lines.md", replace(CHAIN, goal=rposat.algebra.at_most(1, 0))
    files_of(tmp_path, CHAIN)
    assert lines.name not in files_of(tmp_path, unproved)
    lines.write_text("My notes.", "utf-8")
    assert files_of(tmp_path, CHAIN)[lines.name] == files_of(tmp_path, unproved)[lines.name] == "My notes."
    assert "erratum-lines.md is not as rposat wrote it" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("formula", "latex"),
    [
        ("V*_{+}", "V^{*}_{+}"),
        ("√2L₁²", r"\sqrt{2}L_{1}^{2}"),
        ("√(a(b − c))P̄", r"\sqrt{a(b-c)}\bar{P}"),
        (r"ln(\frac{K}{δ})", r"\ln\left(\frac{K}{\delta}\right)"),
        ("n·KL", r"n\cdot\mathrm{KL}"),
    ],
)
def test_a_formula_in_latex(formula, latex):
    assert formula_in_latex(formula).replace(" ", "") == latex


def test_a_formula_in_html():
    fraction = '<span class="fraction"><span><i>a</i></span><span>2</span></span>'
    scripts = '<span class="scripts"><sup>*</sup><sub><i>h</i></sub></span>'
    wanted = f'<span class="math"><span class="root">{fraction}</span> &lt; <i>V</i>{scripts}</span>'
    assert formula_in_html(r"√(\frac{a}{2}) < V*_{h}") == wanted
