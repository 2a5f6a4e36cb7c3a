"""Repeat runs over many seeds. Each seed depends only on the study, the user's seed and the run's number."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar
from zlib import crc32

import numpy as np

from rposat.agents.agent import Agent
from rposat.claims.claim import Claim
from rposat.claims.common import COMMON
from rposat.claims.monitor import Monitor, Watcher
from rposat.claims.selection import Selection
from rposat.default import DEFAULT_PAPER
from rposat.errors import InputError
from rposat.files import located
from rposat.mdp import MDP
from rposat.plugin.agents import AnyAgent, find_agent
from rposat.plugin.loaded import LoadedPaper
from rposat.running.jobs import run_jobs
from rposat.running.judge import Progress
from rposat.running.run import played
from rposat.running.trial import Trial, start_of
from rposat.trace import Settings

MAX_RUNS = 10**6
_RUNS_PER_JOB = 10  # a short run takes about as long as sending it to a worker

Agents = AnyAgent | Iterable[AnyAgent] | Mapping[str, AnyAgent]
Value = TypeVar("Value")


def seeds_for(purpose: str, seed: int, runs: int) -> list[int]:
    """Run i's seed is the same for any agent, number of runs or workers. `rposat run --seed` takes it."""
    identities = ([seed, crc32(purpose.encode()), index] for index in range(runs))
    # 53 bits, so that a reader of JSON keeps all of them.
    return [int(np.random.SeedSequence(one).generate_state(1, np.uint64)[0]) >> 11 for one in identities]


def find_agents(agents: Agents, paper: LoadedPaper) -> list[Agent]:
    """One agent, several, or a mapping that gives each its name."""
    if isinstance(agents, Mapping):
        found = [replace(find_agent(agent, paper), name=str(name)) for name, agent in agents.items()]
    else:
        listed = [agents] if isinstance(agents, str) or not isinstance(agents, Iterable) else agents
        found = [find_agent(agent, paper) for agent in listed]
    if not found:
        raise InputError("No agent was given, so there is nothing to measure.")
    names = [agent.name for agent in found]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"Two agents are called {name!r}. Give each once, or name them in a dict.")
    return found


def watched(
    paper: LoadedPaper,
    mdp: MDP,
    agent: Agent,
    settings: Settings,
    seed: int,
    claims: Sequence[Claim] = (),
    watcher: Watcher | None = None,
    until: Callable[[Monitor], bool] = lambda monitor: False,
) -> Monitor:
    """The monitor of one run, at its end or after the first block at which `until` is true.

    Any agent but the harness's own must be well-formed: V^π means nothing if π is no distribution.
    """
    settings = replace(settings, lagged=settings.lagged or agent.lagged)
    trusted = agent.compiled and agent.paper == DEFAULT_PAPER
    owed = tuple(claims) if trusted else (COMMON["well-formed"], *claims)
    trial = Trial(
        paper, mdp, settings, Selection(agent.spec, owed, ()), start_of(paper, mdp, None), agent.name, seed
    )
    monitor = Monitor(paper.catalogue, mdp, settings, owed, trial.start, watcher, spec=agent.spec)
    with located(f"{agent.name}, seed {seed}"):
        for block in played(trial, agent):
            monitor.observe(block)
            if not trusted and (violation := monitor.results()["well-formed"].first_violation):
                raise InputError(f"It is not well-formed, so it cannot be measured. {violation.describe()}")
            if until(monitor):
                break
    return monitor


def over_seeds(
    run: Callable[[int], Value],
    seeds: Sequence[int],
    workers: int | None,
    progress: Progress | None,
    values: dict[int, Value],
) -> None:
    """Put `run(seed)` into `values` for each seed, in order. After Ctrl-C it has those that finished."""
    batches = list(_batches(seeds))
    ended: dict[int, list[Value]] = {}
    jobs = [partial(_each, run, batch) for batch in batches]
    try:
        run_jobs(jobs, workers=workers, progress=progress, values=ended)
    finally:
        for index in sorted(ended):
            values.update(zip(batches[index], ended[index], strict=True))


def _batches(seeds: Sequence[int]) -> Iterator[Sequence[int]]:
    size = max(1, min(_RUNS_PER_JOB, len(seeds) // _RUNS_PER_JOB))
    return (seeds[first : first + size] for first in range(0, len(seeds), size))


def _each(run: Callable[[int], Value], seeds: Sequence[int]) -> list[Value]:
    return [run(seed) for seed in seeds]
