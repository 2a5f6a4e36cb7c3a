"""Theorem 3.1 is proved with repairs, and falls with any link, constant, premise or event."""

from dataclasses import replace
from inspect import signature
from math import log

import numpy as np
import pytest
from sympy import Rational

from rposat.algebra.kernel import Finding
from rposat.algebra.premise import named
from rposat.algebra.proof import shared_findings
from rposat.papers.rpo_sat.bounds import Bounds
from rposat.papers.rpo_sat.chain import setting
from rposat.papers.rpo_sat.chain.theorem import CHAINS, PRINTED_GAIN, printed_gain

pytestmark = pytest.mark.xdist_group("chain")
THEOREM = replace(CHAINS["theorem-3.1"], as_printed=None)
PRINTED = CHAINS["theorem-3.1"].as_printed
NEARLY = Rational(99, 100)
# Every other constant is broken by taking 1% off it. These have slack, or are tightened by growing.
BROKEN_AT = {
    "event-levels": 120,
    "many-states": 16,
    "repaired-gain": Rational(1, 11),  # 2L² ≥ 10.58
    "sat-cap": Rational(9, 10),
    "successor-share": 8,
    "entropy-share": Rational(7, 5),  # 1/ln 2 ≈ 1.44
    "bonus-total": 9,  # 6 + √12 ≈ 9.46
}


@pytest.fixture(scope="module")
def findings():
    with shared_findings() as found:
        assert THEOREM.check().open == PRINTED.check().open == ()
    return found


def checked(chain, findings):
    with shared_findings() as found:
        found.update(findings)
        return chain.check()


def test_the_audit_reports_both_versions(audit):
    found = audit.to_json()["statements"]["theorem-3.1"]["repaired"]
    for version in (found, found["as_printed"]):
        assert (version["verdict"], version["open"], len(version["cited"])) == ("proved", [], 12)
        assert version["order"] == "Õ(√(SAH³K) + √(AH⁴K) + S^{11/4}A^{5/4}H^{11/4}K^{1/4})"
        # (S^{11/4}A^{5/4}H^{11/4} / √(SAH³))⁴
        assert version["leads_from"] == "K ≥ Õ(S⁹A³H⁵)"
    assert [one.partition(":")[0] for one in found["changes"]] == ["The bonus", "The theorem"]
    assert [one.partition(":")[0] for one in found["as_printed"]["changes"]] == ["The theorem"]
    assert "S ≤ 2L²" in found["as_printed"]["says"]
    assert audit.statements["eq-12"].repaired.verdict == "proved"
    assert [link.id for link in audit.links.values() if link.outcome != "proved" or link.unconfirmed] == []


@pytest.mark.parametrize(
    ("start", "grown", "power"),
    [
        ((1e6, 1, 1e3, 1e200), 0, 1 / 2),
        ((1e6, 1, 1e3, 1e200), 2, 3 / 2),
        ((1, 1, 1e20, 1e200), 2, 2),
        ((1e20, 1e20, 1e20, 1e180), 0, 11 / 4),
        ((1e20, 1e20, 1e20, 1e180), 1, 5 / 4),
        ((1e20, 1e20, 1e20, 1e180), 2, 11 / 4),
        ((1e20, 1e20, 1e20, 1e180), 3, 1 / 4),
    ],
)
def test_the_order_is_the_slope_of_the_bound_in_numbers(start, grown, power):
    def size(S, A, H, K):
        bounds = Bounds(S, A, H, K, 1.0, 1.0, S**0.25, np)
        return log(bounds.regret(K, bounds.sat(bounds.C0**2) / bounds.C0**2))

    sizes = np.array(start, dtype=np.longdouble)
    doubled = sizes * (1 + (np.arange(4) == grown))
    assert (size(*doubled) - size(*sizes)) / log(2) == pytest.approx(power, abs=0.03)


@pytest.mark.slow
def test_the_theorem_falls_with_each_link_and_each_constant(findings):
    links = [link for link in findings if link.cites == "the chain"]
    assert len(links) == 43
    for link in findings:
        others = {one: found for one, found in findings.items() if link.id not in found.uses}
        broken = Finding("undecided", "Undecided: it is broken.")
        if link in links:
            ((name, constant),) = signature(link.argument).parameters.items()
            with shared_findings() as found:
                found.update(others)
                result = link.check(**{name: BROKEN_AT.get(link.id, NEARLY * constant.default)})
            broken = Finding(result.outcome, result.detail)
            assert result.outcome == "undecided", link.id
        fallen = checked(PRINTED if link is printed_gain else THEOREM, others | {link: broken})
        assert fallen.verdict == "undecided", link.id
        assert f"{link.id}: {broken.detail}" in fallen.open


@pytest.mark.parametrize("left_out", (*setting.SURE, *setting.EVENTS), ids=lambda one: one.name[:20])
def test_it_needs_every_premise_and_event(findings, left_out):
    fewer = {
        part: [one for one in getattr(THEOREM, part) if one is not left_out] for part in ("setting", "events")
    }
    result = checked(replace(THEOREM, **fewer), findings)
    assert result.verdict == "undecided"
    assert any(f"assumes “{left_out.name}”" in step for step in result.open)


def test_the_printed_bonus_is_not_proved_at_every_size(findings):
    any_size = named("γ = 1", PRINTED_GAIN.parts[0])
    result = checked(replace(PRINTED, setting=(*setting.SURE, any_size)), findings)
    assert result.verdict == "undecided"
    assert "S ≤ 2L²" in result.open[0]


def test_the_events_use_fourteen_fifteenths_of_delta(findings):
    """1/60 + 1/60 + 2/5 + 1/10 + 1/5 + 3/15."""
    spent = Rational(14, 15) * THEOREM.budget
    assert checked(replace(THEOREM, budget=spent), findings).verdict == "proved"
    (step,) = checked(replace(THEOREM, budget=NEARLY * spent), findings).open
    assert step.startswith("The union bound")
