"""The CI gate: play a suite, and hold it to its baseline and to the claims that it requires."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from rposat.claims.outcomes import ClaimResult
from rposat.errors import InputError, unknown
from rposat.files import StrPath, located, locked, make_folder
from rposat.running.interrupts import outcome_after
from rposat.running.judge import Progress
from rposat.running.probes import STAND_IN, have_tested
from rposat.running.repeats import Repeat, run_repeats
from rposat.running.result import BAD_INPUT, VIOLATION, Result
from rposat.studies.suites.baseline import (
    HELD,
    VACUOUS,
    VIOLATED,
    Baseline,
    baseline_to_replace,
    read_baseline,
    write_baseline,
)
from rposat.studies.suites.case_jobs import LoadedCase, Loader
from rposat.studies.suites.departures import departures
from rposat.studies.suites.gate_result import Change, Gate, judged
from rposat.studies.suites.suite_file import GateCase, ProbeCase, StandardCase, as_drift, read_suite
from rposat.studies.suites.trials import Trial, next_runs, trials_of


def gate(
    suite: StrPath | None = None,
    *,
    paper: str | None = None,
    update: bool = False,
    baseline: StrPath | None = None,
    drift: float | str | None = None,
    cases: str | Iterable[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Gate:
    """Run the cases that a TOML file declares, and compare their results with a stored baseline, for CI.

    It returns a `Gate`, whose `changes` lists what differs and whose `exit_code` is 0 if the gate passes.

    suite      the TOML file. By default pyproject.toml
    paper      the paper for the cases that name none: an installed name, "module:PAPER" or "file.py:PAPER"
    update     write a new baseline, unless a claim is violated or a case cannot run
    baseline   the baseline's file, in place of the one that the suite names
    drift      how far the regret and each claim's usage of its bound may rise, as 0.1 or "10%". By default
               the suite says
    cases      the names of the only cases to run. An update keeps the other cases' entries
    workers    how many processes to use. By default one for each core
    scheduler  the address of a Dask cluster to use in place of `workers`
    progress   as in `rposat.run`

    >>> import pathlib, rposat
    >>> _ = pathlib.Path("gate.toml").write_text('''
    ... [cases.small]
    ... mdp = "bandit"
    ... episodes = 100
    ... claims = ["well-formed"]
    ... ''')
    >>> rposat.gate("gate.toml", update=True, workers=1).updated
    True
    >>> rposat.gate("gate.toml", workers=1).exit_code
    0
    """
    declared = read_suite(suite, paper)
    chosen = _chosen(declared.cases, cases, None if drift is None else as_drift(drift))
    whole = chosen.keys() == declared.cases.keys()
    path = declared.baseline if baseline is None else Path(baseline)
    before, recorded = baseline_to_replace(path) if update else read_baseline(path)
    loader, loaded = Loader(declared.path.parent), {}
    for name, case in chosen.items():
        with located(f"{declared.path}, case {name!r}"):
            loaded[name] = loader.load(case)
    trials = trials_of(loaded, before, updating=update)
    gone = _gone(before, declared.cases)

    def outcome(interrupted: bool) -> Gate:
        changes = findings(trials, whole_suite=whole)
        changes += [Change(name, "case", "disappeared", "It is no longer in the suite.") for name in gone]
        return Gate(
            suite=str(declared.path),
            baseline=str(path),
            cases={trial.name: trial.measured for trial in trials if trial.has_own_seeds},
            changes=judged(changes, updating=update),
            had_baseline=bool(before),
            updating=update,
            partial=interrupted,
            caveats=tuple(_caveats(trials, whole_suite=whole)),
            paper=loader.only_paper,
            baseline_versions=dict(recorded),
        )

    work = partial(_play, trials, loaded, progress, workers=workers, scheduler=scheduler)
    found = outcome_after(work, outcome)
    if not update or found.exit_code in (VIOLATION, BAD_INPUT):
        return found
    new = {trial.name: trial.entry for trial in trials}
    make_folder(path.parent)
    with locked(path.with_name(f".{path.name}.lock"), f"Another gate is writing {path}. Run this one again."):
        latest, versions = baseline_to_replace(path)  # another gate may have updated its own cases meanwhile
        kept = {name: entry for name, entry in latest.items() if name in declared.cases or name not in before}
        # The recorded versions stay if no entry changed, so that updates on two machines agree. They also
        # stay if some cases did not run, since those entries still come from them.
        renewed = whole and new != latest
        write_baseline(path, kept | new, found.versions if renewed else {**found.versions, **versions})
    return replace(found, updated=True)


def _chosen(
    cases: dict[str, GateCase], names: str | Iterable[str] | None, drift: float | None
) -> dict[str, GateCase]:
    wanted = list(cases) if names is None else [names] if isinstance(names, str) else list(names)
    if not wanted:
        raise InputError("No case was selected, so there is nothing to check.")
    for name in wanted:
        if name not in cases:
            raise unknown("case", name, cases)
    return {name: cases[name].model_copy(update={} if drift is None else {"drift": drift}) for name in wanted}


def _gone(before: Baseline, cases: Mapping[str, GateCase]) -> list[str]:
    """Name the cases that are only in the baseline. That of the probes comes and goes with the others."""
    return [name for name in before if name not in cases and not name.endswith("/probes")]


def _play(
    trials: Sequence[Trial], loaded: Mapping[str, LoadedCase], progress: Progress | None, **where: Any
) -> None:
    """Play in rounds, until no trial wants another seed. `where` has the workers."""
    while wanted := next_runs(trials):
        played, repeats = sum(len(trial.runs) for trial in trials), {}
        for trial, seeds in wanted.items():
            # Advice takes longer than a short run, and the first seed's is enough.
            options = {"probes": isinstance(trial.case, ProbeCase), "advise": not trial.runs}
            # Its seeds are left behind, as each job would otherwise carry them all.
            one = replace(loaded[trial.name], case=trial.case.model_copy(update={"seeds": (0,)}))
            run = partial(one.result, **options)
            repeats[trial] = Repeat[Result](run, seeds, local=bool(trial.case.trace))
        tell = progress and partial(_counting_from, played, progress)
        try:
            run_repeats(repeats.values(), progress=tell, keep_going=True, **where)
        finally:  # Ctrl-C keeps what has finished
            for trial, repeat in repeats.items():
                trial.add(repeat.values.values(), next((one.message for one in repeat.failures), None))


def _counting_from(played: int, progress: Progress, done: int, total: int) -> None:
    progress(played + done, played + total)


def findings(trials: Sequence[Trial], *, whole_suite: bool) -> list[Change]:
    """Return all that the gate has to say of the trials, from the runs that they have."""
    changes = []
    for trial in trials:
        changes += [Change(trial.name, "case", "error", trial.error)] if trial.error else []
        changes += (violations := trial.violations)
        if trial.has_own_seeds:
            violated = {change.subject for change in violations if change.kind == "violation"}
            changes += [change for change in departures(trial) if change.subject not in violated]
            changes += _incomplete(trial.name, trial.runs[0])
    is_whole = whole_suite and all(trial.is_complete for trial in trials)
    return [*changes, *_unexercised(trials, whole_suite=is_whole)]


def _unexercised(trials: Sequence[Trial], *, whole_suite: bool) -> Iterator[Change]:
    """Yield a change for each required claim that was not exercised.

    A claim that a case itself requires must be exercised in that case. One that its spec requires may be
    exercised in any case of the same agent.
    """
    reported, by_agent = set(), defaultdict(list)
    for trial in trials:
        by_agent[trial.agent].append(trial)
    agent_has_tested = cache(lambda agent, id: any(_has_tested(peer, id) for peer in by_agent[agent]))
    for trial in trials:
        case, agent = trial.case, trial.agent
        shared = case.require is None or isinstance(case, StandardCase)
        if not trial.is_complete or (shared and not whole_suite):
            continue
        peers = by_agent[agent] if shared else [trial]
        for id in dict.fromkeys(id for run in trial.runs for id in run.required):
            claim = trial.measured.claims[id]
            # A trace that lacks an array is not helped by another that has it.
            is_alone = not shared or (case.trace and claim.outcome == "skipped")
            is_tested = _has_tested(trial, id) if is_alone else agent_has_tested(agent, id)
            if is_tested or (shared and (agent, id) in reported):
                continue
            reported.add((agent, id))
            where = f"no case of {agent} exercises it" if shared else "was not exercised"
            message = f"{id} is required, and {where}. {claim.reason or ''}".strip()
            probes = [_outcomes(peer) for peer in peers if isinstance(peer.case, ProbeCase)]
            if claim.outcome == "vacuous" and id in trial.rules.excusable and any(map(have_tested, probes)):
                yield Change(trial.name, id, "note", f"{message} {STAND_IN}", after=claim.outcome)
            else:
                yield Change(trial.name, id, "unexercised", message, after=claim.outcome)


def _outcomes(trial: Trial) -> dict[str, ClaimResult]:
    return {id: ClaimResult(id, claim.outcome) for id, claim in trial.entry.claims.items()}


def _has_tested(trial: Trial, id: str) -> bool:
    """Whether the case puts the claim to the test, under some seed.

    A tolerated violation in the standard suite does not count: its small bonuses break optimism in any agent.
    """
    if id not in (claims := trial.measured.claims if trial.runs else {}):
        return not trial.runs and HELD in trial.by_seed(id)
    excused = claims[id].tolerated and isinstance(trial.case, StandardCase)
    marks = trial.by_seed(id)
    if HELD in marks or (VIOLATED in marks and not excused):
        return True
    # If only some of the baseline's seeds exercised it, luck may have kept it from all of these.
    was = trial.was.claims.get(id) if trial.was and trial.is_as_declared and not trial.updating else None
    return bool(was and claims[id].outcome == "vacuous" and 0 < was.by_seed.count(HELD) < len(was.by_seed))


def _incomplete(name: str, run: Result) -> Iterator[Change]:
    """Yield a change for a recording that `rposat check` would not pass, whatever it exercises."""
    if run.partial:
        yield Change(name, "case", "unfinished", "The recording was not finished, so it cannot pass.")
    elif run.cut_short:
        message = (
            f"The recording stops far short of its plan, after {run.episodes:,} episodes. "
            f"If that is meant, add stop_after = {run.episodes} to the case."
        )
        yield Change(name, "case", "cut-short", message)


def _caveats(trials: Sequence[Trial], *, whole_suite: bool) -> Iterator[str]:
    """Yield sentences that say what the gate's verdict leaves out."""
    if not whole_suite:
        yield "This verdict is narrowed by --case: what a spec requires is judged only on the whole suite."
    cases = [trial.case for trial in trials if not isinstance(trial.case, ProbeCase)]
    for key in ("claims", "require"):
        if count := sum(getattr(case, key) is not None for case in cases):
            yield f"This verdict is narrowed by the key {key}, in {count} of {len(cases)} cases."
    if waived := dict.fromkeys(id for trial in trials for id in trial.case.waive):
        yield f"This verdict waives {', '.join(waived)}."
    marks: dict[str, set[str]] = {}  # of each agent's claims about its data
    for trial in trials:
        marks.setdefault(trial.agent, set()).update(*map(trial.by_seed, trial.rules.about_data))
    if untested := [agent for agent in marks if marks[agent] == {VACUOUS}]:
        yield f"Whether the agent uses each run's own data was not tested, for {', '.join(untested)}."
