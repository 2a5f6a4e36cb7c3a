"""The spec `learner`, waivers, and what the pytest suite makes of the probes."""

import json
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

import rposat
from checks.learning import broken
from checks.learning.correct import Reinforce, Ucbvi
from checks.learning.failures import Failure, all_failures
from checks.learning.originals import Planner

pytestmark = pytest.mark.usefixtures("no_forecast")
# Thompson sampling in costs, for H = 1. With FROZEN it never learns.
PROGRAM = """\
import random, sys
print("rposat 1", flush=True)
heard = {}
for line in sys.stdin:
    name, *numbers = line.split()
    heard[name] = [float(number) for number in numbers]
    if name == "start":
        S, A, H = map(int, heard["sizes"])
        random.seed(heard["seed"][0])
        returns = [[[[1, 1] for _ in range(A)] for _ in range(S)] for _ in range(H)]
    if name == "update" and not FROZEN:
        for h in range(H):
            mean = sum(heard["costs"][h:]) / (H - h)
            cell = returns[h][int(heard["states"][h])][int(heard["actions"][h])]
            cell[:] = cell[0] + mean, cell[1] + 1 - mean
    if name in ("start", "update"):
        draws = [[random.betavariate(*cell) for cell in row] for step in returns for row in step]
        print("policy", *(int(draw == min(row)) for row in draws for draw in row), "\\nend", flush=True)
"""


class Uniform:
    def __init__(self, S, A, H, settings):
        self.policy = np.full((H, S, A), 1 / A)

    def update(self, states, actions, costs):
        pass


def test_a_policy_is_enough_and_the_run_plays_the_probes(cli):
    done = cli("run random --agent checks.learning.correct:Reinforce --spec learner --episodes 50 --out out")
    claims = json.loads(Path("out/results.json").read_text())["claims"]
    assert (done.code, claims["learns"]["outcome"]) == (0, "held")
    assert claims["values-converge"]["outcome"] == claims["policy-improves"]["outcome"] == "skipped"


def test_other_specs_still_need_the_values():
    with pytest.raises(rposat.InputError, match="no attribute 'q'"):
        rposat.run("bandit", 5, agent=Reinforce, spec="optimistic")


def test_so_does_a_trace(tmp_path):
    with pytest.raises(rposat.InputError, match="A trace needs q"):
        rposat.run("bandit", 5, agent=Reinforce, spec="learner", record=tmp_path)


def test_values_may_have_any_size_and_v_is_the_average_of_q_unless_reported():
    class Wild(Uniform):
        q = np.array([[[-3.0, 9.0]]])

    is_three = rposat.claim("is-three", needs="v")(lambda run: rposat.equal(run.v, 3))
    options = {"spec": "learner", "claims": "well-formed", "extra_claims": [is_three]}
    rposat.run("bandit", 5, agent=Wild, **options).assert_holds()
    assert rposat.run("bandit", 5, agent=Uniform, **options)["is-three"].outcome == "skipped"


@pytest.mark.usefixtures("short_tries")
def test_the_command_in_a_violation_repeats_it(cli):
    first = cli("run random --agent checks.learning.broken:Frozen --spec learner --episodes 5 --json")
    violation = first.json["claims"]["learns"]["first_violation"]
    again = cli(violation["command"] + " --json")
    assert (first.code, again.code) == (1, 1)
    assert again.json["claims"]["learns"]["first_violation"] == violation


@pytest.mark.usefixtures("short_tries")
def test_episodes_auto_plays_the_probes_once():
    lengths = []

    class Counted(Planner):
        def __init__(self, S, A, H, settings):
            super().__init__(S, A, H, settings)
            lengths.append((S, settings.episodes))

    def runs(episodes):
        lengths.clear()
        options = {"spec": "learner", "claims": "policy-improves,learns", "require": "policy-improves,learns"}
        rposat.run("bandit:costs=0.04/0.05", episodes, agent=Counted, **options)
        return [K for S, K in lengths if S == 1], [K for S, K in lengths if S > 1]

    (_, once), (tried, probed) = runs(5), runs("auto")
    assert len(tried) > 1
    assert probed == once != []


def test_a_waiver_is_in_the_verdict_and_in_the_command():
    result = rposat.run("bandit", 5, agent="uniform", spec="learner", waive="learns,policy-improves")
    assert result.exit_code == 0
    assert result.verdict.endswith("This verdict waives learns, policy-improves.")
    assert "--waive learns,policy-improves" in result.command
    assert (result["learns"].outcome, result["learns"].reason) == ("skipped", "It is waived.")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--waive lerns", "Did you mean learns"),
        ("--waive optimism", "optimism cannot be waived"),
        ("--waive learns --require learns", "learns is both required and waived"),
    ],
)
def test_a_wrong_waiver_is_refused(cli, flags, cause):
    done = cli(f"run bandit --episodes 5 --spec optimistic {flags}")
    assert (done.code, cause in done.err) == (2, True)


def test_a_recording_cannot_be_probed(tmp_path):
    rposat.run("bandit", 5, agent=Planner, spec="optimistic", record=tmp_path)
    assert [claim.id for claim in rposat.check(tmp_path, spec="learner").unexercised] == ["learns"]
    assert rposat.check(tmp_path, spec="learner", waive="learns").exit_code == 0


def test_an_error_in_a_probe_names_the_probe():
    class OnlyTwoArms(Uniform):
        def __init__(self, S, A, H, settings):
            super().__init__(S, 2, H, settings)

    with pytest.raises(rposat.InputError, match=r"On probe:name=arms.*policy has shape \[1, 3, 2\]"):
        rposat.run("bandit", 5, agent=OnlyTwoArms, spec="learner")


@pytest.mark.slow
@pytest.mark.parametrize(("frozen", "code"), [(False, 0), (True, 1)])
def test_a_program_that_prints_only_its_policy(tmp_path, request, frozen, code):
    if frozen:
        request.getfixturevalue("short_tries")
    (file := tmp_path / "agent.py").write_text(PROGRAM.replace("FROZEN", str(frozen)))
    agent = "exec:" + shlex.join([sys.executable, "-S", str(file)])
    assert rposat.run("bandit", 5, agent=agent, spec="learner").exit_code == code


def checks_of(agent, **options):
    return {check.claim.id: check for check in rposat.parametrize_with_claims(agent, **options).args[1]}


@pytest.mark.slow
def test_large_constants_are_skipped_once_the_probes_have_tested_the_agent():
    checks = checks_of(Ucbvi, spec="value-iteration")
    with pytest.raises(pytest.skip.Exception, match="The probes have tested the agent"):
        checks["optimism"]()
    assert checks["learns"]().outcome == checks["policy-improves"]().outcome == "held"


@pytest.mark.slow
def test_but_not_if_the_probes_are_waived():
    checks = checks_of(Ucbvi, spec="value-iteration", waive=["learns", "values-converge"])
    with pytest.raises(pytest.fail.Exception, match="optimism: vacuous"):
        checks["optimism"]()
    with pytest.raises(pytest.skip.Exception, match="It is waived"):
        checks["learns"]()


@pytest.mark.slow
def test_the_suite_fails_a_forgetful_step_on_the_probes_at_their_full_length():
    assert all_failures(broken.Forgetful, spec="optimistic") == [Failure("violation", "learns")]
