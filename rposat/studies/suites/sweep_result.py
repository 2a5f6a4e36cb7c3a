"""What a sweep found."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic.dataclasses import dataclass

from rposat.default import DEFAULT_PAPER
from rposat.running.documents import Document, NamedPaper, plain
from rposat.running.result import ALL_WELL, BAD_INPUT, INTERRUPTED, UNEXERCISED, VIOLATION, Result
from rposat.stored import Stored, stored
from rposat.trace import Settings

_OF_THE_RUN = ("spec", "states", "actions", "horizon", "from_episode", "episodes", "regret")
_OF_A_CLAIM = ("outcome", "tolerated", "exercised", "places", "usage")
# A table has a column for each of the paper's own flags between these.
BEFORE_FLAGS = ("job", "mdp", "start", "agent", "rewards", "snapshot", *Settings.flags())
AFTER_FLAGS = (
    *("seed", "rng", "status", "error", *_OF_THE_RUN),
    *("largest_sat_sum", "claim", *_OF_A_CLAIM, "first_violation"),
)
# Each status of a job and its wording, by its exit code. A whole sweep exits with the first that occurs.
_STATUSES = {
    VIOLATION: ("violated", "violated a claim"),
    BAD_INPUT: ("failed", "could not run"),
    UNEXERCISED: ("inconclusive", "left a required claim unexercised"),
    ALL_WELL: ("passed", "passed"),
    INTERRUPTED: ("waiting", "did not finish"),
}


@dataclass(frozen=True)
class Job(Stored):
    """One run of a sweep. `name` says what varies, and `rng` is the seed that the run was given."""

    name: str
    declared: Mapping[str, Any]
    rng: int
    result: Result | None = None
    error: str | None = None

    @stored
    def status(self) -> str:
        if self.result is not None:
            return _STATUSES[self.result.exit_code][0]
        return "waiting" if self.error is None else "failed"


@dataclass(frozen=True, kw_only=True, repr=False)
class Sweep(Document):
    """What `rposat.sweep` returns. `reused` counts the jobs that an earlier call had left in `folder`."""

    document = "sweep"
    unwritten = ("folder", "reused")

    grid: str
    jobs: tuple[Job, ...]
    paper: NamedPaper | None = None  # if every job has the same
    flags: tuple[str, ...] = ()  # those that the jobs' papers declare
    folder: str = ""
    reused: int | None = None

    @property
    def series(self) -> dict[str, list[Job]]:
        """The jobs that differ only in their seeds, by their name without the seed."""
        found = defaultdict(list)
        for job in self.jobs:
            found[job.name.replace(f" seed={job.declared.get('seed')}", "")].append(job)
        return found

    @property
    def counts(self) -> Counter[str]:
        return Counter(job.status for job in self.jobs)

    @stored
    def partial(self) -> bool:
        return self.counts["waiting"] > 0

    @stored
    def exit_code(self) -> int:
        found = (code for code, (status, _) in _STATUSES.items() if self.counts[status])
        return INTERRUPTED if self.partial else next(found, ALL_WELL)

    @stored
    def verdict(self) -> str:
        counts, total = self.counts, len(self.jobs)
        found = ", ".join(f"{counts[one]:,} {words}" for one, words in _STATUSES.values() if counts[one])
        opening = {ALL_WELL: "Passed", UNEXERCISED: "Inconclusive", INTERRUPTED: "Interrupted, so partial"}
        jobs = "1 job" if total == 1 else f"{total:,} jobs"
        return f"{opening.get(self.exit_code, 'Failed')}: of {jobs}, {found}."

    @property
    def columns(self) -> tuple[str, ...]:
        return (*BEFORE_FLAGS, *self.flags, *AFTER_FLAGS)

    def rows(self) -> list[dict[str, Any]]:
        """Return a row for each job and claim, ready for a data frame. A job with no result has one row."""
        empty = dict.fromkeys(self.columns)
        return [empty | row for row in self.sparse_rows()]

    def sparse_rows(self) -> Iterator[dict[str, Any]]:
        """Yield the rows one at a time. A row may lack a column that it has no value for."""
        return (row for number, job in enumerate(self.jobs, 1) for row in _rows(number, job, self))

    def to_write(self) -> dict[str, Any]:
        # The runs were read from the jobs' files, so the report needs no second copy of them.
        return plain(self._members() | {"jobs": ()}) | {"jobs": self.jobs}


def _rows(number: int, job: Job, sweep: Sweep) -> Iterator[dict[str, Any]]:
    declared, result = job.declared, plain(job.result)
    row = {"agent": declared.get("paper", DEFAULT_PAPER), "rewards": False}
    row |= {key: declared[key] for key in sweep.columns if key in declared}
    snapshot = json.dumps(declared["snapshot"]) if "snapshot" in declared else declared.get("snapshot_file")
    row |= {"job": number, "snapshot": snapshot, "rng": job.rng, "status": job.status, "error": job.error}
    if result is None:
        yield row
        return
    row |= {key: result[key] for key in _OF_THE_RUN}
    row |= {key: result["settings"].get(key) for key in (*Settings.flags(), *sweep.flags)}
    row["largest_sat_sum"] = None if None in result["sat_sums"] else max(result["sat_sums"], default=None)
    for id, claim in result["claims"].items():
        first = claim["first_violation"] and claim["first_violation"]["episode"]
        yield row | {"claim": id, "first_violation": first} | {key: claim[key] for key in _OF_A_CLAIM}
