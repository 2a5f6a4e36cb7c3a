"""A lemma of one's own: its units, its premises, and the search for a counterexample."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import rposat
from rposat import InputError, at_most, claim, equal
from tests.plugin.toy import PAPER, SMALL, Averager

MINE = """
import numpy as np
import rposat
from toy import Averager

class Mine(Averager):
    exposes = {"counts": "H,S,A"}

@rposat.claim("few", needs="counts")
def few(run):
    return rposat.at_most(run.counts, 6.5)

@rposat.claim("optimistic")
def optimistic(run):
    return rposat.at_most(run.q, run.mean_costs, exercised=run.q > 0)

@rposat.claim("counted", needs="counts")
def counted(run):
    return rposat.equal(run.counts, run.n)

@rposat.claim("misspelt", needs="count")
def misspelt(run):
    return rposat.equal(run.count, run.n)
"""
# One state and two steps. Arm 0 always costs ¼ and arm 1 always ¾, and play is uniform.
ARMS = "bandit:costs=0.25/0.75,horizon=2,noise=none"


@pytest.fixture
def mine(toy, monkeypatch):
    Path("mine.py").write_text(MINE)
    monkeypatch.syspath_prepend(Path.cwd())
    return toy


def checked(*claims, mdp=ARMS, episodes=20, paper=PAPER, **options):
    return rposat.run(mdp, episodes, paper=paper, claims=claims, **options)


def test_a_claim_in_rewards_reads_the_true_values_in_rewards():
    @claim("values", units="rewards")
    def values(run):
        every = np.ones(run.B)
        yield equal(run.v_star[:, 0] * every, [[1.5], [0.75]])
        yield equal(run.v_pi[:, 0], [[1.0], [0.5]])
        yield equal(run.q_star[0, 0] * every, [[1.5], [1.0]])
        yield equal(run.q_pi[0, 0], [[1.25], [0.75]])
        yield equal(run.rewards, np.where(run.actions, 0.25, 0.75))
        yield equal(run.residual, run.q - run.mean_rewards - run.expect_next(run.v))
        yield equal(run.regret[0], 0.5 * run.k)

    assert checked(values)["values"].outcome == "held"


@pytest.mark.parametrize("name", ["costs", "truth", "q_positive", "visited_v"])
def test_a_claim_in_rewards_cannot_read_costs(name):
    with pytest.raises(InputError, match=f"run.{name} is in costs"):
        checked(claim("mixed", units="rewards")(lambda run: getattr(run, name)))


def test_a_papers_units_are_those_of_its_agents_its_claims_and_their_messages():
    @claim("earns")
    def earns(run):
        yield equal(run.paid.sum(axis=(1, 2)), run.running_sum("rewards", run.rewards))
        yield rposat.at_least(run.q, run.q_star, part="Q")

    for agent in (Averager, None):
        result = checked(earns, paper=replace(PAPER, units="rewards"), agent=agent)
        assert "Q is 0, and must be at least 1.5." in result["earns"].describe()


def test_a_number_for_each_cell_follows_its_recursion():
    """With one cell, x ← x/2 + 1 from 4 gives 2 + 2·2⁻ᵏ. Lagged, episode k is not in it yet."""

    @claim("halving")
    def halving(run):
        visits = run.k - run.settings.lagged
        yield equal(run.over_visits("x", add=1, keep=0.5, initial=4)[0, 0, 0], 2 + 2 * 0.5**visits)
        yield equal(run.n[0, 0, 0], visits)

    for lagged in (False, True):
        assert checked(halving, mdp="bandit:costs=0.5", lagged=lagged)["halving"].outcome == "held"


def until(id, episode, **options):
    return claim(id, **options)(lambda run: at_most(run.k, episode + 0.5))


def test_a_claim_is_not_judged_once_anything_beneath_it_has_failed():
    top = until("top", 9, given=until("middle", 99, given=until("bottom", 5)))
    found = checked(top)["top"]
    assert (found.outcome, found.exercised) == ("held", 5)
    assert "from episode 6 on, where its premise bottom failed" in found.reason


def test_a_premise_may_be_named_by_its_id():
    assert checked(until("top", 9, given="bottom"), until("bottom", 5))["top"].outcome == "held"
    with pytest.raises(InputError, match=r"premises of top: Unknown claim 'nearr'. Did you mean near"):
        checked(until("top", 9, given="nearr"))


def test_falsify_shrinks_to_the_least_run_and_its_witness_replays(mine, cli):
    search = mine("falsify mine.py:few --agent mine.py:Mine --examples 50")
    witness = json.loads(Path("few.witness.json").read_text("utf-8"))
    assert search.code == 1
    assert [witness["mdp"][size] for size in ("states", "actions", "horizon")] == [1, 1, 1]
    assert (witness["settings"]["episodes"], witness["settings"]["bonus_scale"]) == (7, 1)
    assert cli(search.out.split("Check it again with: ")[1].split("\n")[0]).code == 0
    assert "--agent" in mine("replay few.witness.json --extra-claim mine.py:few").err
    assert "--extra-claim" in mine("replay few.witness.json --agent mine.py:Mine").err


def test_falsify_tries_the_bonus_scales_at_which_a_claim_is_owed(mine):
    found = mine("falsify mine.py:optimistic --agent mine.py:Mine --examples 100 --json").json
    assert found["witness"]["settings"]["bonus_scale"] < 1
    assert not found["replay"]["as_stated"]
    owed_at_one = rposat.falsify("below", paper=PAPER, agent="compiled", examples=40)
    assert (owed_at_one.witness, owed_at_one.exit_code) == (None, 0)


def test_falsify_finds_nothing_against_a_true_lemma(mine):
    found = mine("falsify mine.py:counted --agent mine.py:Mine --examples 15 --json").json
    assert (found["exit_code"], found["exercised"]) == (0, 15)


def test_falsify_stops_at_a_wrong_name(mine):
    ended = mine("falsify mine.py:misspelt --agent mine.py:Mine")
    assert (ended.code, "Did you mean counts" in ended.err) == (2, True)


def test_a_violation_that_does_not_replay_is_no_pass():
    class Once(Averager):
        built = 0

        def update(self, *episode):
            Once.built += 1
            self.q[:] = Once.built == 1

    search = rposat.falsify(
        claim("zero")(lambda run: at_most(run.q, 0.5, exercised=True)), paper=PAPER, agent=Once, examples=5
    )
    assert (search.witness, search.exit_code) == (None, 3)


def test_a_witness_names_no_code_that_replay_would_load(mine):
    mine("falsify mine.py:few --agent mine.py:Mine --examples 50")
    stored = json.loads(Path("few.witness.json").read_text("utf-8"))
    Path("few.witness.json").write_text(json.dumps(stored | {"own_agent": None, "agent": "mine.py:Mine"}))
    assert "Name it with --agent" in mine("replay few.witness.json --extra-claim mine.py:few").err


def test_a_shape_that_compiled_code_would_misread_is_refused():
    with pytest.raises(InputError, match=r"visited takes .* \[2, 8\]"):
        checked(claim("flat")(lambda run: run.visited(run.costs)), mdp=SMALL, episodes=8)


def test_a_shared_sum_serves_claims_in_either_units_and_on_clipped_values():
    total = rposat.shared(lambda run: run.over_visits("total", 1.0))
    counts = claim("in-costs")(lambda run: equal(total(run), run.n))
    views = replace(counts, id="in-rewards", units="rewards"), replace(counts, id="clipped", clipped=True)
    assert {found.outcome for found in checked(counts, *views).values()} == {"held"}


def test_visited_keeps_the_mask_of_a_masked_array():
    def unmasked(run):
        return rposat.at_most(np.ma.filled(run.visited(np.ma.masked_greater(run.q_pi, 0.5)), 0), 0.5)

    one = rposat.claim("unmasked")(unmasked)
    assert rposat.run("bandit:costs=0.25/0.75", 20, agent="uniform", claims=[one]).exit_code == 0
