"""Check a run that any implementation recorded."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from rposat.agents.registry import BUILT_IN
from rposat.claims.claim import Claim
from rposat.claims.specs import SPECS, Chosen, select
from rposat.errors import InputError, unknown
from rposat.files import StrPath
from rposat.mdp import MDP, load_mdp
from rposat.running.commands import command, mdp_words, selection_words, setting_words
from rposat.running.judge import Progress, judge
from rposat.running.result import Result
from rposat.running.slips import with_hints
from rposat.running.trial import Trial, start_of
from rposat.trace import Block, Settings, Snapshot, episodes_per_block, whole_number
from rposat.trace.manifest import MANIFEST, Manifest
from rposat.trace.stored import StoredTrace


def check(
    trace: StrPath,
    mdp: MDP | StrPath | None = None,
    *,
    episodes: int | float | str | None = None,
    stop_after: int | float | str | None = None,
    snapshot: Snapshot | StrPath | None = None,
    delta: float | None = None,
    bonus_scale: float | None = None,
    lagged: bool | None = None,
    half_step: bool | None = None,
    spec: str | None = None,
    claims: Chosen = None,
    extra_claims: Iterable[Claim | str] = (),
    require: str | Iterable[str] | None = None,
    curves: bool = False,
    progress: Progress | None = None,
) -> Result:
    """Check a trace: an .npz file, or a folder of them. What is not given comes from its trace.json.

    `episodes` is the K in the logarithms. By default it is the episode that the trace ends in.
    A recording of under half its plan cannot pass, unless `stop_after` or `episodes` declares the stop.
    """
    if not os.path.exists(trace):  # noqa: PTH110 (False for a bad name)
        raise InputError(f"Cannot read {trace}: there is no such file or folder.")
    trace = Path(trace).parent if Path(trace).name == MANIFEST else Path(trace)
    manifest = Manifest.of(trace)
    model = manifest.load_mdp(trace) if mdp is None else load_mdp(mdp)
    origin = snapshot or (trace / manifest.snapshot if manifest.snapshot else None)
    start = start_of(model, origin)
    recorded_spec = manifest.spec or "rpo-sat"
    if spec is None and recorded_spec not in SPECS:
        raise InputError(f"{trace / MANIFEST}: {unknown('spec', recorded_spec, SPECS)}")
    chosen = select(
        recorded_spec if spec is None else spec,
        claims,
        require,
        extra_claims,
        from_snapshot=start.episode > 0,
    )
    own = [name for claim in chosen.owes for name in claim.own_arrays]
    stored = StoredTrace.open(trace, manifest, model.costs.shape, has_start=origin is not None, own=own)
    last = start.episode + stored.episodes
    given = {
        "episodes": episodes,
        "delta": delta,
        "bonus_scale": bonus_scale,
        "lagged": lagged,
        "half_step": half_step,
    }
    recorded = manifest.settings or Settings(last)
    changes: dict = {name: value for name, value in given.items() if value is not None}
    settings = replace(recorded, **changes)
    if settings.episodes < last:
        raise InputError(f"K is {settings.episodes:,}, but {trace} goes on to episode {last:,}.")
    stop = manifest.stop_after if stop_after is None else whole_number("stop_after", stop_after)
    if stop and stop < stored.episodes:
        raise InputError(f"{trace} holds {stored.episodes:,} episodes, and was to stop after {stop:,}.")
    # Giving K is the other way to say that a run was cut short.
    planned = stop or (stored.episodes if episodes is not None else settings.episodes - start.episode)

    repeat = None
    if (mdp is None or model.name) and not isinstance(snapshot, Snapshot):
        words = ["check", f"./{trace}" if str(trace).startswith("-") else str(trace)]
        words += [] if mdp is None else ["--mdp", *mdp_words(model)]
        words += [f"--from={snapshot}"] if snapshot else []
        words += [] if episodes is None else ["--episodes", str(settings.episodes)]
        words += [] if stop_after is None else ["--stop-after", str(stop)]
        words += setting_words(settings, recorded)
        repeat = command(*words, *selection_words(chosen, recorded_spec))
    # Only a built-in agent is looked up: a trace never makes the harness import anything.
    known = BUILT_IN.get(manifest.agent)
    probe = known.play if known and known.compiled else None
    agent, in_rewards = manifest.agent or str(trace), stored.in_rewards or manifest.maximises
    trial = Trial(model, settings, chosen, start, agent, manifest.seed, repeat, last, probe, in_rewards)
    blocks = partial(stored.blocks, episodes_per_block(model.costs.size), start.episode)
    result = judge(trial, blocks(), curves=curves, progress=progress)
    result = with_hints(result, trial, blocks, guessed_length=episodes is None and not manifest.settings)
    notices = (*result.notices, *stored.notices, *_notices(result, last, blocks))
    # An unfinished recording can show a violation but, like an interrupted run, it cannot pass.
    return replace(
        result, notices=notices, partial=manifest.unfinished, cut_short=2 * stored.episodes < planned
    )


def _notices(result: Result, last: int, blocks: Callable[[], Iterator[Block]]) -> Iterator[str]:
    """Where the files, and not the agent, may be what is lacking."""
    if last < result.settings.episodes:
        yield f"The trace ends at episode {last:,}, before K = {result.settings.episodes:,}."
    earliest = result.failed[0].first_violation if result.failed else None
    if earliest and earliest.episode == 1 and _has_a_past(next(blocks())):
        yield (
            "In the very first episode, the agent tells apart cells that the trace has not visited. If it "
            "began earlier, add its first files, or give the snapshot that it starts from with --from."
        )


def _has_a_past(block: Block) -> bool:
    """A new agent has the same Q and bonus in all the cells of a step that it has not visited."""
    for table in (array[..., 0] for array in (block.q, block.bonus) if array is not None):
        for h, cells in enumerate(table):
            others = np.delete(cells, block.states[h, 0] * cells.shape[1] + block.actions[h, 0])
            if len(np.unique(others)) > 1:
                return True
    return False
