"""Run every job of a grid, and keep each result as it comes, so that the same call resumes.

The grid is a TOML file with the keys of a case, of which any may be a list. Every combination is a job. A
finished job has a file that is named after what it carried, and lists what it read.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from rposat.errors import InputError
from rposat.files import StrPath, located, make_folder, read_json, read_toml, reserved, write_text
from rposat.running.edition import edition
from rposat.running.interrupts import outcome_after
from rposat.running.jobs import this_process
from rposat.running.judge import Progress
from rposat.running.repeats import Repeat, run_repeats
from rposat.running.result import Result
from rposat.studies.suites.carried_code import IMPORTING, LIBRARIES
from rposat.studies.suites.case_jobs import LoadedCase, Loader, digest
from rposat.studies.suites.cases import CaseTable, paper_key
from rposat.studies.suites.job_inputs import Inputs, fingerprint, watched
from rposat.studies.suites.sweep_result import Job, Sweep
from rposat.trace import Settings

FORMAT = 1  # of a job's file
MOST_JOBS = 100_000
_WHOLE_LISTS = ("seeds", "assumes", "claims", "extra_claims", "require", "waive")
_CHECKED_NOT_PLAYED = ("spec", "claims", "extra_claims", "require", "waive")
# The probes choose where and how they play, so these keys do not reach them.
_WHERE = ("mdp", "horizon", "start", "snapshot", "snapshot_file")
_NOT_OF_THE_PROBES = (*_WHERE, "episodes", "stop_after", "seed", "bonus_scale")


def read_grid(path: Path, paper: str | None = None) -> list[tuple[CaseTable, Job]]:
    """Return a case and a waiting job for each combination of the file's values.

    `paper` replaces the file's own.
    """
    table = read_toml(path)
    if len(table) == 1 and isinstance(inner := table.get("sweep", table.get("grid")), dict):
        table = inner
    with located(str(path)):
        # The keys are sorted, so that the order of the file's lines changes nothing.
        table = CaseTable.in_order(CaseTable.respelt(table | paper_key(paper, path)))
        axes = [list(_axis(key, value)) for key, value in table.items()]
        _refuse_too_many(prod(map(len, axes)))
    loader, points = Loader(path.parent), dict[str, tuple[CaseTable, dict[str, Any]]]()
    for combination in product(*axes):
        with located(str(path)):
            keys = CaseTable.respelt(_merged(combination))
        case, flags = loader.read(CaseTable, keys, str(path)), loader.flags(CaseTable, keys, str(path))
        with located(str(path)):
            if case.trace:
                raise InputError("A sweep plays agents, and takes no trace. The gate does.")
            _refuse_too_many(len(points) + len(case.seeds))
        # Its seeds are left behind, as each job would otherwise carry them all.
        one = case.model_copy(update={"seeds": (0,)})
        # A default is left out, so that writing it in the file gives the same job.
        defaults = {name: getattr(Settings, name) for name in Settings.flags()} | flags
        own = {key: value for key, value in one.declared().items() if value != defaults.get(key)}
        for declared in (own | {"seed": seed} for seed in case.seeds):
            points[json.dumps(declared, sort_keys=True)] = one, declared
    varying = _varying([declared for _, declared in points.values()])
    return [(case, _job(case, declared, varying)) for case, declared in points.values()]


def _varying(tables: Sequence[Mapping[str, Any]]) -> set[str]:
    """Return the keys that do not have the same value in every table."""
    first = tables[0]
    return {key for table in tables for key in (*first, *table) if table.get(key) != first.get(key)}


def _job(case: CaseTable, declared: dict[str, Any], varying: set[str]) -> Job:
    """Make a job, which is named by its MDP, its agent, its seed and the other keys that are `varying`.

    Its generator's seed is a hash of the keys that decide what is played, so neither reordering the grid nor
    editing a file changes it. The hash has 48 bits, which a spreadsheet does not round.
    """
    words = [str(case.mdp), case.agent_name]
    for key, value in declared.items():
        if key in varying - {"mdp", "agent"} or key == "seed":
            words.append(f"{key}={value if isinstance(value, str) else json.dumps(value)}")
    played = {key: value for key, value in declared.items() if key not in _CHECKED_NOT_PLAYED}
    return Job(" ".join(words), declared, int(digest(json.dumps(played, sort_keys=True))[:12], 16))


def _axis(key: str, value: Any) -> Iterator[dict[str, Any]]:
    """Yield the keys that each value of one axis sets. An MDP or an agent may be a table of several."""
    entries = value if isinstance(value, list) and key not in _WHOLE_LISTS else [value]
    if not entries:
        raise InputError(f"The list of {key} is empty, so there would be no jobs.")
    for entry in entries:
        if key in ("mdp", "agent") and isinstance(entry, dict):
            with located(f"In a table of {key}"):
                own = CaseTable.respelt(entry)
                if key not in own:
                    raise InputError(f'The key {key} is missing, as in {{ {key} = "…", episodes = 1e4 }}.')
            yield own
        else:
            yield {key: entry}


def _merged(combination: tuple[dict[str, Any], ...]) -> dict[str, Any]:
    """Merge one value of each key. An MDP's or an agent's own table overrides the rest of the grid."""
    overrides: dict[str, Any] = {}
    for key, value in (item for part in combination if len(part) > 1 for item in part.items()):
        if overrides.setdefault(key, value) != value:
            raise InputError(f"An MDP's table and an agent's both set {key}, and differ. Keep one of them.")
    return {key: value for part in combination for key, value in part.items()} | overrides


def _refuse_too_many(count: int) -> None:
    if count > MOST_JOBS:
        raise InputError(f"The grid has more than the limit of {MOST_JOBS:,} jobs. Split it into several.")


def sweep(
    grid: StrPath,
    *,
    paper: str | None = None,
    out: StrPath | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Sweep:
    """Run every combination of the values that a TOML file lists, and return a `Sweep` with one job for each.

    Each result is stored as soon as it is known, so a second call runs only the jobs that are missing,
    or whose code or data may have changed.

    grid       the TOML file. It has the keys of a case, and any of them may be a list of values to try
    paper      replaces the file's paper: an installed name, "module:PAPER" or "file.py:PAPER"
    out        the folder for the results. By default NAME-results, beside NAME.toml
    workers    how many processes to use. By default one for each core
    scheduler  the address of a Dask cluster to use in place of `workers`
    progress   as in `rposat.run`

    >>> import pathlib, rposat
    >>> _ = pathlib.Path("grid.toml").write_text('''
    ... mdp = "bandit"
    ... episodes = [10, 20]
    ... claims = ["well-formed"]
    ... ''')
    >>> [job.status for job in rposat.sweep("grid.toml", workers=1).jobs]
    ['passed', 'passed']
    >>> rposat.sweep("grid.toml", workers=1).reused
    2
    """
    loaded = Grid(Path(grid), paper)
    folder = default_folder(loaded.path) if out is None else Path(out)
    with reserved(folder):
        return loaded.play(folder, workers=workers, scheduler=scheduler, progress=progress)


def default_folder(grid: Path) -> Path:
    return grid.parent / f"{grid.stem}-results"


class Grid:
    """The jobs of a TOML file, each with its loaded case, by a key that digests all that the job carries.

    The flag beside a job is false if it leaves its agent's probes to another job.
    """

    def __init__(self, path: Path, paper: str | None) -> None:
        self.path, self.loader = path, Loader(path.parent)
        self.jobs: dict[str, tuple[LoadedCase, Job, bool]] = {}
        # A release of NumPy may change what a seed draws.
        harness = str(FORMAT), edition(), np.__version__, " ".join(map(version, LIBRARIES))
        load = cache(self.loader.load)
        grid = read_grid(path, paper)
        probing = _probing([job for _, job in grid])
        for case, job in grid:
            with located(str(path)):
                loaded = load(case)
            probes = job.name in probing or bool(case.claims) or not loaded.has_probes
            key = digest(*harness, json.dumps([job.declared, probes], sort_keys=True), loaded.contents)[:32]
            self.jobs[key] = loaded, job, probes

    def play(self, folder: Path, *, progress: Progress | None, **where: Any) -> Sweep:
        """Play the jobs that a `reserved` folder has no current result of. `where` has their workers."""
        make_folder(folder / "jobs")
        files, current = {key: folder / "jobs" / f"{key}.json" for key in self.jobs}, cache(fingerprint)
        stored = ((key, _reusable(file, current)) for key, file in files.items())
        runs = {key: Result.from_json(document) for key, document in stored if document}
        repeats = {
            key: Repeat(partial(_play_job, loaded, probes, this_process(), key), [job.rng])
            for key, (loaded, job, probes) in self.jobs.items()
            if key not in runs
        }
        reused = len(self.jobs) - len(repeats)

        def keep(finished: tuple[str, dict[str, Any], Inputs | None]) -> None:
            key, result, inputs = finished
            write_text(files[key], json.dumps(_sealed(key, result, inputs), allow_nan=False) + "\n")
            runs[key] = Result.from_json(result)

        def outcome(interrupted: bool) -> Sweep:
            errors = {key: failure.message for key, repeat in repeats.items() for failure in repeat.failures}
            jobs = (
                replace(job, result=runs.get(key), error=errors.get(key))
                for key, (_, job, _) in self.jobs.items()
            )
            flags = {name: None for one in self.loader.papers.values() for name in one.settings.own_flags()}
            return Sweep(
                grid=str(self.path),
                jobs=tuple(jobs),
                paper=self.loader.only_paper,
                flags=tuple(flags),
                folder=str(folder),
                reused=reused,
            )

        tell = progress and (lambda done, _: progress(reused + done, len(self.jobs)))
        work = partial(run_repeats, repeats.values(), progress=tell, **where)
        return outcome_after(partial(work, keep_going=True, isolated=True, keep=keep), outcome)


def _probing(jobs: Sequence[Job]) -> set[str]:
    """Name the one job of each agent that plays its probes. The order of the grid does not decide which."""
    by_agent = {
        json.dumps({key: one for key, one in job.declared.items() if key not in _NOT_OF_THE_PROBES}): job.name
        for job in sorted(jobs, key=lambda job: (job.declared["seed"], job.name), reverse=True)
    }
    return set(by_agent.values())


def _play_job(
    loaded: LoadedCase, probes: bool, caller: str, key: str, rng: int
) -> tuple[str, dict[str, Any], Inputs | None]:
    """Return the job's key, its result, and what it read besides the things that it carries."""
    with IMPORTING:
        job = partial(loaded.result, rng, probes=probes)
        if loaded.is_built_in:
            return key, job().to_json(), []
        # Watching changes a process for good, and a Dask cluster of threads runs in the caller's.
        result, inputs = (job(), None) if caller == this_process() else watched(job)
        return key, result.to_json(), inputs


def _sealed(key: str, result: Any, inputs: Any) -> dict[str, Any]:
    """Return what a job's file holds. Its checksum shows any later change."""
    checksum = digest(key, json.dumps([result, inputs], sort_keys=True))
    return {
        "format": FORMAT,
        "document": "sweep-job",
        "checksum": checksum,
        "result": result,
        "inputs": inputs,
    }


def _reusable(file: Path, current: Callable[..., str]) -> dict[str, Any] | None:
    """Return a job's stored result, unless its file is missing or damaged, or an input may have changed."""
    try:
        stored = read_json(file)
    except InputError:
        return None
    if not isinstance(stored, dict):
        return None
    result, inputs = stored.get("result"), stored.get("inputs")
    if inputs is None or stored != _sealed(file.stem, result, inputs):
        return None
    return result if all(current(*read) == was for *read, was in inputs) else None
