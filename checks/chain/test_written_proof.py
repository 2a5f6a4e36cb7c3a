"""The written proof of Theorem 3.1 covers the chain, and follows it."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pytest

from rposat.algebra.proof import shared_findings
from rposat.errors import InputError
from rposat.papers.rpo_sat import written_proof
from rposat.papers.rpo_sat.chain import bookkeeping, entropy, setting
from rposat.papers.rpo_sat.chain.theorem import CHAINS
from rposat.report.mathematics import formula_in_latex

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def checked():
    """The passages, the links' findings, and what the text was made from."""
    spy = patch.object(written_proof, "written_proof", wraps=written_proof.written_proof)
    with shared_findings() as found, spy as writing:
        return CHAINS["theorem-3.1"]._checked(write_out=True).written, found, writing.call_args.args


def with_link(checked, link, argument):
    """Write the proof again, with another argument for one link."""
    _, findings, arguments = checked
    with shared_findings() as found:
        found |= {one: finding for one, finding in findings.items() if one != link}
        assert replace(link, argument=argument).finding().outcome == "proved"
        return written_proof.written_proof(*arguments)


def test_every_link_belongs_to_a_lemma_and_every_fact_is_cited(checked):
    passages, findings, (chain, _) = checked
    lemmas = " ".join(one.text for one in passages if one.kind == "lemma")
    assert {*re.findall(r"`(\w+)`", lemmas)} == {one.id.replace("-", "_") for one in findings}
    others = " ".join(one.text for one in passages if one.kind != "lemma")
    assert {*re.findall(r"`(\w+)`", others)} == {one.cited.id.replace("-", "_") for one in chain.events}


def test_a_links_constant_is_the_one_in_the_text(checked):
    link = entropy.entropy_successor
    changed = with_link(checked, link, partial(link.argument, share=7))
    ((before, after),) = [pair for pair in zip(checked[0], changed, strict=True) if pair[0] != pair[1]]
    assert r"+ \frac{4Θ}{3}" in before.text
    assert after.text == before.text.replace(r"\frac{4Θ}{3}", "7Θ")


def test_a_formula_that_has_left_its_link_is_an_error(checked):
    link = bookkeeping.logarithms
    with pytest.raises(InputError, match=r"shows ℓ ≤ L, but there is no formula like it in .* logarithms"):
        with_link(checked, link, lambda: _without_its_last(link))


def _without_its_last(link):
    """Prove `logarithms` again, but leave out ℓ ≤ 2L."""
    with patch.object(bookkeeping, "concluded", lambda d, *facts: setting.concluded(d, *facts[:-1])):
        return link.argument()


def test_no_constant_is_typed_into_a_formula_of_the_prose():
    template = Path(written_proof.__file__).with_suffix(".md").read_text("utf-8")
    prose = re.sub(r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}", "", template, flags=re.DOTALL)
    formulas = re.findall(r"\$([^$]+)\$", prose)
    # The 2 is that of the textbook steps, such as Σ 1/√k ≤ 2√t.
    assert {number for one in formulas for number in re.findall(r"[0-9][0-9.]*", one)} <= {"0", "1", "2"}
    assert not re.search(r"(?<!Theorem )[0-9]\.[0-9]", prose)


def test_every_formula_is_mathematics_that_tex_can_set(checked):
    for one in checked[0]:
        for formula in [one.text] if one.kind == "display" else re.findall(r"\$([^$]+)\$", one.text):
            assert r"\text" not in formula_in_latex(formula), formula
