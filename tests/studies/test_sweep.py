import csv
import json
import os
import signal
from pathlib import Path

import pytest

import rposat
from rposat.cli import main
from rposat.files import MAX_TEXT_BYTES, reserved
from rposat.studies.suites import sweep as sweep_module
from tests.processes import has_ended, press_ctrl_c, python, wait_until

pytestmark = pytest.mark.slow
MDP = "random:states=2,actions=2,horizon=2"
# A named episode spares each job the run from episode 1 that goes with a snapshot from a file.
START = "snapshot = 2e8"
GRID = f"""
mdp = "model.json"
agents = ["rpo-sat", "mine.py:Mine"]
{START}
episodes = 10
seeds = [0, 1]
"""
AGENT = "import os, pathlib, time, rposat, neighbour\nclass Mine(rposat.RPOSAT):\n    pass\n"
WAITS = """
    def restore(self, snapshot):
        print("chatter")
        pathlib.Path(f"{os.getpid()}.pid").touch()
        while pathlib.Path("wait").exists():
            time.sleep(0.05)
        super().restore(snapshot)
"""


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rposat.export_mdp(rposat.load_mdp(MDP), "model.json")
    for name, text in {"grid.toml": GRID, "mine.py": AGENT, "neighbour.py": ""}.items():
        Path(name).write_text(text)


def sweep(**options):
    return rposat.sweep("grid.toml", **{"workers": 2} | options)


def append(name, text):
    Path(name).write_text(Path(name).read_text() + text)


def stored():
    return sorted(Path("grid-results/jobs").glob("*.json"))


def waiting_workers(count):
    wait_until(lambda: len(list(Path().glob("*.pid"))) >= count)
    return [int(path.stem) for path in Path().glob("*.pid")]


def test_results_are_those_of_run_for_any_number_of_workers_and_on_resuming():
    two, one, resumed = sweep(), sweep(workers=1, out="other"), sweep()
    assert (two.reused, one.reused, resumed.reused, two.exit_code) == (0, 0, 4, 0)
    assert two.to_json() == one.to_json() == resumed.to_json()
    job = two.jobs[1]
    alone = rposat.run("model.json", 10, snapshot={"episode": 2 * 10**8}, rng=job.rng)
    assert alone.claims == job.result.claims
    assert job.result.claims != two.jobs[0].result.claims


@pytest.mark.parametrize(
    ("change", "reused"),
    [
        (lambda: append("mine.py", "# edited"), 2),
        (lambda: append("neighbour.py", "# edited"), 2),
        (lambda: rposat.export_mdp(rposat.load_mdp(MDP + ",seed=1"), "model.json"), 0),
        (lambda: Path("grid.toml").write_text(GRID.replace("2e8", "3e8")), 0),
        (lambda: append("grid.toml", 'claims = "sandwich"'), 0),
        (lambda: append("grid.toml", "delta = [0.2, 0.1]"), 4),
        (lambda: stored()[0].write_text(stored()[0].read_text()[:100]), 3),
        (lambda: stored()[0].write_text(stored()[0].read_text().replace("held", "vacuous")), 3),
        (lambda: stored()[0].write_text(stored()[0].read_text().replace('"format": 1', '"format": 2', 1)), 3),
    ],
    ids=["agent", "import", "mdp", "snapshot", "claims", "wider", "cut short", "altered", "format"],
)
def test_only_what_a_change_touches_runs_again(change, reused):
    sweep()
    change()
    again = sweep()
    assert again.reused == reused
    assert all(job.result for job in again.jobs)


def test_a_job_starts_from_the_contents_of_a_snapshot_file():
    Path("grid.toml").write_text('mdp = "model.json"\nsnapshot = "start.npz"\nepisodes = 10')
    for seed in (0, 1):
        rposat.snapshot(MDP, rng=seed).save("start.npz")
        first, again = sweep(), sweep()
        assert (first.reused, again.reused) == (0, 1)
    alone = rposat.run("model.json", 10, snapshot="start.npz", rng=first.jobs[0].rng)
    assert alone.claims == first.jobs[0].result.claims


@pytest.mark.parametrize(
    "change", [(sweep_module, "edition", lambda: "next"), (sweep_module.np, "__version__", "9")]
)
def test_another_edition_of_the_harness_or_of_numpy_reuses_nothing(monkeypatch, change):
    sweep()
    monkeypatch.setattr(*change)
    assert sweep().reused == 0


def test_a_sweep_from_python_holds_its_folder_as_a_command_does(cli):
    busy = "Another rposat command is writing to out."
    with reserved(Path("out")), pytest.raises(rposat.InputError, match=busy):
        sweep(out="out")
    assert not Path("out").exists()

    rivals = []
    sweep(out="out", progress=lambda *_: rivals.append(cli("sweep grid.toml --out out")))
    assert [(rival.code, busy in rival.err) for rival in rivals] == [(2, True)] * 4
    assert sweep(out="out").reused == 4


def test_an_edit_during_a_sweep_does_not_reach_its_jobs():
    found = sweep(workers=1, progress=lambda *_: Path("neighbour.py").write_text("1 / 0"))
    assert found.exit_code == 0


@pytest.mark.parametrize(
    ("fault", "message"),
    [("1 / 0", "ZeroDivisionError"), ("os._exit(9)", "died twice")],
    ids=["raises", "crashes"],
)
def test_a_failed_job_is_reported_and_the_others_go_on(fault, message):
    Path("grid.toml").write_text(
        GRID.replace('"rpo-sat", "mine.py:Mine"', '"mine.py:Mine", "rpo-sat"').replace("0, 1", "0")
    )
    append("mine.py", f"    def step_size(self):\n        {fault}\n")
    found = sweep(workers=1)
    assert ([job.status for job in found.jobs], found.exit_code, len(stored())) == (
        ["failed", "passed"],
        2,
        1,
    )
    assert message in found.jobs[0].error
    assert [row["status"] for row in found.rows() if row["claim"] is None] == ["failed"]


def test_ctrl_c_loses_no_finished_job_and_a_killed_worker_loses_none_at_all():
    append("mine.py", WAITS)
    Path("wait").touch()
    command = ("-m", "rposat", "sweep", "grid.toml", "--workers", "2", "--json")
    with python(*command, folder=".") as caller:
        workers = waiting_workers(2)
        out, err = press_ctrl_c(caller)
        assert (caller.returncode, err.split()) == (130, ["chatter"] * 2)
        assert all(map(has_ended, workers))
    assert [job["status"] for job in json.loads(out)["jobs"]] == ["passed"] * 2 + ["waiting"] * 2
    finished = {path: path.stat().st_mtime_ns for path in stored()}
    assert len(finished) == 2

    with python(*command, folder=".") as caller:
        os.kill((set(waiting_workers(4)) - set(workers)).pop(), signal.SIGKILL)
        Path("wait").unlink()
        out, _ = caller.communicate()
        assert caller.returncode == 0
    assert json.loads(out) == sweep(out="uninterrupted").to_json()
    assert finished == {path: path.stat().st_mtime_ns for path in finished}


def test_the_command_writes_a_tidy_table_and_spares_another(capsys):
    append("mine.py", "    def step_size(self):\n        return 3 * super().step_size()\n")
    with pytest.raises(SystemExit, match="1"):
        main(["sweep", "grid.toml", "--workers", "2"])
    assert "&& rposat run model.json" in capsys.readouterr().out
    jobs = json.loads(Path("grid-results/results.json").read_text())["jobs"]
    with Path("grid-results/results.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert (
        len(rows) == len({(row["job"], row["claim"]) for row in rows}) == 4 * len(jobs[0]["result"]["claims"])
    )
    steps = [(row["agent"], row["seed"], row["outcome"]) for row in rows if row["claim"] == "policy-step"]
    outcomes = (("rpo-sat", "held"), ("mine.py:Mine", "violated"))
    assert steps == [(agent, seed, outcome) for agent, outcome in outcomes for seed in "01"]
    assert float(rows[-1]["regret"]) == jobs[-1]["result"]["regret"]

    Path("grid-results/results.csv").write_text("my,own\n")
    with pytest.raises(SystemExit, match="2"):
        main(["sweep", "grid.toml"])
    assert Path("grid-results/results.csv").read_text() == "my,own\n"


def test_a_sweep_resumes_even_if_its_results_are_too_large_to_read(cli):
    results = Path("grid-results/results.json")
    assert cli("sweep grid.toml").code == 0
    os.truncate(results, MAX_TEXT_BYTES + 1)  # the size of about 18,000 jobs
    assert cli("sweep grid.toml").code == 0
    assert json.loads(results.read_text()) == sweep().to_json()


def test_a_file_that_only_opens_like_results_is_left_alone(cli):
    results = Path("grid-results/results.json")
    assert cli("sweep grid.toml").code == 0
    results.write_text(both := results.read_text() * 2)
    assert cli("sweep grid.toml").code == 2
    assert results.read_text() == both


def test_one_job_of_each_agent_plays_the_probes():
    grid = 'mdps = ["bandit", "model.json"]\nagents = ["uniform", "ucbvi"]\nspec = "learner"\nepisodes = 10\n'
    Path("grid.toml").write_text(grid + "seeds = [0, 1]")
    found = sweep(workers=1)
    probed = [
        (job.declared["agent"], job.result["learns"].outcome) for job in found.jobs if "learns" in job.result
    ]
    assert (sorted(probed), found.exit_code) == ([("ucbvi", "held"), ("uniform", "violated")], 1)
    Path("grid.toml").write_text(grid + "seeds = [2, 1, 0]")
    assert sweep(workers=1).reused == 8
