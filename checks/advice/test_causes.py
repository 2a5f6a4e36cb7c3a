"""What a failure says of its cause: always the details, and a hint only where one was tested."""

from dataclasses import replace
from math import log, sqrt

import numpy as np
import pytest

import rposat
from checks import learners
from checks.learning.correct import Ucbvi
from rposat import RPOSAT
from tests.agents.test_outside import reporting
from tests.runs import run_without_advice

MDP = "random:states=3,actions=2,horizon=4"
WHERE_U_WINS = {"snapshot": {"episode": 10**8, "references": "stale"}, "episodes": 20}
SMALL_BONUS = {"episodes": 300, "bonus_scale": 0.01}


def changed(**methods):
    return type("Changed", (RPOSAT,), methods)


def times(method, factor):
    return changed(**{method: lambda self, h: factor * getattr(RPOSAT, method)(self, h)})


def violation(agent, claim, mdp=MDP, **options):
    return run_without_advice(mdp, agent=agent, **options)[claim].first_violation


def test_the_bonus_is_given_term_by_term():
    found = violation(times("classic_bonus", 2), "bonus-formula", "bandit:costs=1", episodes=5)
    L1, ell = log(2 * 5 / 0.02), log(3 * 5 / 0.02)
    assert "n = 1, and the classic bonus wins" in found.detail
    assert f"(i) is {sqrt(2 * L1):.6g}, (ii) is {sqrt(4 * L1) + 8 * L1 / 3:.6g}, (iii) is" in found.detail
    assert f"(iv) is {sqrt(4 * ell) + 7 * L1 / 3 + 2 * 5**0.25 * sqrt(L1):.6g}" in found.detail
    assert "and u wins" in violation(times("term_i", 0), "bonus-formula", **WHERE_U_WINS).describe()


def k_for_K(self, h):
    K, self.K = self.K, self.k
    term, self.K = RPOSAT.term_iv(self, h), K
    return term


@pytest.mark.parametrize(
    ("agent", "hint"),
    [
        *(
            (times(f"term_{name}", factor), f"if term ({name}) is {what}.")
            for name in ("i", "ii", "iii", "iv")
            for factor, what in ((0, "left out"), (1.5, "multiplied by 3/2"))
        ),
        (times("variance", 1 / 3), "if the part √(6·Var·L/n) of term (ii) is multiplied by √(1/3)."),
        (times("term_iii", 1.234), "if term (iii) is multiplied by 1.234"),
        (changed(compute_bonus=RPOSAT.classic_bonus), "never used"),
        (changed(term_iv=k_for_K), "k for K in the part"),
    ],
)
def test_the_term_that_explains_a_wrong_bonus_is_named(agent, hint):
    options = WHERE_U_WINS | {"episodes": 10**8, "stop_after": 20}
    assert hint in violation(agent, "bonus-formula", **options).hint


@pytest.mark.parametrize(
    "agent",
    [
        changed(instability=lambda self, h: (self.after(h, self.v) - self.after(h, self.v_ref)) ** 2),
        changed(u=lambda self, h: self.term_i(h) + 2 * self.term_ii(h) + self.term_iv(h)),
    ],
)
def test_a_fault_that_no_one_term_explains_gets_no_hint(agent):
    assert violation(agent, "bonus-formula", **WHERE_U_WINS).hint is None


def test_a_wrong_reference_gives_its_count_and_threshold():
    agent = changed(reference_due=lambda self: self.visits.sum(axis=-1) >= 3)
    found = violation(agent, "reference-update", "chain:states=1,actions=1,horizon=3,cost=1", **SMALL_BONUS)
    assert "n = 3 and the threshold C₀√k is 9, so V^ref stays" in found.describe()


@pytest.mark.parametrize(("step", "said"), [(0, True), (1, False)])
def test_a_violation_at_an_unreachable_state_says_so(step, said):
    def v_average(self, h):
        return RPOSAT.v_average(self, h) + 0.5 * (h == step) * (np.arange(3) == 1)

    found = violation(changed(v_average=v_average), "v-average", "chain", episodes=3)
    assert (found.step, found.state, "unreachable" in found.describe()) == (step + 1, 1, said)


@pytest.mark.parametrize("field", ["policy", "v_ref", "value_sums", "cost_sums", "episode"])
def test_a_field_that_is_not_restored_is_named(field):
    def restore(self, snapshot):
        RPOSAT.restore(self, replace(snapshot, **{field: getattr(rposat.Snapshot.initial(3, 2, 4), field)}))

    snapshot = {"episode": 10**8, "policy": "random"}
    result = rposat.run(MDP, 20, agent=changed(restore=restore), snapshot=snapshot)
    assert result.failed[0].first_violation.hint == f"The agent is not restoring the snapshot's {field}."


def test_an_agent_that_restores_well_and_then_stops_counting_is_not_told_otherwise():
    result = rposat.run(MDP, 50, agent=changed(count=lambda *_: None), snapshot={})
    assert {claim.first_violation.hint for claim in result.failed} == {None}


@pytest.mark.parametrize(
    "convert", [lambda x: x.astype(float), np.ndarray.tolist, lambda x: x.astype(str).astype(float)]
)
def test_float32_that_arrives_as_float64_is_named_at_every_claim_that_it_breaks(convert):
    agent = reporting(lambda _, array: convert(array.astype(np.float32)))
    failed = run_without_advice("random:actions=3", agent=agent, **SMALL_BONUS | {"episodes": 100}).failed
    assert {"well-formed", "bonus-formula"} <= {claim.id for claim in failed}
    assert all("are float32" in claim.first_violation.hint for claim in failed)


def test_a_sum_of_costs_in_float32_is_named():
    def count(self, *episode):
        self.cost_sums = self.cost_sums.astype(np.float32)
        RPOSAT.count(self, *episode)

    found = violation(changed(count=count), "q-backup", f"{MDP},noise=none", **SMALL_BONUS)
    assert "sum kept in float32" in found.hint


def test_a_trace_that_is_wrong_for_another_reason_is_not_told_to_give_k(tmp_path):
    agent = changed(classic_bonus=lambda self, h: RPOSAT.classic_bonus(self, h) + 0.1)
    rposat.run(MDP, 50, agent=agent, record=tmp_path)
    result = rposat.check(tmp_path / "part-000001.npz", MDP)
    assert (result["bonus-formula"].first_violation.hint, result.notices) == (None, ())


class OneModel(learners.Ucbvi):
    def model(self):
        return (np.broadcast_to(array.sum(axis=0), array.shape) for array in (self.counts, self.paid))


class TooHigh(learners.Ucbvi):
    def model(self):
        return self.counts, self.paid - 0.3 * self.counts.sum(axis=-1)


@pytest.mark.parametrize(("agent", "named"), [(OneModel, True), (TooHigh, False)])
def test_one_model_for_all_steps_is_named(agent, named):
    options = {"snapshot": {"episode": 10**7}, "episodes": 5, "spec": "value-iteration"}
    found = violation(rposat.maximising(agent), "optimism", **options)
    assert ("stationary" in (found.hint or "")) == named


@pytest.mark.parametrize(("agent", "named"), [(OneModel, True), (learners.Ucbvi, False)])
def test_and_is_a_notice_where_nothing_fails(agent, named):
    options = {"snapshot": {"episode": 10**7}, "spec": "optimistic", "claims": "well-formed"}
    result = rposat.run(MDP, 5, agent=rposat.maximising(agent), **options)
    assert not result.failed
    assert any("stationary" in notice for notice in result.notices) == named


def test_one_model_for_all_steps_is_named_in_rpo_sat_before_q_leaves_0():
    def count(self, states, actions, costs):
        for h in range(self.H):
            self.visits[:, states[h], actions[h]] += 1

    assert "stationary" in violation(changed(count=count), "bonus-formula", episodes=20).hint


def test_with_rewards_the_message_is_in_rewards(cli, tmp_path):
    (tmp_path / "low.py").write_text(
        "class Low:\n"
        "    policy, q, v = [[[1.0]]], [[[0.125]]], [[0.125]]\n"
        "    def __init__(self, *sizes): pass\n"
        "    def update(self, *episode): pass\n"
    )
    line = "run bandit:costs=0.25 --agent low.py:Low --rewards --spec optimistic --episodes 3"
    for finished in (cli(f"{line} --record t --verbose"), cli("check t --verbose")):
        assert "optimism is violated: V^k ≥ V^{π^k}." in finished.out
        assert "it is 0.125, and must be at least 0.75." in finished.out
        assert "in costs" not in finished.out
    found = cli(f"{line} --json").json["claims"]["optimism"]["first_violation"]
    assert [found[key] for key in ("left", "relation", "right", "reward_ceiling")] == [0.875, "<=", 0.25, 1]


class ReportsItsNextPlan(Ucbvi):
    def update(self, states, actions, costs):
        super().update(states, actions, costs)
        self.q, self.v = self.table, self.table.min(axis=-1)


class AveragesUniformly(Ucbvi):
    def update(self, states, actions, costs):
        super().update(states, actions, costs)
        self.v = self.q.mean(axis=-1)


@pytest.mark.parametrize("spec", ["optimistic", "value-iteration"])
def test_a_planner_that_reports_its_next_plan_is_told_what_to_change(spec):
    def decomposition(agent, **options):
        return violation(agent, "regret-decomposition", spec=spec, **SMALL_BONUS, **options)

    late, wrong = decomposition(ReportsItsNextPlan), decomposition(AveragesUniformly)
    assert "copy them before you plan again" in late.hint
    assert decomposition(Ucbvi) is None  # which does just that
    assert ("V is the average of Q" in wrong.detail, wrong.hint) == (True, None)
    assert decomposition(AveragesUniformly, stop_after=wrong.episode).hint is None
