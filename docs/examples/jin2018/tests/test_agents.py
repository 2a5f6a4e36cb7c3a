"""The agents against values derived from the formulas, and against each other."""

from math import e, log, sqrt
from types import SimpleNamespace

import numpy as np
import pytest
from jin2018 import PAPER, Settings
from jin2018.agents import plain

import rposat

PLAIN = {"q-learning": plain.QLearning, "ucb-advantage": plain.UCBAdvantage}
both_forms = pytest.mark.parametrize("compiled", [True, False], ids=["compiled", "numpy"])


def after(name, compiled, settings, rewards):
    """The agent after episodes that stay in the only state and take the first of two actions. H is 2."""
    states, actions = np.zeros(3, int), np.zeros(2, int)
    if not compiled:
        agent = PLAIN[name](1, 2, 2, settings)
        for earned in rewards:
            agent.update(states, actions, np.array(earned, float))
        return agent
    agent = PAPER.agents[name]
    learner = agent.start(SimpleNamespace(shape=(2, 1, 2)), settings)
    for k, earned in enumerate(rewards, 1):
        played = SimpleNamespace(
            states=states[:, None], actions=actions[:, None], rewards=np.c_[list(earned)]
        )
        agent.learn(learner, played, 0, k)
    return learner


@both_forms
def test_two_updates_of_q_learning(compiled):
    # SAT/δ = 4/δ = e², so ι = 2 and b_t = c·√(8·2/t) = 0.5/√t. The rates are α_1 = 1 and α_2 = 3/4.
    settings = Settings(episodes=1, delta=4 / e**2, c=0.125)
    first = after("q-learning", compiled, settings, [(1, 0)])
    assert first.q[:, 0] == pytest.approx(np.array([[1 + 2 + 0.5, 2], [0 + 0.5, 2]]))
    assert first.v[:2, 0].tolist() == [2, 2]  # the cap at step 1, and the untried action at step 2
    assert first.policy[:, 0].tolist() == [[1, 0], [0, 1]]
    second, b = after("q-learning", compiled, settings, [(1, 0), (0, 1)]), 0.5 / sqrt(2)
    assert second.q[:, 0, 0] == pytest.approx([3.5 / 4 + 0.75 * (0 + 2 + b), 0.5 / 4 + 0.75 * (1 + b)])


@both_forms
def test_the_first_stages_of_ucb_advantage(compiled):
    # T = 10, so ι = ln(2·4·10⁴/δ). N₀ = ⌈c₄·128·ι⌉ = ⌈1.74⌉ = 2, and the stages have 2 and then 3 visits.
    settings, iota = Settings(episodes=5, bonus_scale=0.01, c4=0.001), log(8e5)
    rewards = [(0, 1), (0, 0), (0, 0), (0, 0), (0, 0)]
    early = after("ucb-advantage", compiled, settings, rewards[:1])
    assert (early.q[:, 0, 0].tolist(), early.v_ref[:2, 0].tolist()) == ([2, 1], [2, 2])
    assert early.policy[:, 0].tolist() == [[0.5, 0.5], [0.5, 0.5]]
    # With so few visits the Hoeffding estimate is the lesser. The untried action keeps V_2 at 1.
    for episodes, means, m in [(2, (1, 0.5), 2), (4, (1, 0.5), 2), (5, (1, 0), 3)]:
        agent = after("ucb-advantage", compiled, settings, rewards[:episodes])
        assert agent.q[:, 0, 0] == pytest.approx(np.add(means, 0.01 * 4 * sqrt(iota / m)))
        assert agent.v_ref[:2, 0].tolist() == [2, 1]


@both_forms
def test_the_reference_estimate_of_ucb_advantage(compiled):
    # With no variance, 5H(ι/m)^¾ beats 2H√(ι/m) once a stage is long. The 25th has 27,310 visits.
    lengths = [2]
    while len(lengths) < 25:
        lengths.append(lengths[-1] * 3 // 2)
    n, m = sum(lengths), lengths[-1]
    iota = log(8 * (2 * n) ** 4 / 0.1)
    b = 10 * (iota / n + iota / m + (iota / n) ** 0.75 + (iota / m) ** 0.75)
    assert b < 4 * sqrt(iota / m)
    agent = after("ucb-advantage", compiled, Settings(episodes=n, bonus_scale=0.5), [(0.25, 0.5)] * n)
    # At step 1, V^ref is 2 and the advantage is −1, since the untried action keeps V_2 at 1.
    assert agent.q[:, 0, 0] == pytest.approx([0.25 + 2 - 1 + b / 2, 0.5 + b / 2])


@pytest.mark.parametrize("name", PLAIN)
def test_compiled_and_numpy_agree(name):
    def tables(agent):
        seen = []

        @rposat.claim("keep")
        def keep(run):
            seen.append(np.concatenate([run.q.reshape(-1, run.B), run.v.reshape(-1, run.B)]))
            return rposat.equal(run.v, run.v)

        options = {"bonus_scale": 0.01, "settings": {"c4": 0.001}, "spec": spec, "extra_claims": [keep]}
        result = rposat.run("random:states=4,actions=2,horizon=3", 3000, paper=PAPER, agent=agent, **options)
        assert not result.failed
        return np.concatenate(seen, axis=1)

    spec = "jin2018" if name == "q-learning" else name
    np.testing.assert_allclose(tables(name), tables(PLAIN[name]), rtol=0, atol=1e-9)
