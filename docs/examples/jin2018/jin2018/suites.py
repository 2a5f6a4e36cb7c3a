"""The runs that the paper is judged on."""

from typing import Any

from rposat import Case

SMALLEST = "random:states=2,actions=2,horizon=2"
# S, A and H differ, so that one put for another shows.
UNEVEN = "random:states=4,actions=2,horizon=3"


def advantage(name: str, mdp: str, episodes: int, **settings: float) -> Case:
    return Case(name, mdp, episodes, options={"agent": "ucb-advantage", "settings": settings})


AUDIT = [
    # The regret bound needs about a million episodes to fall below the regret of the worst policy.
    Case("smallest", SMALLEST, 2_000_000),
    Case("uneven", UNEVEN, 300_000, options={"delta": 0.01}, start="0.1,0.2,0.3,0.4"),
    Case("river-swim", "river-swim:states=3,horizon=4", 200_000),
    # Many actions keep the policy wrong for long, and only a wrong policy makes ξ large.
    Case("many-actions", "random:states=3,actions=12,horizon=2", 100_000),
    Case("exact-rewards", f"{UNEVEN},noise=none", 100_000),
    advantage("advantage-smallest", SMALLEST, 1_000_000, c4=20),
    advantage("advantage-uneven", UNEVEN, 300_000),
]
DEEP = [*AUDIT, advantage("advantage-default-c4", SMALLEST, 20_000_000)]

SHORT = [
    # With one step, the regret bound bites within a few thousand episodes.
    Case("bandit", "bandit:costs=0.05/0.95", 4000),
    Case("smallest", SMALLEST, 2000, options={"delta": 0.5}),
    # More actions and steps than any other, and a c of its own.
    Case("wide", "random:states=3,actions=5,horizon=6", 600, options={"settings": {"c": 2.5}}),
    Case("wide-small-bonus", "random:states=2,actions=4,horizon=5", 300, options={"bonus_scale": 0.001}),
    # A small bonus makes the values move at once, and a small c4 has references set.
    Case("small-bonus", UNEVEN, 1000, options={"bonus_scale": 0.01, "settings": {"c4": 0.001}}),
]


def standard(agent: Any, spec: Any) -> list[Case]:
    """An agent in Python is spared the long case, in which a reference is set."""
    long = Case("long", SMALLEST, 400_000, options={"settings": {"c4": 20}})
    return [*SHORT, Case("longer", SMALLEST, 20_000), *([long] if agent.compiled else [])]


SUITES: dict[str, Any] = {"audit": AUDIT, "deep": DEEP, "standard": standard, "mutants": SHORT}
