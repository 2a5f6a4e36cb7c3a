"""A sample of each kind of result that release 0.1 wrote. Every later release must open them whole."""

import gzip
import json
import shutil
from itertools import product
from pathlib import Path

import pytest

from rposat.report.results import read_result
from rposat.report.seals import ERRATUM_FILES, LINES_FILE, is_untouched
from tests.plugin import toy
from tests.report.pages import Parsed

FOLDER = Path(__file__).with_name("format-1")
# For each sample, some of what its page must show.
SHOWN = {
    "run-results.json": ["bandit:costs=0.3/0.8"],
    "sweep-results.json": ["bandit:costs=0.3/0.8"],
    "results/audit.json.gz": ["The chain to (12)", "Both sides of each bound", "witness replays"],
    "results/agent-audit.json": ["An audit of", "Doubles"],
    "results/gate.json": ["arms", "The suite changed episodes from 200 to 300."],
    "results/mutants.json": ["term-iii-signed", "float32-outputs"],
    "results/compare.json": ["uniform", "u cannot win"],
    "results/calibrate.json": ["any-event", "4 runs of rpo-sat"],
    "results/least-scale.json": ["ucbvi", "6 runs at each scale"],
    "results/replay.json": ["accurate-sandwich-printed", "50 digits"],
    "results/falsify.json": ["q-optimistic", "planner"],
}


def sample(name):
    content = (FOLDER / name).read_bytes()
    return json.loads(gzip.decompress(content) if name.endswith(".gz") else content)


def lost(old, new, place=""):
    """Yield each place of `old` that `new` lacks, or at which it has another value."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, member in old.items():
            yield from lost(member, new.get(key, "nothing"), f"{place}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from lost(*pair, f"{place}[{index}]")
    elif old != new:
        yield place


@pytest.mark.parametrize("name", SHOWN)
def test_a_result_is_read_back_whole_and_drawn(name, cli):
    document = sample(name)
    paper = f"{toy.__name__}:PAPER" if "agent-audit" in name else None
    result, _ = read_result(document, where=name, paper=paper)
    assert list(lost(document, result.to_json())) == []
    Path("results.json").write_text(json.dumps(document))
    assert cli(f"report results.json --paper {paper}" if paper else "report results.json").code == 0
    text = Parsed(Path("report.html").read_text("utf-8")).text[""]
    assert [part for part in SHOWN[name] if part not in text] == []


@pytest.mark.parametrize(
    ("id", "shown"), [("eq-12", "with the links and textbook facts"), ("eq-36", "Verdict: refuted")]
)
def test_explain_reads_an_audit(id, shown, cli):
    Path("results.json").write_text(json.dumps(sample("results/audit.json.gz")))
    done = cli(f"explain {id} results.json")
    assert (done.code, shown in done.out) == (0, True)


def test_a_run_that_only_its_notices_put_outside_the_premises():
    document = sample("run-results.json")
    notice = "c is below √2, so this run is outside the paper's premises."
    result, _ = read_result(document | {"notices": ["Another notice.", notice]}, where="results")
    assert result.outside_premises == (notice,)


def test_the_page_of_an_audit_shows_proofs_that_the_paper_no_longer_has(cli):
    document = sample("results/audit.json.gz")
    proof = next(iter(document["proofs"].values())) | {"id": "dropped", "statement": "A repair of old"}
    Path("results.json").write_text(
        json.dumps(document | {"proofs": document["proofs"] | {"dropped": proof}})
    )
    assert cli("report results.json").code == 0
    assert "A repair of old" in Parsed(Path("report.html").read_text("utf-8")).text[""]


@pytest.mark.parametrize(
    ("version", "name"), [*product(["format-1", "format-2"], ERRATUM_FILES), ("format-2", LINES_FILE)]
)
def test_an_erratum_is_known_as_ours_until_it_is_edited(version, name, tmp_path):
    path = Path(shutil.copy(FOLDER.with_name(version) / "erratum" / name, tmp_path))
    original = path.read_bytes()
    assert is_untouched(path)
    for edited in (b"Dear authors, " + original, original + b"Yours,"):
        path.write_bytes(edited)
        assert not is_untouched(path)
