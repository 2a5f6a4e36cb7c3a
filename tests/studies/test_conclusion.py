"""The conclusion follows the verdicts."""

from dataclasses import replace

import pytest

from rposat.algebra.chain import ChainResult
from rposat.plugin.load import load_paper
from rposat.studies.audit.conclusion import conclusion
from rposat.studies.audit.verdicts import Judgement
from tests.plugin.toy import PAPER

OUTLINE = load_paper(PAPER).outline
CHAIN = ChainResult("proved", "Q ≤ 2c.", ("Double the bound.",), ("a fact",), ())


def concluded(verdicts, repaired=None):
    found = {
        id: Judgement(
            verdict=verdicts.get(id, "supported"), because="", derivation="follows", rests_on_gaps=()
        )
        for id in OUTLINE.statements
    }
    return conclusion(OUTLINE, found | {"theorem-1": replace(found["theorem-1"], repaired=repaired)})


@pytest.mark.parametrize(
    ("verdicts", "answer"),
    [
        ({}, "That is evidence, not a proof."),
        (dict.fromkeys(OUTLINE.statements, "proved"), "It is established as printed"),
        ({"theorem-1": "proved", "lemma-3": "proved"}, "It is not established: its own step"),
        ({"theorem-1": "proved", "lemma-3": "refuted"}, "It is not established as printed"),
        ({"lemma-1": "unexercised"}, "It also uses what nothing has tested: Lemma 1."),
        ({"theorem-1": "refuted"}, "It is false as printed."),
        ({"theorem-1": "unexercised"}, "It is not established"),
        (
            {"lemma-1": "refuted"},
            "It is not established as printed: its proof uses 1 false numbered statement.",
        ),
        ({"lemma-2": "violated"}, "1 statement whose test fails in a run"),
    ],
)
def test_as_printed(verdicts, answer):
    claimed, found = concluded(verdicts).split("\n")
    assert (claimed, answer in found) == ("Theorem 1 claims: So Q ≤ c.", True)


def test_with_repairs_it_is_proved_only_if_no_step_is_open():
    assert "With repairs it is proved, by a machine-checked chain from 1 textbook fact." in concluded(
        {}, CHAIN
    )
    assert concluded({}, CHAIN).endswith("1. Double the bound.")
    broken = concluded({}, replace(CHAIN, verdict="undecided", open=("a step",)))
    assert ("leaves 1 step open" in broken, "it is proved" in broken) == (True, False)
