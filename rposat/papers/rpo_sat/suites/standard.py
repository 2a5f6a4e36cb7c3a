"""The standard suite: runs sized for an agent in plain Python, which together exercise every line.

They vary all that Algorithm 1 depends on. tests/benchmarks/mutation.py measures what they catch.
Users' baselines hold each case by its name, so a released case is never changed.
"""

from dataclasses import replace
from typing import Any

from rposat.agents.agent import Agent
from rposat.claims.specs import Spec
from rposat.papers.rpo_sat.suites.audit import FIVE
from rposat.plugin.cases import Case

SMALL = "random:states=2,actions=2,horizon=2"


def _case(
    name: str, mdp: str, episodes: int, snapshot: Any = None, start: str | None = None, **options: Any
) -> Case:
    # One forecast is enough for a suite, and each takes a while.
    return Case(name, mdp, episodes, snapshot, options, start, advise=mdp == SMALL)


# S, A and H differ from each other and from 1 and 2, so that one put for another shows.
WIDE = "random:states=4,actions=5,horizon=3,noise=none"
SPARSE = "random:states=7,actions=3,horizon=5,successors=2"
SPREAD = "0.1,0.2,0.3,0.4"

# With a small bonus Q leaves 0 at once, so a wrong line shows within a few episodes.
SHORT = (
    _case("five-actions", WIDE, 150, start=SPREAD, delta=0.01, bonus_scale=0.002),
    _case("sparse", SPARSE, 10**6, start="4", stop_after=100, delta=0.5, bonus_scale=0.001),
    _case("large", "random:states=11,actions=8,horizon=9,stationary=true", 20, delta=1e-9, bonus_scale=1e-4),
    # Line 18 needs S³AH³ episodes to fire, so each of these keeps some size small.
    _case("one-state", "bandit:costs=0.9/0.2/0.7/0.4/0.6,horizon=3", 160, delta=0.3, bonus_scale=0.002),
    _case("one-step", "random:states=3,actions=4,horizon=1", 200, start="0.1,0,0.9", bonus_scale=0.01),
    _case("references", "random:states=2,actions=3,horizon=2", 600, start="0.2,0.8", bonus_scale=0.01),
    # These come as near to line 18's threshold as whole numbers can: n² is S³AH³k + 1, less 1, and equal.
    _case("just-above", "random:states=2,actions=1,horizon=1", 12, start="0.85,0.15", bonus_scale=0.001),
    _case("just-below", "bandit:costs=0.4/0.6,noise=none", 3, bonus_scale=0.001),
    _case("smallest", "bandit:costs=0.6,noise=none", 3, bonus_scale=0.001),
    _case("all-ones", "chain:states=1,actions=1,horizon=3,cost=1", 27),
)
FROM_SNAPSHOTS = (
    # Long enough to show whether Q follows the data, however large the bonus is.
    _case("learning", "random:states=3,actions=2,horizon=3", 700, {"episode": 10**8}),
    _case("classic-5-2-5", FIVE, 50, {"episode": 10**6}),
    _case("u-5-2-5", FIVE, 50, {"episode": 10**8}),
    _case("stale-5-2-5", FIVE, 20, {"episode": 10**10, "references": "stale", "policy": "random"}),
    # Some states are past line 18's threshold here, and some are not.
    _case("threshold", WIDE, 20, {"episode": 130_000, "policy": "random"}, SPREAD, delta=0.003),
    _case(
        "u-early-in-k",
        WIDE,
        10**11,
        {"episode": 10**10, "policy": "random"},
        SPREAD,
        stop_after=20,
        delta=0.02,
    ),
    _case(
        "u-sparse", SPARSE, 20, {"episode": 10**10, "references": "unset", "policy": "worst"}, "4", delta=1e-5
    ),
    # Cells have counts of 0, 1 and 2, and the policy's steps are still large.
    _case("few-counts", SPARSE, 20, {"episode": 30, "policy": "random"}, "4", bonus_scale=0.001),
    # At the edge of the good event a bonus that is too small shows, however unlikely that is in a run.
    _case("edge", FIVE, 1, {"episode": 10**11, "counts": "edge"}),
    _case("edge-low", FIVE, 1, {"episode": 10**11, "counts": "edge-low"}),
)
# Scale the bonus up, so that the parts of u, and n − 1 for n in them, exceed the tolerance even in float32.
U_TRIPLED = _case(
    "u-tripled", "random:states=3,actions=2,horizon=5", 20, {"episode": 5 * 10**6}, bonus_scale=3
)
U_MAGNIFIED = _case(
    "u-magnified",
    "random:states=2,actions=2,horizon=5",
    2,
    {"episode": 10**6, "references": "stale"},
    bonus_scale=100,
)
# The unscaled bonus from episode 1: the sums over a whole run, and costs that are neither 0 nor 1.
LONG = _case("random-2-2-2", SMALL, 14_000)
FRACTIONS = _case("fractions", "bandit:costs=0.45/0.95,noise=none", 2000)
# An agent with no lines to check shows a fault only by losing optimism, which needs the unscaled bonus. In
# these, a wrong successor, start, cost or arm is off by about 0.9. Nothing is random, so a large δ is safe.
_SURE = "random:states=2,actions=1,successors=1,noise=none"
LOPSIDED = (
    _case("crossing", f"{_SURE},horizon=2,seed=249", 4500, start="0.5,0.5", delta=0.9),
    _case("other-start", f"{_SURE},horizon=1,seed=126", 3500, start="1", delta=0.9),
    _case("last-arm", "bandit:costs=0.9/0.95/0.85/0.9/0.05,noise=none", 1500, delta=0.9),
)
# The shortest run that we know in which u wins, for an agent that cannot start from a snapshot.
UP_TO_U = _case("up-to-u", "random:states=2,actions=1,horizon=5", 80_000, delta=0.9)


def standard_cases(agent: Agent, spec: Spec) -> list[Case]:
    """Longest first."""
    restored = [*FROM_SNAPSHOTS, U_TRIPLED, U_MAGNIFIED] if agent.can_restore else []
    if "q-backup" not in (spec.requires or ()):
        return [replace(LONG, episodes=8000), *LOPSIDED, *SHORT, *restored]
    # Any variant of RPO-SAT must reach u, which may be where its fault is.
    return [*([] if restored else [UP_TO_U]), LONG, FRACTIONS, *SHORT, *restored]
