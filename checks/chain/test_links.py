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
def test_each_link_falls_with_its_constant(findings):
    links = [link for link in findings if link.cites == "the chain"]
    assert len(links) == 43
    for link in links:
        ((name, constant),) = signature(link.argument).parameters.items()
        with shared_findings() as found:
            found.update(findings)
            result = link.check(**{name: BROKEN_AT.get(link.id, NEARLY * constant.default)})
        assert result.outcome == "undecided", link.id


@pytest.mark.slow
def test_the_theorem_falls_with_each_link(findings):
    """Each link brings down the next one above it, and a link with none above it brings down the theorem."""
    for link in findings:
        broken = findings | {link: Finding("undecided", "Undecided: it is broken.")}
        if users := [one for one in findings if link.id in findings[one].uses]:
            nearest = min(users, key=lambda one: len(findings[one].uses))
            with shared_findings() as found:
                found.update({one: broken[one] for one in broken if one is not nearest})
                assert nearest.check().outcome == "undecided", link.id
        else:
            fallen = checked(PRINTED if link is printed_gain else THEOREM, broken)
            assert (fallen.verdict, f"{link.id}: Undecided: it is broken." in fallen.open) == (
                "undecided",
                True,
            )


def test_the_audit_names_a_broken_link_far_below_the_theorem(findings):
    (link,) = [one for one in findings if one.id == "logarithms"]
    others = {one: found for one, found in findings.items() if link.id not in found.uses}
    fallen = checked(THEOREM, others | {link: Finding("undecided", "Undecided: it is broken.")})
    assert (fallen.verdict, "logarithms: Undecided: it is broken." in fallen.open) == ("undecided", True)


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
