"""What a referee reads of the full audit: the terminal, `explain` and the erratum."""

import re
from dataclasses import replace

import pytest

from checks.audit.reading import assert_every_fact_is_reached, judged_again, undefined_in
from checks.papers import ERRATA, PAPER
from rposat.algebra.facts import FACTS
from rposat.papers.rpo_sat.paper import SYMBOLS
from rposat.report.erratum import erratum_texts
from rposat.report.page.render import page_for
from rposat.report.results import show
from tests.report.tex_engine import compile_latex

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("written-audit")]


def test_the_audit_opens_with_its_conclusion_and_fits_in_40_lines(written, capsys):
    show(written)
    shown = capsys.readouterr().out
    assert len(shown.splitlines()) <= 40
    in_order = (
        "Theorem 3.1 holds as stated, but its printed proof does not.",
        "For the printed algorithm",
        "12 textbook facts, once S ≤ 2L² and K ≥ Õ(S⁹A³H⁵)",
        "The K^{1/4} term is absorbed",
        "exponential in √S",
        "S > 2L² stays open",
        "What the proof needs",
        "To hold at every size",
        "S^{7/4}",
        "Only the repaired bonus establishes the dependence on S",
        "below the trivial HK from K = 3.2·10¹⁰ at S = 2, A = 2, H = 2, δ = 0.1",
        "False as printed, by cause",
        "Self-check, not a verdict on the paper",
    )
    assert re.search(".*".join(map(re.escape, in_order)), " ".join(shown.split()))
    assert not re.search("Passed|must change|leads", shown)


def test_an_open_step_takes_the_answer_back_and_fails_the_audit(written):
    chain = written.statements["theorem-3.1"].repaired
    opened = replace(chain, as_printed=replace(chain.as_printed, verdict="undecided", open=("a step",)))
    broken = judged_again(written, chains={"theorem-3.1": opened})
    assert ("as stated" in broken.conclusion, broken.exit_code) == (False, 1)


def test_explain_reads_a_finished_audit_down_to_the_textbook_facts(written, folder, cli, monkeypatch):
    monkeypatch.setattr("rposat.studies.audit.audit.run_jobs", pytest.fail)
    shown = " ".join(cli(f"explain theorem-3.1 {folder}").out.split())
    assert shown.startswith(" ".join(written.conclusion.split()))
    chain, _, rest = shown.partition("that each link uses ")[2].partition(" What the links take ")
    facts, _, symbols = rest.partition("taken on trust ")[2].partition(" Symbols ")
    ids, texts = (re.split(r"(\S+): proved\. ", chain)[start::2] for start in (1, 2))
    named = {
        id: {name for names in re.findall(r"(?:Uses|Cites): (.*?)\.", text) for name in names.split(", ")}
        for id, text in zip(ids, texts, strict=True)
    }
    assert_every_fact_is_reached(named, written)
    assert all(f"{fact}: " in facts for fact in FACTS.keys() - {"pigeonhole-bound"})
    assert "Maurer and Pontil (2009), Theorem 4" in facts
    defined = [names for names in SYMBOLS if f"{names}: " in symbols]
    assert not undefined_in(" ".join([written.conclusion, *texts, facts]), defined)


def test_explain_gives_the_same_answer_without_a_folder(written, cli, monkeypatch):
    monkeypatch.setattr("rposat.audit", lambda ids, **_: judged_again(written, judged=tuple(ids)))
    shown = " ".join(cli("explain theorem-3.1").out.split())
    assert shown.startswith(" ".join(written.conclusion.split()))


def test_the_symbols_of_each_links_premises_are_defined_or_its_own(written):
    chain = written.statements["theorem-3.1"].repaired
    for id, sources in (chain.sources | chain.as_printed.sources).items():
        formulas = " ".join(premise.rpartition(": ")[2] for premise in written.links[id].premises)
        assert not undefined_in(formulas, [*SYMBOLS, *sources.letters]), id


def test_the_erratum_has_every_finding_and_the_whole_proof(written, tmp_path):
    for name, text in erratum_texts(page_for(written.to_json(), where="", paper=PAPER).judged).items():
        (tmp_path / name).write_text(text, "utf-8")
    text = (tmp_path / "erratum.md").read_text("utf-8")
    assert "model-derived from an OCR text" in text
    findings = (
        text.partition("## Findings")[2].partition("## Theorem 3.1, with a new proof")[0].split("\n### ")[1:]
    )
    assert len(findings) == len(ERRATA)
    for finding in findings:
        assert all(f"**{part}.**" in finding for part in ("The step that fails", "Counterexample", "Repair"))
    assert "## Appendix: a proof of Theorem 3.1" in text and "←" not in text
    text = (tmp_path / "erratum-lines.md").read_text("utf-8")
    lemmas = dict(re.findall(r"^#### Lemma (\S+)\n(.*?)(?=^##)", text, re.DOTALL | re.MULTILINE))
    assert lemmas.keys() == written.links.keys()
    for place, lines in enumerate(lemmas.values()):
        assert {*re.findall(r"by the lemma (\S+)", " ".join(lines.split()))} <= {*list(lemmas)[:place]}
    assert "Overfull" not in compile_latex(tmp_path).log


def test_the_page_has_the_written_proof_with_its_formulas_set(written, folder):
    page = (folder / "report.html").read_text("utf-8")
    section = page.partition('<section class="written"')[2].partition("</section>")[0]
    passages = written.statements["theorem-3.1"].repaired.written
    assert section.count('<div class="display">') == sum(one.kind == "display" for one in passages) > 30
    assert not {*section} & {*"$\\{}√@"}


def test_the_audit_reports_both_versions_of_the_chain(written):
    found = written.to_json()["statements"]["theorem-3.1"]["repaired"]
    for version in (found, found["as_printed"]):
        assert (version["verdict"], version["open"], len(version["cited"])) == ("proved", [], 12)
        assert version["order"] == "Õ(√(SAH³K) + √(AH⁴K) + S^{11/4}A^{5/4}H^{11/4}K^{1/4})"
        # (S^{11/4}A^{5/4}H^{11/4} / √(SAH³))⁴
        assert version["leads_from"] == "K ≥ Õ(S⁹A³H⁵)"
    assert [one.partition(":")[0] for one in found["changes"]] == ["The bonus", "The theorem"]
    assert (found["as_printed"]["changes"], found["as_printed"]["as_stated"]) == ([], True)
    assert "S ≤ 2L²" in found["as_printed"]["says"]
    assert written.statements["eq-12"].repaired.verdict == "proved"
    assert [link.id for link in written.links.values() if link.outcome != "proved" or link.unconfirmed] == []
