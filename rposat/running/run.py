"""Play an agent on an MDP and check its claims."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rposat.agents.outside import Outside
from rposat.agents.registry import REFERENCE, Agent, AnyAgent, find_agent
from rposat.agents.seeding import GlobalDraws
from rposat.claims.claim import Claim
from rposat.claims.specs import Chosen, select
from rposat.files import StrPath
from rposat.generate.snapshots import snapshot as build_snapshot
from rposat.mdp import MDP, load_mdp
from rposat.running.commands import command, mdp_words, selection_words, setting_words, snapshot_command
from rposat.running.judge import Progress, judge
from rposat.running.length import default_length
from rposat.running.result import Result
from rposat.running.slips import with_hints
from rposat.running.trial import Trial, start_of
from rposat.trace import Block, Settings, Snapshot, as_seed, episodes_per_block, first_episodes, whole_number
from rposat.trace.recorder import Recorder, recording


def run(
    mdp: MDP | StrPath,
    episodes: int | float | str | None = None,
    *,
    agent: AnyAgent = "rpo-sat",
    snapshot: Snapshot | StrPath | Mapping[str, Any] | None = None,
    rng: int | np.random.Generator | None = 0,
    delta: float = 0.1,
    bonus_scale: float = 1.0,
    lagged: bool = False,
    half_step: bool = False,
    spec: str | None = None,
    claims: Chosen = None,
    extra_claims: Iterable[Claim | str] = (),
    require: str | Iterable[str] | None = None,
    stop_after: int | float | str | None = None,
    record: StrPath | None = None,
    curves: bool = False,
    progress: Progress | None = None,
    _advise: bool = True,  # private: a suite needs a forecast from only one of its runs
) -> Result:
    """Play `episodes` episodes, and check every claim of `spec` (or just `claims`) at each of them.

    agent         a built-in's name, a class, "module:Class" or "file.py:Class"
    snapshot      a state to start from, its file, or the arguments of `rposat.snapshot`.
                  K is then its episode plus `episodes`
    rng           a seed. A Generator, or None for fresh entropy, gives one, which the result records.
                  It seeds the agent's own draws too: `np.random`, `random` and `settings.rng`
    extra_claims  claims of your own, to check as well
    require       the claims that must be exercised, in place of the spec's own; "none" waives them
    stop_after    play only this many of the `episodes` that the agent is told of
    record        a folder to write the trace to
    curves        keep what the report plots
    """
    mdp, seed = load_mdp(mdp), as_seed(rng)
    with GlobalDraws(seed).lent():  # importing the agent's file may draw, or set a seed
        player = find_agent(agent)
    build = None
    if isinstance(snapshot, Mapping):
        recipe = {"delta": delta, **snapshot}
        snapshot, build = build_snapshot(mdp, **recipe), snapshot_command(mdp, recipe)
    start = start_of(mdp, snapshot)
    chosen = select(
        player.spec if spec is None else spec, claims, require, extra_claims, from_snapshot=start.episode > 0
    )
    if episodes is None:
        from_the_start = 10**6 if player.compiled else 20_000
        episodes = default_length(mdp, start, chosen, delta) if start.episode else from_the_start
    count = whole_number("episodes", episodes)
    stop = None if stop_after is None else whole_number("stop_after", stop_after, most=count)
    settings = Settings(start.episode + count, delta, bonus_scale, lagged or player.lagged, half_step)
    repeat = None
    if mdp.name and player.words is not None and (build or not isinstance(snapshot, Snapshot)):
        words = ["run", *mdp_words(mdp), *player.words, "--episodes", str(count), "--seed", str(seed)]
        words += ["--stop-after", str(stop)] if stop else []
        words += [f"--from={'snapshot.npz' if build else snapshot}"] if start.episode else []
        repeat = command(*words, *setting_words(settings), *selection_words(chosen, player.spec))
        repeat = f"{build} && {repeat}" if build else repeat
    trial = Trial(
        mdp,
        settings,
        chosen,
        start,
        player.name,
        seed,
        repeat,
        last_episode=stop and start.episode + stop,
        probe=player.play if player.compiled else None,
        in_rewards=player.maximises,
    )
    with ExitStack() as stack:
        blocks = played(trial, player)
        if record is not None:
            origin = start if start.episode else None
            recorder = Recorder(
                record,
                mdp,
                settings,
                snapshot=origin,
                spec=chosen.name,
                agent=player.name,
                seed=seed,
                stop_after=stop,
            )
            blocks = recording(blocks, stack.enter_context(recorder), player.maximises)
        result = judge(trial, blocks, curves=curves, progress=progress, advise=_advise)
    return with_hints(result, trial, partial(played, trial, player))


def played(trial: Trial, agent: Agent = REFERENCE, block_size: int | None = None) -> Iterator[Block]:
    """The agent's blocks, from the trial's seed."""
    play, size = agent.play, block_size or episodes_per_block(trial.mdp.costs.size)
    if isinstance(play, Outside):
        play = replace(play, seed=trial.seed or 0, last_episode=trial.last_episode)
        # A Python agent takes long enough over 1,000 episodes for Ctrl-C and the progress bar.
        size = block_size or min(size, 1000)
    blocks = play(trial.mdp, trial.settings, trial.start, np.random.default_rng(trial.seed), size)
    return first_episodes(blocks, trial.length)
