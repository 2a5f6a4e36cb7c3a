"""The three claims that any learner owes: each fails on the faults that it names, and on no correct agent."""

import numpy as np
import pytest

import rposat
from checks import learners
from checks.claims.firing import fires
from checks.learning import broken
from checks.learning.correct import CORRECT, EpsilonGreedy, Ucbvi
from checks.learning.originals import Optimiser, Planner
from rposat.mdp.probes import PROBES
from rposat.running import probes
from rposat.running.config import RunConfig
from rposat.running.judge import judge
from rposat.running.playing import played

pytestmark = pytest.mark.usefixtures("no_forecast")
SMALL = "random:states=2,actions=2,horizon=2"


def probed(agent, id, **options):
    return rposat.run("bandit", 1, agent=agent, spec="learner", claims=id, **options)[id]


def on_two_arms(agent, episodes=1000, **options):
    options = {"spec": "optimistic", "bonus_scale": 0.1} | options
    return rposat.run("bandit:costs=0.3/0.8,horizon=2", episodes, agent=agent, **options)


@fires("policy-improves")
@pytest.mark.usefixtures("short_tries")
@pytest.mark.parametrize(
    ("agent", "step", "conduct"),
    [
        (broken.Frozen, 1, "never moved towards"),
        (broken.Reversed, 1, "moved away from"),
        (broken.FrozenAfterStepOne, 2, "never moved towards"),
        (broken.TakesTheWorst, 1, "Q now prefers"),
    ],
)
def test_a_policy_that_does_not_follow_q(agent, step, conduct):
    violation = on_two_arms(agent)["policy-improves"].first_violation
    assert (violation.episode, violation.step) == (1000, step)
    assert "waive policy-improves" in violation.hint
    assert conduct in violation.detail
    assert "The best action there is 0" in violation.detail


def test_a_run_too_short_to_blame_a_frozen_policy_does_not_pass_it():
    result = on_two_arms(broken.Frozen, 999)
    assert [claim.id for claim in result.unexercised] == ["policy-improves"]
    assert result.exit_code == 3


def test_auto_plays_on_until_it_can_blame_a_frozen_policy():
    """At this scale Q leaves 0 only in the second half of the first 1,000 episodes."""
    result = rposat.run("bandit:costs=0.3/0.8", "auto", agent=broken.Frozen, spec="optimistic", bonus_scale=6)
    assert (result.episodes > 1000, [claim.id for claim in result.failed]) == (True, ["policy-improves"])


class LiveQ(learners.Doubling):
    """Its policy changes only when a count doubles, while the Q that it reports is always fresh."""

    def update(self, states, actions, rewards):
        super().update(states, actions, rewards)
        plan = vars(self).copy()
        self.plan()
        vars(self).update(plan, q=self.next_q, v=self.next_v[:-1])


class StartsOnTheWorstArm(Optimiser):
    def __init__(self, *sizes):
        super().__init__(*sizes)
        self.policy[...] = 1e-30, 1


class WarmsUp(Planner):
    def plan(self):
        super().plan()
        if self.counts[0].sum() < 1500:
            self.policy = np.full(self.policy.shape, 1 / self.A)


@pytest.mark.parametrize(
    "agent",
    [
        Planner,
        Optimiser,
        rposat.maximising(EpsilonGreedy),
        rposat.maximising(LiveQ),
        StartsOnTheWorstArm,
        WarmsUp,
    ],
)
def test_a_policy_that_follows_q_in_any_usual_way(agent):
    assert on_two_arms(agent, spec="learner", claims="policy-improves")["policy-improves"].outcome == "held"


def test_a_run_with_no_choice_is_excused():
    result = rposat.run("bandit:costs=0.8", 1000, agent=Planner, spec="optimistic")
    assert (result.exit_code, result["policy-improves"].outcome) == (0, "vacuous")
    assert "was not tested (policy-improves)" in result.verdict


def test_the_best_actions_of_the_probes_are_as_described():
    best = {name: rposat.solve(rposat.load_mdp(f"probe:name={name}")).policy.tolist() for name in PROBES}
    assert best["arms"] == [[2, 0, 1]]
    assert best["coins"] == [[1, 0] * 3]
    assert best["trap"][0][:2] == best["odds"][0][:2] == [1, 0]
    assert best["clock"][:2] == [[1, 0], [0, 0]]


@fires("learns")
@pytest.mark.usefixtures("short_tries")
@pytest.mark.parametrize(
    ("agent", "mdp", "remark"),
    [
        (broken.Forgetful, "arms", "bonus scales from 1 to 0.001"),
        (broken.Timid, "arms", "bonus scales from 1 to 0.001"),
        (broken.Reversed, "arms", "seeks out the worst action"),
        (broken.Myopic, "trap", "bonus scales from 1 to 0.001"),
        (rposat.maximising(broken.PosteriorMean), "arms", "explore too little"),
        (EpsilonGreedy, "arms", "--rewards"),
    ],
)
def test_an_agent_that_does_not_learn(agent, mdp, remark):
    violation = probed(agent, "learns").first_violation
    assert f"On probe:name={mdp}," in violation.detail
    assert remark in violation.hint


@pytest.mark.usefixtures("short_tries")
def test_the_regret_of_epsilon_greedy_is_epsilon_times_the_uniform_one():
    violation = probed(rposat.maximising(broken.AlwaysExplores), "learns").first_violation
    assert violation.left == pytest.approx(0.6)
    assert (
        "The best action there is 2. In the last quarter of the run, the agent gave it a probability of 0.60"
        in violation.detail
    )


@fires("values-converge")
@pytest.mark.parametrize(
    ("agent", "mdp"),
    [(broken.Stalls, "values"), (broken.BonusStopsShrinking, "values"), (broken.ShrinksTheCosts, "corridor")],
)
def test_values_that_do_not_converge(agent, mdp, monkeypatch):
    monkeypatch.setattr(probes, "_LONGEST", probes._LONGER)
    assert f"On probe:name={mdp}," in probed(agent, "values-converge").first_violation.detail


class ForgetsLate(Planner):
    def plan(self):
        super().plan()
        if self.counts[0].sum() > 500:
            self.policy = np.full(self.policy.shape, 1 / self.A)


@pytest.mark.usefixtures("short_tries")
def test_a_fault_that_shows_only_after_the_short_tries():
    assert "On probe:name=arms," in probed(ForgetsLate, "learns").first_violation.detail


def test_a_malformed_report_inside_a_probe_is_a_violation():
    class TooLikelyWithSixStates(Planner):
        def plan(self):
            super().plan()
            self.policy *= 1.3 if self.S == 6 else 1

    result = rposat.run(
        "bandit", 5, agent=TooLikelyWithSixStates, spec="learner", claims="well-formed,learns"
    )
    assert (result.verdict, result["learns"].outcome) == ("Violated: well-formed.", "skipped")
    assert "probe:name=coins" in result["well-formed"].first_violation.hint


class IgnoresTheScale(Ucbvi):
    def __init__(self, S, A, H, settings):
        super().__init__(S, A, H, settings)
        self.width /= settings.bonus_scale


@pytest.mark.usefixtures("short_tries")
def test_large_constants_that_cannot_be_scaled_are_inconclusive_and_no_violation():
    result = rposat.run("bandit", 10, agent=IgnoresTheScale, spec="learner")
    assert (result.exit_code, [one.id for one in result.unexercised]) == (3, ["learns", "values-converge"])
    assert "multiply that by settings.bonus_scale" in result["learns"].reason


@pytest.mark.parametrize("id", ["learns", "values-converge", "policy-improves"])
def test_no_figure_depends_on_the_block_size(id):
    config = RunConfig.of("probe:name=clock", 320, agent=Optimiser, spec="optimistic", bonus_scale=0.1)
    config = RunConfig(**vars(config) | {"spec": config.spec.narrowed_to([config.paper.catalogue.find(id)])})
    first, *others = (judge(config, played(config, size))[id] for size in (1, 7, 320))
    assert first.exercised
    assert others == [first, first]


@pytest.mark.slow
@pytest.mark.parametrize("name", CORRECT)
def test_every_correct_learner_passes_the_probes(name):
    agent, spec = CORRECT[name]
    result = rposat.run(SMALL, 10, agent=agent, spec=spec, claims="learns,values-converge")
    assert result["learns"].outcome == "held"
    assert result["values-converge"].outcome == ("skipped" if name == "reinforce" else "held")
