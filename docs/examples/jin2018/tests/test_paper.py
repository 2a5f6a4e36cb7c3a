"""The audit's verdicts, the mutants and the witness."""

import ast
from pathlib import Path

import jin2018
import pytest

import rposat


def test_every_statement_is_proved_or_supported():
    audit = rposat.audit(paper="jin2018")
    verdicts = {id: found.verdict for id, found in audit.statements.items()}
    assert audit.exit_code == 0, audit.verdict
    assert verdicts == {
        "algorithm-1": "definition",
        "ucb-advantage": "definition",
        **dict.fromkeys(["eq-4.2", "lemma-4.1"], "proved"),
        **dict.fromkeys(["eq-4.3", "lemma-4.2", "eq-4.5", "lemma-4.3"], "supported"),
        **dict.fromkeys(["eq-4.6", "theorem-1", "proposition-4", "corollary-6"], "supported"),
    }


def test_the_usual_mistakes_are_blamed_on_their_own_lines():
    found = rposat.mutants(
        ["plain-mean", "square-bonus", "uncapped", "one-table"], paper="jin2018", workers=1
    )
    assert found.exit_code == 0, found.verdict


def test_the_witness_shows_that_a_small_bonus_loses_optimism():
    found = rposat.replay("small-bonus", paper="jin2018")
    assert (found.subject, found.confirmed, found.as_stated) == ("q-optimistic", True, False)


@pytest.mark.parametrize(("part", "other"), [("agents", "claims"), ("claims", "agents")])
def test_the_checker_and_the_agents_do_not_import_each_other(part, other):
    for file in (Path(jin2018.__file__).parent / part).glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert other not in ast.unparse(node), file
