"""What the pytest suite makes of one generated mutant."""

import tomllib
import warnings
from functools import cache
from pathlib import Path

import pytest

import rposat

# The suite plays the reading that the user declares. A fault in the other shows only when it is declared.
READINGS = ({}, {"lagged": True, "half_step": True})


def fate(agent):
    """Why a test of the suite fails: violation, error or unexercised. If none does, survived."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a NaN is for the claims to catch
        for reading in READINGS:
            checks = rposat.parametrize_with_claims(agent, **reading).args[1]
            if found := _first_failure(checks):
                return found
    return "survived"


def _first_failure(checks):
    suite, results = checks[0].suite, []
    try:
        for case in sorted(suite.cases, key=_length):  # most mutants fall to the first short case
            results.append(case())
            if results[-1].failed:
                return "violation"
    except rposat.InputError:
        return "error"
    suite.outcome = results
    return "unexercised" if failing(checks) else None


def failing(checks):
    """The claims whose tests fail."""
    failed = []
    for check in checks:
        try:
            check()
        except (pytest.skip.Exception, pytest.xfail.Exception):
            pass
        except pytest.fail.Exception:
            failed.append(check.claim.id)
    return failed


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
