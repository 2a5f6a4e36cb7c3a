"""Repeat runs over seeds, in this process, on workers or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Generic, TypeVar
from zlib import crc32

import numpy as np

from rposat.running import jobs
from rposat.running.config import RunConfig
from rposat.running.judge import Progress
from rposat.running.workers import Failure

MAX_RUNS = 10**6
_RUNS_PER_JOB = 10  # a short run takes about as long as sending it to a worker

Value = TypeVar("Value")


def seeds_for(purpose: str, seed: int, runs: int) -> list[int]:
    """Derive a study's seeds from the user's. Run i's does not depend on the agent or the other runs."""
    identities = ([seed, crc32(purpose.encode()), index] for index in range(runs))
    # 53 bits, so that a reader of JSON keeps all of them.
    return [int(np.random.SeedSequence(one).generate_state(1, np.uint64)[0]) >> 11 for one in identities]


@dataclass(eq=False)
class Repeat(Generic[Value]):
    """One run to play for each seed, and what has come of it so far, which Ctrl-C does not lose.

    run      plays it with a given seed. It is sent to the workers
    batched  a job may hold several seeds, which then fail together. This suits many short runs
    local    it reads this machine's disk, so it never goes to a cluster
    """

    run: Callable[[int], Value]
    seeds: Sequence[int]
    batched: bool = False
    local: bool = False
    ended: dict[int, Value | Failure] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, config: RunConfig, seeds: Sequence[int], measure: Callable[[RunConfig], Value]
    ) -> "Repeat[Value]":
        """Repeat `measure`, such as `play`, on `config` with each seed in place of its own."""
        return cls(partial(_with_seed, config, measure), seeds, batched=True)

    @property
    def values(self) -> dict[int, Value]:
        """The value of each run that finished, by seed, in the order of `seeds`."""
        return {seed: value for seed, value in self._in_order() if not isinstance(value, Failure)}

    @property
    def failures(self) -> list[Failure]:
        return [value for _, value in self._in_order() if isinstance(value, Failure)]

    def batches(self) -> Iterator[Sequence[int]]:
        """Split the seeds into jobs, of which there are enough to keep ten workers busy."""
        size = max(1, min(_RUNS_PER_JOB, len(self.seeds) // 10)) if self.batched else 1
        return (self.seeds[first : first + size] for first in range(0, len(self.seeds), size))

    def _in_order(self) -> Iterator[tuple[int, Value | Failure]]:
        return ((seed, self.ended[seed]) for seed in self.seeds if seed in self.ended)


def run_repeats(
    repeats: Iterable[Repeat[Any]],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    keep_going: bool = False,
    isolated: bool = False,
    keep: Callable[[Any], Any] | None = None,
) -> None:
    """Play every repeat for each of its seeds. They start in order, so put the longest first.

    keep_going  record a run that fails, in place of ending the others and raising its error
    isolated    play no run in this process, even with one worker
    keep        is called with each value as soon as it is known, and what it returns is kept in its place
    """
    places: dict[str | None, list[tuple[Repeat[Any], Sequence[int]]]] = {scheduler: []}
    for repeat in repeats:
        place = None if repeat.local else scheduler
        places.setdefault(place, []).extend((repeat, seeds) for seeds in repeat.batches())
    done, total = 0, sum(len(seeds) for batches in places.values() for _, seeds in batches)
    for place, batches in places.items():
        waiting = [partial(_each, repeat.run, seeds) for repeat, seeds in batches]
        with closing(
            jobs.finished_jobs(waiting, workers=workers, scheduler=place, isolated=isolated)
        ) as ended:
            for index, values in ended:
                repeat, seeds = batches[index]
                if not isinstance(values, Failure):
                    repeat.ended.update(zip(seeds, map(keep, values) if keep else values, strict=True))
                elif keep_going:
                    repeat.ended.update(dict.fromkeys(seeds, values))
                else:
                    raise values.error
                done += len(seeds)
                if progress:
                    progress(done, total)


def _with_seed(config: RunConfig, measure: Callable[[RunConfig], Value], seed: int) -> Value:
    return measure(replace(config, seed=seed))


def _each(run: Callable[[int], Value], seeds: Sequence[int]) -> list[Value]:
    return [run(seed) for seed in seeds]
