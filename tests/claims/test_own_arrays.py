"""An agent exposes arrays of its own, and a claim reads them, live or from a trace."""

import numpy as np
import pytest

import rposat
from rposat import InputError

MDP = "chain:states=2,actions=1,horizon=3"


def exposing(exposes=None, shape=(3, 2)):
    class Rising(rposat.RPOSAT):
        """v_up is k at step 2 and state 1, and is changed in place."""

        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.v_up, self.exposes = np.zeros(shape), exposes or {"v_up": "H,S", "last": ""}

        def update(self, *episode):
            super().update(*episode)
            self.v_up[1, 1] = self.last = self.k

    return Rising


def capped(needs="v_up"):
    return rposat.claim("capped", needs=needs)(lambda run: rposat.at_most(run.v_up, 20.5))


def place(result):
    found = result["capped"].first_violation
    return found.episode, found.step, found.state, found.left


@pytest.mark.parametrize("spec", ["rpo-sat", "optimistic"])
def test_a_claim_reads_it_live_and_from_the_recording(spec, tmp_path):
    live = rposat.run(MDP, 30, agent=exposing(), spec=spec, extra_claims=[capped()], record=tmp_path)
    checked = rposat.check(tmp_path, extra_claims=[capped()])
    assert place(live) == place(checked) == (21, 2, 1, 21)
    assert checked.notices[0] == "Arrays that were ignored: 'last'."


def test_one_number_for_each_episode():
    counted = rposat.claim("counted", needs=("last",))(lambda run: rposat.equal(run.last, run.k))
    assert rposat.run(MDP, 30, agent=exposing(), claims=counted)["counted"].exercised == 30


def test_a_vacuous_claim_gets_no_forecast_from_an_agent_that_lacks_its_array():
    never = rposat.claim("never", needs="v_up")(lambda run: rposat.at_most(run.v_up, 99, exercised=False))
    assert rposat.run(MDP, 5, agent=exposing(), claims=never).exit_code == 3


def test_the_recorder_takes_it_and_holds_it_to_its_first_shape(tmp_path):
    zeros = np.zeros((3, 2))
    episode = {"states": [0, 1, 1, 1], "actions": [0] * 3, "costs": [1, 0, 0], "v": zeros}
    episode |= {"policy": zeros[..., None] + 1, "q": zeros[..., None]}
    with rposat.Recorder(tmp_path, MDP) as recorder:
        recorder.add(**episode, v_up=zeros)
        with pytest.raises(InputError, match=r"episode 2.*v_up has shape \[2, 3\], and must be \[3, 2\]"):
            recorder.add(**episode, v_up=zeros.T)
        recorder.add(**episode, v_up=zeros + 21)
    assert place(rposat.check(tmp_path, claims=capped())) == (2, 1, 0, 21)
    with pytest.raises(InputError, match="Unknown array 'v_low'"):
        rposat.check(tmp_path, claims=capped("v_low"))


@pytest.mark.parametrize(
    ("agent", "needs", "message"),
    [
        (exposing(), "vup", "capped needs an array that the agent does not expose.*Did you mean v_up"),
        ("rpo-sat", "v_up", "Unknown array 'v_up'"),
        (exposing(shape=(4, 2)), "v_up", r"episode 1: v_up has shape \[4, 2\], and must be \[3, 2\]"),
        (exposing({"v_up": "H,X"}), "v_up", "exposes.*axes of v_up are 'H,X'"),
        (exposing({"v_upp": "H,S"}), "v_upp", "no attribute 'v_upp'. It has 'v_up'"),
        (exposing(["v_up"]), "v_up", "must map names to axes"),
        (exposing({"q": "H,S,A"}), "q", "The name q is taken"),
        (exposing({"visits": "H,S,A"}), "visits", "run.visits is the checker's"),
    ],
)
def test_a_wrong_name_or_shape_is_told_why(agent, needs, message):
    with pytest.raises(InputError, match=message):
        rposat.run(MDP, 5, agent=agent, claims=capped(needs))
