"""The algorithm and the bound of Statement.v are ours: run on floats, it agrees with `rposat.RPOSAT`."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import rposat
from rposat.mdp import evaluate
from rposat.papers.rpo_sat.claims.evidence import Constants

pytestmark = pytest.mark.slow
HERE = Path(__file__).parent


class Repaired(rposat.RPOSAT):
    def term_iv(self, h):
        more = (self.S**1.75 - self.S**1.5) * self.A**0.25 * self.H**1.75 * self.K**0.25
        return super().term_iv(h) + 2 * more * self.L**0.5 / self.n[h]


@pytest.fixture(scope="module")
def program(coq, tmp_path_factory):
    folder = tmp_path_factory.mktemp("floats")
    for source in (HERE / "Statement.v", *(HERE / "floats").iterdir()):
        shutil.copy(source, folder)
    for line in (
        "coqc -Q . RpoSat Statement.v",
        "coqc -Q . RpoSat Floats.v",
        "rm statement.mli",  # it would hide that the reals are floats
        "ocamlopt -alert -deprecated statement.ml replay.ml -o replay",
    ):
        subprocess.run(line.split(), cwd=folder, check=True)
    return folder / "replay"


def compare(program, mdp, start, episodes, kind=rposat.RPOSAT, **options):
    """Play both on the same episodes, and return what RPOSAT's tables were after each."""
    H, S, A = mdp.costs.shape
    settings, rng = rposat.Settings(start.episode + episodes, **options), np.random.default_rng(0)
    agent, gain = kind(S, A, H, settings), S**0.25 if kind is Repaired else 1
    agent.restore(start)
    law = np.array([np.stack([mdp.expect_next(h, column) for column in np.eye(S)], -1) for h in range(H)])
    stride = 0.5 if settings.half_step else 1
    sent = [
        S,
        A,
        H,
        settings.episodes,
        settings.delta,
        gain,
        stride,
        law,
        mdp.costs,
        start.policy,
        start.episode,
    ]
    if start.episode:
        moves, *values = (
            np.insert(one, H, 0, axis=0) for one in (agent.transitions, start.value_sums, start.v_ref)
        )
        sent += [moves, start.cost_sums, *values]
    sent.append(episodes)

    bounds = Constants(S, A, H, settings, spec="rpo-sat-repaired" if kind is Repaired else "").bounds
    expected, seen = [bounds.regret(settings.episodes, bounds.sat(bounds.C0**2) / bounds.C0**2)], []
    for _ in range(episodes):
        states, actions, costs = [0], [], rng.uniform(0.7, 1, H)
        for h in range(H):
            actions.append(rng.choice(A, p=agent.policy[h, states[h]]))
            states.append(rng.choice(S, p=law[h, states[h], actions[h]]))
            sent += [states[h] + 1, actions[h] + 1, costs[h], states[h + 1] + 1]
        expected.append(evaluate(mdp, agent.policy)[0, 0])
        before = agent.v_ref.copy(), agent.policy.copy()
        agent.update(np.array(states), np.array(actions), costs)
        expected += [agent.q.copy(), agent.v_ref.copy(), agent.policy.copy()]
        classic, positive = np.array([agent.classic_bonus(h) for h in range(H)]), agent.q > 0
        happened = {
            "classic": positive & (agent.bonus == classic),
            "u": (positive & (agent.bonus < classic))[:-1],  # at the last step, most of u is 0
            "reference moves": agent.v_ref != before[0],
            "reference stays": ~agent.reference_due() & (before[0] > 0),
            "policy moves": agent.policy != before[1],
            "policy is clipped": (agent.policy == 0) & (before[1] > 0),
            "unvisited": agent.visits == 0,
        }
        seen += [name for name, where in happened.items() if where.any()]

    text = " ".join(str(number) for part in sent for number in np.ravel(part))
    printed = subprocess.run([program], input=text, capture_output=True, text=True, check=True, timeout=60)
    for line, table in zip(printed.stdout.splitlines(), expected, strict=True):
        assert np.array(line.split(), float) == pytest.approx(np.ravel(table), rel=1e-11, abs=1e-12)
    return set(seen)


@pytest.mark.parametrize("half_step", [False, True])
def test_from_the_first_episode_until_the_policy_and_the_reference_move(program, half_step):
    mdp, start = rposat.load_mdp("random:states=1,actions=3,horizon=2"), rposat.Snapshot.initial(1, 3, 2)
    seen = compare(program, mdp, start, 2500, delta=0.9, half_step=half_step)
    assert seen >= {"unvisited", "classic", "policy moves", "reference moves"}


@pytest.mark.parametrize("kind", [rposat.RPOSAT, Repaired])
def test_from_a_snapshot_at_which_each_bonus_wins_somewhere(program, kind):
    mdp = rposat.load_mdp("random:states=3,actions=2,horizon=4")
    nearly_sure = np.broadcast_to([1 - 1e-6, 1e-6], (4, 3, 2))
    start = rposat.snapshot(mdp, 3 * 10**7, references="stale", policy=nearly_sure)
    seen = compare(program, mdp, start, 5, kind)
    assert seen >= {"classic", "u", "reference moves", "policy is clipped"}


def test_a_reference_stays_while_its_state_has_too_few_visits(program):
    mdp = rposat.load_mdp("random:states=3,actions=2,horizon=3")
    start = rposat.snapshot(mdp, 12_000, references="stale")
    assert compare(program, mdp, start, 5) >= {"reference moves", "reference stays"}


@pytest.mark.parametrize("line", ["term_i", "term_ii", "term_iii", "term_iv", "step_size", "reference_value"])
def test_the_comparison_notices_a_small_change(program, line):
    def changed(agent, *step):
        return 1.001 * getattr(rposat.RPOSAT, line)(agent, *step)

    mdp = rposat.load_mdp("random:states=3,actions=2,horizon=4")
    start = rposat.snapshot(mdp, 3 * 10**7, references="stale")
    with pytest.raises(AssertionError, match="Obtained"):
        compare(program, mdp, start, 2, type("Changed", (rposat.RPOSAT,), {line: changed}))
