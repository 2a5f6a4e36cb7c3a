"""A regret bound that no agent could break is not exercised, however it is written."""

import logging
from math import log

import numpy as np
import pytest

import rposat
from rposat import Case, Paper, Statement, at_least, at_most, between_zero_and, claim

MDP = "random:states=2,actions=2,horizon=2"
K = 100


def judged(check, episodes=K, mdp=MDP, **options):
    one = claim("bound", **options)(check)
    return rposat.run(mdp, episodes, agent="ucbvi", claims=[one])["bound"]


def test_a_bound_that_is_empty_at_one_size_is_still_seen_to_be_trivial_at_another():
    def inner_steps(run):
        return at_most(run.regret[1:-1].sum(axis=0), 100 * run.H**2 * run.k)

    judged(inner_steps, pure=True)
    assert judged(inner_steps, mdp="random:states=2,actions=2,horizon=4", pure=True).outcome == "vacuous"


def gaps(run):
    return run.visited(run.q_star) - run.visited(run.v_star)


def own_sum(run):
    return run.running_sum("mine", run.visited(run.v_pi - run.v_star)[0])


def realised(run):
    return run.running_sum("paid", run.costs.sum(axis=0) - run.visited(run.v_star)[0])


# Each takes the run and a bound b [B] on the regret.
IN_COSTS = {
    "plain": lambda run, b: at_most(run.regret[0], b),
    "sum": lambda run, b: at_most(run.regret[0], b, size="sum"),
    "every step": lambda run, b: at_most(run.regret, b),
    "turned": lambda run, b: at_least(b, run.regret[0]),
    "average": lambda run, b: at_most(run.regret[0] / run.k, b / run.k),
    "ratio": lambda run, b: at_most(run.regret[0] / b, 1),
    "difference": lambda run, b: at_most(run.regret[0] - b, 0),
    "slack": lambda run, b: at_least(b - run.regret[0], 0),
    "squared": lambda run, b: at_most(run.regret[0] ** 2, b**2),
    "two-sided": lambda run, b: between_zero_and(run.regret[0], b),
    "marked": lambda run, b: at_most(run.regret[0], b, exercised=run.visited(run.n)[0] > 0),
    "last": lambda run, b: at_most(run.regret[0], b, where=run.k == run.K),
    "own sum": lambda run, b: at_most(own_sum(run), b),
    "gaps": lambda run, b: at_most(run.running_sum("gaps", gaps(run).sum(axis=0)), b),
    "gaps by visits": lambda run, b: at_most(
        ((run.q_star - run.v_star[:, :, None]) * run.n).sum(axis=(0, 1, 2)), b
    ),
    "both sides": lambda run, b: at_most(run.regret[0], run.estimation_error[0] + b),
    "self-bounding": lambda run, b: at_most(run.regret[0], (run.regret[0] + b) / 2),
    "realised": lambda run, b: at_most(realised(run), b),
    "one episode": lambda run, b: at_most(run.visited(run.v_pi - run.v_star)[0], b / run.k),
    "every state": lambda run, b: at_most(run.v_pi, run.v_star + b / run.k),
    "sat": lambda run, b: at_most(run.sat, b),
    "estimation error": lambda run, b: at_most(run.estimation_error[0], b),
}
IN_REWARDS = {
    "regret": IN_COSTS["plain"],
    "own sum in rewards": lambda run, b: at_most(-own_sum(run), b),
    "earned": lambda run, b: at_least(
        run.running_sum("earned", run.rewards.sum(axis=0)),
        run.running_sum("best", run.visited(run.v_star)[0]) - b,
    ),
    "mean rewards": lambda run, b: at_most(
        run.running_sum("lost", run.visited(run.v_star)[0] - run.visited(run.mean_rewards).sum(axis=0)), b
    ),
}


@pytest.mark.parametrize("name", [*IN_COSTS, *IN_REWARDS])
def test_a_bound_counts_only_once_it_is_below_the_trivial_one(name):
    """With H = 2, 21√k < Hk from k = 111 on."""
    spelling, units = (IN_COSTS[name], "costs") if name in IN_COSTS else (IN_REWARDS[name], "rewards")

    def check(run):
        return spelling(run, 21 * np.sqrt(run.k))

    short = judged(check, 110, units=units)
    assert (short.outcome, short.episodes_needed) == ("vacuous", 111)
    assert "no agent could break it. It would bite from about K = 111." in short.reason
    enough = judged(check, 111, units=units)
    assert (enough.outcome, enough.first_exercised) == ("held", 111)


@pytest.mark.parametrize(
    "check",
    [
        lambda run: at_most(run.regret[0], run.estimation_error[0] + 1),
        lambda run: at_most(run.v, run.v_pi + 1000),
        lambda run: at_most(run.regret[0] - run.estimation_error[0], 1),
        lambda run: at_least(run.v_pi, run.v_star),
        lambda run: at_least(run.regret[0], -1),
        lambda run: at_most(run.v_pi, 1000),
        lambda run: at_most(run.running_sum("paid", run.costs), 1000 * run.k),
        lambda run: at_most(run.q_star - run.v_star[:, :, None] + 0 * run.k, 1000),
        lambda run: at_most(
            abs(run.running_sum("noise", run.costs - run.visited(run.mean_costs))), 9 * run.k
        ),
        lambda run: between_zero_and(run.estimation_error[0], 1000 * run.k),  # it could fall below 0
        lambda run: at_most(gaps(run)[0], 1.5),  # the first step can lose 2
    ],
)
def test_other_claims_keep_their_outcome(check):
    assert judged(check).outcome == "held"


def test_a_bound_with_the_root_of_the_regret_is_trivial_from_the_first_episode():
    """R ≤ 21√k + 2√R allows R = 2k until 2√k > 21 + 2√2, which is from k = 142 on."""
    found = judged(lambda run: at_most(run.regret[0], 21 * np.sqrt(run.k) + 2 * np.sqrt(abs(run.regret[0]))))
    assert (found.outcome, found.episodes_needed) == ("vacuous", 142)


def test_a_violation_counts_even_where_the_bound_is_trivial():
    class Wild:
        def __init__(self, S, A, H, settings):
            self.policy = np.full((H, S, A), 1 / A)
            self.q, self.v = np.full((H, S, A), 50.0), np.full((H, S), 50.0)

        def update(self, states, actions, costs):
            pass

    one = claim("bound")(lambda run: at_most(run.sat, 10 * run.k))
    assert rposat.run(MDP, 5, agent=Wild, claims=[one])["bound"].outcome == "violated"


def test_the_length_comes_from_the_bound_with_k_in_its_logarithm():
    def bound(K):
        return 300 * np.sqrt(K * log(K / 0.1)) + 5000 * log(K)

    found = judged(lambda run: at_most(run.regret[0], bound(run.K), where=run.k == run.K))
    needed = found.episodes_needed
    assert bound(needed) < 2 * needed
    assert bound(0.998 * needed) > 2 * 0.998 * needed


def test_a_bound_may_depend_on_the_gaps_of_the_mdp():
    """The one gap is 0.5, so the bound is 1000, and H = 1."""

    def check(run):
        return at_most(run.regret[0], 500 / (run.q_star - run.v_star[:, :, None]).max())

    assert judged(check, mdp="bandit:costs=0.25/0.75").episodes_needed == 1001


@pytest.mark.parametrize(
    ("bound", "words"),
    [
        (lambda run: run.H * run.k, "It would never bite: no K up to 1e18"),
        (
            lambda run: 99 * run.running_sum("b", (1 + run.visited(run.n)[0]) ** -0.5),
            "the bound depends on the run",
        ),
        (lambda run: 9 * run.k * np.log(run.K**2), "The claim raises an error for a larger K"),
    ],
)
def test_no_length_is_given_where_none_is_known(bound, words):
    found = judged(lambda run: at_most(run.regret[0], bound(run)))
    assert (found.outcome, found.episodes_needed) == ("vacuous", None)
    assert words in found.reason


def test_an_author_who_marks_the_trivial_bound_is_told_the_length_too():
    def check(run):
        return at_most(run.regret[0], 21 * np.sqrt(run.k), exercised=21 * np.sqrt(run.k) < run.H * run.k)

    assert judged(check).episodes_needed == 111


SEEN = []


class Counter:
    calls = 0

    def add(self):
        type(self).calls += 1


def test_a_claim_with_state_and_side_effects_sees_only_the_real_run(tmp_path, capsys, caplog):
    total, counter, draws = 0.0, Counter(), np.random.default_rng(1)
    SEEN.clear()

    def check(run):
        nonlocal total
        SEEN.extend(run.k)
        counter.add()
        draws.random()
        print("called")
        logging.getLogger().warning("called")
        with (tmp_path / "log").open("a") as file:
            file.write("called\n")
        sums = total + np.cumsum(run.visited(run.v_pi - run.v_star)[0])
        total = sums[-1]
        return at_most(sums, 21 * np.sqrt(run.k))

    result = rposat.run(MDP, K, agent="ucbvi", claims=[claim("bound")(check)])
    assert (result["bound"].outcome, result["bound"].episodes_needed) == ("vacuous", 111)
    assert total == pytest.approx(result.regret)
    assert list(range(1, K + 1)) == SEEN
    assert (Counter.calls, len(caplog.records)) == (1, 1)
    assert capsys.readouterr().out == (tmp_path / "log").read_text() == "called\n"
    assert draws.random() == np.random.default_rng(1).random(2)[1]


@pytest.mark.parametrize("name", ["ratio", "gaps", "last"])
def test_the_block_size_changes_nothing(name, monkeypatch):
    def check(run):
        return IN_COSTS[name](run, 21 * np.sqrt(run.k))

    whole = judged(check, 150)
    monkeypatch.setattr("rposat.trace.reported._ARRAY_BYTES", 1)
    monkeypatch.setattr("rposat.trace.reported._FEWEST_EPISODES", 1)
    assert judged(check, 150) == whole


def test_a_longer_run_is_advised_and_auto_plays_it():
    one = claim("bound")(lambda run: at_most(run.regret[0], 200 * np.sqrt(run.k)))
    short = rposat.run(MDP, K, claims=[one])
    assert 10_000 < short["bound"].episodes_needed <= 10_011
    assert short.exit_code == 3
    assert "About 2e4 episodes" in short.next_step
    assert rposat.run(MDP, "auto", claims=[one])["bound"].first_exercised == 10_001


@rposat.shared
def lost(run):
    return own_sum(run)


@claim("root-k")
def root_k(run):
    """Regret ≤ 1000·H²√(SAk), which is below Hk from k > 10⁶·H²SA."""
    return at_most(lost(run), 1000 * run.H**2 * np.sqrt(run.S * run.A * run.k), size="sum")


class Uniform:
    def __init__(self, S, A, H, settings):
        self.policy = np.full((H, S, A), 1 / A)
        self.q, self.v = np.zeros((H, S, A)), np.zeros((H, S))

    def update(self, states, actions, costs):
        pass


LOOSE = Paper(
    id="loose",
    title="A loose bound",
    agents={"uniform": Uniform},
    claims=[root_k],
    statements=[Statement("theorem-1", "Regret.", "always", claims=root_k)],
    suites={"standard": [Case("larger", "random:states=3,actions=2,horizon=2", 20), Case("small", MDP, 20)]},
)


def test_the_audit_does_not_support_a_trivial_bound():
    audit = rposat.audit(paper=LOOSE, workers=1)
    assert (audit.statements["theorem-1"].verdict, audit.exit_code) == ("unexercised", 3)
    for text in (audit.statements["theorem-1"].because, audit.conclusion):
        assert "at S = 2, A = 2, H = 2" in text
        assert "from about K = 1.6e7" in text


def test_falsify_is_inconclusive_on_a_trivial_bound():
    found = rposat.falsify("theorem-1", paper=LOOSE, examples=5)
    assert found.exit_code == 3
    assert "from about K = 1.6e7" in found.verdict


def test_the_next_command_is_a_longer_run_and_no_snapshot():
    result = rposat.run(MDP, K, claims=[root_k])
    assert "--episodes 3e7" in result.next_command
    assert "from about K = 1.6e7" in result.next_step
