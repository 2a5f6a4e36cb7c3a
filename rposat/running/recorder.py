"""Writing a trace: a folder of numbered .npz files, and a trace.json that says how to check it."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from types import TracebackType
from typing import Any

import numpy as np

from rposat.errors import InputError
from rposat.files import (
    MAX_TEXT_BYTES,
    StrPath,
    is_json_with,
    located,
    make_folder,
    read_json,
    refuse_unrelated,
    write_text,
    write_whole,
)
from rposat.mdp import MDP, load_mdp, to_document
from rposat.plugin.load import AnyPaper, load_paper
from rposat.running.interrupts import interrupt_deferred
from rposat.trace import reported
from rposat.trace.block import Block
from rposat.trace.manifest import FORMAT, MANIFEST, UNFINISHED
from rposat.trace.parts import npz_files
from rposat.trace.settings import Settings, as_seed, whole_number
from rposat.trace.snapshot import Snapshot

SNAPSHOT = "snapshot.npz"
_ALWAYS_RECORDED = (
    "format",
    "recorded",
    "agent",
    "seed",
    "spec",
    "settings",
    "single_precision",
    "snapshot",
    "mdp",
)
_FILE_BYTES = 2**24
_PART = re.compile(r"part-[0-9]{6,}\.npz")


class Recorder:
    """Record a run that has its own loop, for `rposat.check`. In a `with` block, call `add` once an episode.

    Whatever you give here is stored in trace.json, so you need not give it again to `rposat.check`.

    folder      where to write the trace. An earlier recording in it is replaced
    mdp         the MDP that is played, in any form that `rposat.run` takes
    settings    the `rposat.Settings` that the agent follows, such as K and δ
    paper       the paper whose claims apply, as in `rposat.run`
    snapshot    the state that the agent starts from: a Snapshot, or its file
    spec        the name of the `Spec` that lists the claims to check
    agent       a name for the agent, which results show
    seed        the run's seed, which is only stored and shown
    stop_after  declares that the run ends after this many episodes, before the K of its `settings`

    >>> import rposat
    >>> with rposat.Recorder("my-trace", "bandit", rposat.Settings(1), agent="mine") as recorder:
    ...     recorder.add(states=[0, 0], actions=[1], costs=[1], policy=[[[0, 1]]], q=[[[0, 0]]], v=[[0]])
    >>> rposat.check("my-trace", claims="well-formed")["well-formed"].outcome
    'held'
    """

    def __init__(
        self,
        folder: StrPath,
        mdp: MDP | StrPath | None = None,
        settings: Settings | None = None,
        *,
        paper: AnyPaper = None,
        snapshot: Snapshot | StrPath | None = None,
        spec: str | None = None,
        agent: str = "",
        seed: int | None = None,
        stop_after: int | None = None,
    ) -> None:
        if not isinstance(settings, Settings | None):
            raise InputError(f"settings must be an rposat.Settings, not {settings!r:.60}.")
        model = None if mdp is None else load_mdp(mdp)
        if snapshot is not None and not isinstance(snapshot, Snapshot):
            snapshot = load_paper(paper).snapshot.load(snapshot)
        self._folder = Path(folder)
        self._shapes = model and reported.shapes(*model.costs.shape)
        self._manifest: dict[str, Any] = {
            "format": FORMAT,
            "recorded": None,  # until it is closed
            "agent": str(agent),
            "seed": None if seed is None else as_seed(seed),
            "spec": spec,
            "settings": settings and asdict(settings),
            "single_precision": False,
            "snapshot": snapshot and SNAPSHOT,
            "mdp": model and to_document(model),
        }
        if len(json.dumps(self._manifest)) > 0.99 * MAX_TEXT_BYTES:
            self._manifest["mdp"] = None  # It could not be read back. The check asks for --mdp.
        self._buffers: dict[str, np.ndarray] = {}
        self._start = snapshot.episode if snapshot else 0
        self._waiting = self._files = self._episodes = 0
        if stop_after is not None:
            self._manifest["stop_after"] = whole_number("stop_after", stop_after)
        if paper is not None:
            self._manifest["paper"] = load_paper(paper).id
        make_folder(self._folder)
        with _replacing_files():
            for file in _recorded_files(self._folder):
                file.unlink()
        self._write_manifest()
        if snapshot:
            snapshot.save(self._folder / SNAPSHOT)

    def add(
        self,
        *,
        states: Any,
        actions: Any,
        policy: Any,
        q: Any,
        v: Any,
        costs: Any = None,
        rewards: Any = None,
        bonus: Any = None,
        v_ref: Any = None,
        **own: Any,
    ) -> None:
        """Record one episode. The arrays are copied, so the agent may reuse them.

        states   [H+1] the states visited, as indices from 0
        actions  [H] the actions taken, as indices from 0
        policy   [H,S,A] the policy that was played, from before the episode's update
        q, v     [H,S,A] and [H,S] the agent's estimates Q^k and V^k
        costs    [H] the costs paid, in [0, 1]. Give either these or `rewards`
        rewards  [H] the rewards earned, in [0, 1]. The values in q, v and v_ref are then sums of rewards
        bonus    [H,S,A] the bonus b^k, if the agent has one
        v_ref    [H,S] the reference value V^ref after the episode, if the agent has one
        own      any other keyword is an array of the agent's own, which a claim can read as `run.NAME`

        >>> import rposat
        >>> with rposat.Recorder("my-trace", "bandit") as recorder:
        ...     for cost in (1, 0, 1):
        ...         recorder.add(
        ...             states=[0, 0], actions=[1], costs=[cost], policy=[[[0, 1]]], q=[[[0, 0]]], v=[[0]]
        ...         )
        >>> rposat.check("my-trace", claims="well-formed").episodes
        3
        """
        required = {"states": states, "actions": actions, "policy": policy, "q": q, "v": v}
        optional = {"costs": costs, "rewards": rewards, "bonus": bonus, "v_ref": v_ref}
        given = required | own | {name: value for name, value in optional.items() if value is not None}
        done = self._start + self._episodes
        with located(f"In episode {done + 1:,}"):
            for name in own:
                reported.refuse_reserved(name)
            arrays = {name: reported.as_array(name, value)[None] for name, value in given.items()}
            single = [reported.is_single_precision(name, array.dtype) for name, array in arrays.items()]
            shapes = self._checked_shapes(arrays)
        reported.check_indices(arrays, done)
        self._shapes = shapes
        self._keep(arrays, any(single))

    def close(self) -> None:
        """Write the last episodes, and mark the trace as finished."""
        self._flush()
        self._manifest["recorded"] = self._episodes
        self._write_manifest()

    def __enter__(self) -> "Recorder":
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        """After an error, the episodes so far are kept, and the trace stays marked as unfinished."""
        if error is None:
            self.close()
        else:
            self._flush()

    def _checked_shapes(self, arrays: dict[str, np.ndarray]) -> dict[str, reported.Shape]:
        if self._manifest["recorded"] is not None:
            raise InputError("The recorder is closed.")
        if ("costs" in arrays) == ("rewards" in arrays):
            raise InputError("Give either costs or rewards.")
        if self._buffers and arrays.keys() != self._buffers.keys():
            raise InputError(
                f"It has {', '.join(arrays)}, and earlier episodes had {', '.join(self._buffers)}."
            )
        sizes = arrays["q"].shape[1:]
        if self._shapes is None and (len(sizes) != 3 or 0 in sizes):
            raise InputError(f"q has shape {list(sizes)}, and must be [H,S,A].")
        # An array of the agent's own keeps the shape that it first had.
        first = {name: array.shape[1:] for name, array in arrays.items()}
        shapes = first | (self._shapes or reported.shapes(*sizes))
        for name, array in arrays.items():
            standard = reported.standard_name(name)
            reported.check_shape(standard, array.shape[1:], shapes[standard])
        return shapes

    def _keep(self, arrays: dict[str, np.ndarray], single_precision: bool) -> None:
        if single_precision and not self._manifest["single_precision"]:
            # Write this at once, or a recording that is killed would be checked at float64's tolerance.
            self._manifest["single_precision"] = True
            self._write_manifest()
        self._buffers = self._buffers or _buffers_for(arrays)
        count, capacity, taken = len(arrays["states"]), len(self._buffers["states"]), 0
        while taken < count:
            fits = min(count - taken, capacity - self._waiting)
            for name, array in arrays.items():
                self._buffers[name][self._waiting : self._waiting + fits] = array[taken : taken + fits]
            taken += fits
            self._waiting += fits
            self._episodes += fits
            if self._waiting == capacity:
                self._flush()

    def _flush(self) -> None:
        if self._waiting:
            arrays: dict[str, Any] = {name: array[: self._waiting] for name, array in self._buffers.items()}
            with write_whole(self._folder / f"part-{self._files + 1:06}.npz") as file:
                np.savez(file, **arrays)
            self._waiting, self._files = 0, self._files + 1

    def _write_manifest(self) -> None:
        write_text(self._folder / MANIFEST, json.dumps(self._manifest, allow_nan=False) + "\n")


@contextmanager
def in_place_of_earlier(folder: StrPath) -> Iterator[Path]:
    """The folder to record to. An earlier recording in `folder` stays until the new one is whole."""
    folder = Path(folder)
    make_folder(folder)
    if not (earlier := _recorded_files(folder)):
        yield folder
        return
    waiting = folder / UNFINISHED
    try:
        yield waiting
    except BaseException:
        with suppress(InputError, OSError):
            if not any(_PART.fullmatch(file.name) for file in _recorded_files(waiting)):
                for file in (*_recorded_files(waiting), waiting / MANIFEST):
                    file.unlink()
                waiting.rmdir()
        raise
    with _replacing_files(), interrupt_deferred():
        for file in earlier:
            file.unlink()
        for file in (*_recorded_files(waiting), waiting / MANIFEST):
            file.replace(folder / file.name)
        with suppress(OSError):  # someone has put a file of their own there
            waiting.rmdir()


def _recorded_files(folder: Path) -> list[Path]:
    """The .npz files of a recording. A folder that has any others is refused."""
    path = folder / MANIFEST
    refuse_unrelated(path, "that of a recording", lambda: is_json_with(path, *_ALWAYS_RECORDED))
    earlier = read_json(path) if path.is_file() and path.stat().st_size else None
    if (folder / "states.npy").exists():
        raise InputError(
            f"{folder} holds a trace in .npy files, and was left alone. Record to another folder."
        )
    found = npz_files(folder)
    for file in found:
        if not (earlier and (_PART.fullmatch(file.name) or file.name == earlier["snapshot"] == SNAPSHOT)):
            raise InputError(
                f"{file} is not part of an earlier recording, and was left alone. "
                "Record to a folder without .npz files."
            )
    return found


@contextmanager
def _replacing_files() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot replace {error.filename}: {error.strerror}.") from error


def recording(blocks: Iterable[Block], recorder: Recorder, maximises: bool = False) -> Iterator[Block]:
    """The same blocks, each recorded as it passes. They are in costs, even if the agent `maximises`."""
    if maximises:
        recorder._manifest["maximises"] = True
    for block in blocks:
        recorder._keep(reported.episode_first(block), block.single_precision)
        yield block


def _buffers_for(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Allocate one file's worth of episodes, in types wide enough for whatever a later episode reports."""
    episodes = max(_FILE_BYTES // (8 * sum(array[0].size for array in arrays.values())), 1)
    return {
        name: np.empty((episodes, *array.shape[1:]), np.int32 if name in reported.INDICES else np.float64)
        for name, array in arrays.items()
    }
