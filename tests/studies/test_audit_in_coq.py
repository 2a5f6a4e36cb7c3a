"""`rposat audit --coq`: an audit says "checked by Coq" only if Coq ran and agreed."""

import shutil
from pathlib import Path

import pytest

from rposat.algebra import safeguards
from rposat.algebra.kernel import steps

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
PAPER = """
import numpy as np
from sympy import Symbol
import rposat
from rposat.algebra import Chain, at_most, link, named

p = Symbol("p", nonnegative=True)
SMALL, GOAL = named("a probability", at_most(p, 1)), at_most({times} * p**2, p)

@link({{}}, SMALL)
def square(d, small):
    return d.show(GOAL, p * small)

class Still:
    def __init__(self, S, A, H, settings):
        self.policy, self.q, self.v = np.full((H, S, A), 1 / A), np.zeros((H, S, A)), np.zeros((H, S))

    def update(self, states, actions, costs):
        pass

@rposat.claim("well-meant")
def well_meant(run):
    return rposat.at_most(run.v_star, run.v_pi)

CHAIN = Chain(ranges={{}}, setting=[SMALL], goal=GOAL, theorem=square)
PAPER = rposat.Paper(
    id="squares", title="Squares", agents={{"own": Still}}, claims=[well_meant],
    statements=[rposat.Statement("theorem-1", "A square is smaller.", claims=well_meant, chain=CHAIN)],
    suites={{"standard": [rposat.Case("tiny", "random:states=2,actions=2,horizon=2", 10)]}},
)
"""


def audited(cli, options="--coq exported", times=1):
    Path(f"squares_{times}.py").write_text(PAPER.format(times=times))
    return cli(f"audit --paper squares_{times}.py:PAPER --workers 1 --json {options}")


def chain_of(done):
    return done.json["statements"]["theorem-1"]["repaired"]


def test_without_the_option_only_the_kernel_has_checked(cli):
    done = audited(cli, "")
    assert chain_of(done)["checked_by"] == ["kernel"] and "Coq" not in done.json["conclusion"]


def test_without_coq_the_proofs_are_written_and_not_said_to_be_checked(cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    done = audited(cli)
    assert (done.code, chain_of(done)["checked_by"]) == (0, ["kernel"])
    assert "not checked" in done.json["conclusion"] and "Checked by Coq" not in done.json["conclusion"]
    assert Path("exported/Link_square.v").is_file()


def test_a_folder_with_someone_elses_makefile_is_refused(cli):
    Path("exported").mkdir()
    Path("exported/Makefile").write_text("mine:")
    done = audited(cli)
    assert done.code == 2 and "Makefile is not from an export" in done.err
    assert [(one.name, one.read_text()) for one in Path("exported").iterdir()] == [("Makefile", "mine:")]


@pytest.mark.slow
def test_coq_checks_the_manuals_chain_and_an_earlier_check_counts_for_nothing(coq, cli, monkeypatch):
    for name in ("ucb.py", "ucb_paper.py"):
        shutil.copy(EXAMPLES / name, name)
    line = "audit --paper ucb_paper.py:PAPER --workers 1 --json --coq exported"
    done = cli(line)
    assert (done.code, chain_of(done)["checked_by"]) == (0, ["kernel", "coq"])
    assert "Checked by Coq: 1 chain." in done.json["conclusion"]

    Path("broken").mkdir()
    Path("broken/coqc").symlink_to(shutil.which("false"))
    monkeypatch.setenv("PATH", str(Path("broken").resolve()), prepend=":")
    again = cli(line)
    assert again.code == 2 and "Coq could not check" in again.err


@pytest.mark.slow
def test_what_coq_rejects_is_not_proved(coq, cli, monkeypatch):
    monkeypatch.setattr(steps, "sign_of_number", lambda _: 1)
    monkeypatch.setattr(safeguards, "confirms", lambda *_: True)
    assert chain_of(audited(cli, "", times=2))["verdict"] == "proved"  # 2p² ≤ p is false at p = 1
    done = audited(cli, times=2)
    assert (done.code, chain_of(done)["verdict"], chain_of(done)["checked_by"]) == (1, "undecided", [])
    assert done.json["statements"]["theorem-1"]["verdict"] != "proved"
    assert "Coq rejected square" in done.json["conclusion"]


@pytest.mark.slow
def test_every_rejected_proof_is_undecided_and_so_is_what_uses_it(coq, cli, monkeypatch):
    monkeypatch.setattr(steps, "sign_of_number", lambda _: 1)
    monkeypatch.setattr(safeguards, "confirms", lambda *_: True)
    Path("many.py").write_text(
        PAPER.format(times=1)
        + """
from dataclasses import replace
from rposat.algebra.proof import proof
from rposat.algebra.kernel import Derivation

def scaled(id, times):
    @proof(id, "", "")
    def argument():
        d = Derivation()
        return d.proved(d.show(at_most(times * p**2, p), p * SMALL.assumed(d)))
    return argument

helper = scaled("helper", 4)

@proof("user", "", "")
def user():
    d = Derivation()
    SMALL.assumed(d)
    return d.proved(*d.use(helper))

PAPER = replace(PAPER, proofs=[scaled("true", 1), scaled("two", 2), scaled("three", 3), user])
"""
    )
    proofs = cli("audit --paper many.py:PAPER --workers 1 --json --coq exported").json["proofs"]
    assert {id for id, one in proofs.items() if one["outcome"] == "undecided"} == {"two", "three", "user"}


def test_a_failed_audit_leaves_no_earlier_export_but_keeps_a_users_copy(cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    audited(cli)
    shutil.copy("exported/Link_square.v", "exported/Link_mine.v")
    assert audited(cli, times=2).code == 1
    assert [one.name for one in Path("exported").glob("[CL]*.v")] == ["Link_mine.v"]
