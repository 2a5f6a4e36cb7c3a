"""A short run in which every line of the algorithm is at work, as the arrays that a user would save."""

from functools import cache

import numpy as np

import rposat
from checks.traces import reference_trace
from rposat.trace import reported

SPEC = "random:states=3,actions=2,horizon=4"
EPISODES = 240
# A small bonus lets Q leave 0 within these episodes.
SCALE = 0.01
SETTINGS = rposat.Settings(EPISODES, bonus_scale=SCALE)


@cache
def _block():
    return reference_trace(rposat.load_mdp(SPEC), SETTINGS)


def arrays(first=0, last=EPISODES):
    return {
        name: np.array(array[first:last], order="C")
        for name, array in reported.episode_first(_block()).items()
    }


def saved_in_parts(folder, cuts, name="part-{number}.npz"):
    folder.mkdir(exist_ok=True)
    for number, (first, last) in enumerate(zip([0, *cuts], [*cuts, EPISODES], strict=True), 1):
        np.savez(folder / name.format(number=number, first=first, last=last), **arrays(first, last))
    return folder


def check(trace, **options):
    return rposat.check(trace, SPEC, **{"bonus_scale": SCALE} | options)


def findings(result, *, besides=()):
    """The JSON of a result, but for what tells a check from a run."""

    def without(value, keys):
        if not isinstance(value, dict):
            return value
        return {key: without(member, keys) for key, member in value.items() if key not in keys}

    return without(result.to_json(), {"command", "next_command", "next_step", *besides})


@cache
def live():
    return findings(rposat.run(SPEC, EPISODES, bonus_scale=SCALE), besides=("agent", "seed", "claims"))
