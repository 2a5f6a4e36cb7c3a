"""What the pytest suite makes of a learner."""

import warnings
from typing import NamedTuple

import pytest

import rposat


class Failure(NamedTuple):
    """Why a test fails. `kind` is violation, unexercised or error, and an error has no `claim`."""

    kind: str
    claim: str = ""

    def __str__(self):
        return f"{self.kind} ({self.claim})" if self.claim else self.kind


def all_failures(agent, **options):
    """Play the whole suite, and return its failures. `options` go to `parametrize_with_claims`."""
    return _failures(rposat.parametrize_with_claims(agent, **options).args[1])


def first_failure(agent, order=reversed, **options):
    """Play the suite only until a test is sure to fail, and return that failure, or None.

    `order` rearranges the suite's cases, which it lists with the longest first.
    """
    checks = rposat.parametrize_with_claims(agent, **options).args[1]
    suite, results = checks[0].suite, {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a NaN is for the claims to catch
        try:
            for case in order(suite.cases):
                results[case] = case()
                if failed := [id for id, claim in results[case].items() if claim.fails]:
                    return Failure("violation", failed[0])
        except rposat.InputError:
            return Failure("error")
        suite.outcome = [results[case] for case in suite.cases]
        return min(_failures(checks), key=lambda failure: failure.kind != "violation", default=None)


def _failures(checks):
    found = []
    for check in checks:
        try:
            check()
        except (pytest.skip.Exception, pytest.xfail.Exception):
            pass
        except pytest.fail.Exception:
            if check.result is None:
                found.append(Failure("error"))
            else:
                found.append(Failure("violation" if check.result.fails else "unexercised", check.claim.id))
    return list(dict.fromkeys(found))
