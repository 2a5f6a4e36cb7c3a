"""What the pytest suite makes of one generated mutant."""

import tomllib
from functools import cache, partial
from pathlib import Path

from checks.learning.failures import first_failure

# The suite plays the reading that the user declares. A fault in the other shows only when it is declared.
READINGS = ({}, {"lagged": True, "half_step": True})


def fate(agent):
    """Why a test of the suite fails: violation, error or unexercised. If none does, survived."""
    for reading in READINGS:
        if failure := first_failure(agent, order=partial(sorted, key=_length), **reading):
            return failure.kind
    return "survived"


def _length(play):
    """A mutant may size an array by K, so the runs from episode 1 come before those with a K of billions."""
    case = play.args[1]
    played = case.options.get("stop_after", case.episodes)
    return played > 1000, case.snapshot is not None, played < 100, played


@cache
def equivalent():
    """The mutants that compute the same as RPO-SAT, each with the reason."""
    groups = tomllib.loads(Path(__file__).with_name("equivalent.toml").read_text("utf-8"))["group"]
    return {name: group["because"] for group in groups for name in group["mutants"]}
