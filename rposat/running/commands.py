"""The shell command that repeats a run."""

import shlex
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from rposat.claims.catalogue import CLAIMS
from rposat.claims.specs import Spec
from rposat.mdp import MDP
from rposat.trace import Settings


def command(*words: str) -> str:
    return shlex.join(["rposat", *words])


def mdp_words(mdp: MDP) -> list[str]:
    """The MDP's name, then whatever it may have been given apart from its name."""
    words = [f"./{mdp.name}" if mdp.name.startswith("-") else mdp.name]
    if f"horizon={mdp.horizon}" not in mdp.name.partition(":")[2].split(","):
        words += ["--horizon", str(mdp.horizon)]
    if mdp.start_given:
        first, *others = np.flatnonzero(mdp.start)
        words.append(
            f"--start={','.join(map(repr, mdp.start.tolist())) if others else mdp.state_labels[first]}"
        )
    return words


def snapshot_command(mdp: MDP, arguments: Mapping[str, Any]) -> str | None:
    """What writes snapshot.npz, from arguments of `rposat.snapshot`. An array or a Generator has no flag."""
    given = {name: value for name, value in arguments.items() if name != "episode" or value is not None}
    if not mdp.name or not all(isinstance(value, str | int | float) for value in given.values()):
        return None
    flags = (f"--{'seed' if name == 'rng' else name}={value}" for name, value in given.items())
    return command("snapshot", *mdp_words(mdp), *flags)


def setting_words(settings: Settings, assumed: Settings | None = None) -> list[str]:
    """The flags for the settings that differ from those `assumed`, or from their defaults. K is apart."""
    words = []
    for field in fields(settings)[1:]:
        value, flag = getattr(settings, field.name), field.name.replace("_", "-")
        if value != getattr(assumed, field.name, field.default):
            words += (
                [f"--{'no-' * (not value)}{flag}"] if isinstance(value, bool) else [f"--{flag}", repr(value)]
            )
    return words


def selection_words(spec: Spec, assumed: str) -> list[str]:
    """The flags for a spec other than the one `assumed`, and for the claims that were chosen or required."""
    words = [] if spec.name == assumed else ["--spec", spec.name]
    words += [f"--extra-claim={claim.named_by}" for claim in spec.owes if claim.named_by]
    # A claim that was passed as an object has no name that a command could find it by.
    named = {*CLAIMS, *(claim.id for claim in spec.owes if claim.named_by)}
    if chosen := [id for id in spec.only or () if id in CLAIMS]:
        words += ["--claim", ",".join(chosen)]
    if spec.told_to_require:
        words += ["--require", ",".join(id for id in spec.requires if id in named) or "none"]
    return words
