import numpy as np
import pytest

import rposat

pytestmark = pytest.mark.usefixtures("no_forecast")


def found(function, **options):
    own = rposat.claim("mine")(function)
    return rposat.run("chain:states=1,actions=1,horizon=1,cost=1", 100, extra_claims=[own], **options)


def test_a_false_claim_fails_where_arithmetic_says():
    result = found(lambda run: rposat.at_most(run.running_sum("paid", run.costs), 41.5))
    assert (result.exit_code, result["mine"].first_violation.episode) == (1, 42)


def test_a_claim_that_is_never_exercised_fails_to_pass():
    result = found(lambda run: rposat.at_most(run.q, 1, exercised=False), claims="well-formed")
    assert (result["mine"].outcome, result.exit_code) == ("vacuous", 3)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda run: run.q <= 1, "must return at_most"),
        (lambda run: rposat.at_most(run.q[..., 0], 1), "last axis"),
        (lambda run: rposat.at_most(run.Q, 1), "mine raised AttributeError.*test_own_claims"),
        (lambda run: rposat.at_most(run.q, run.k[:7]), "right.*shape"),
    ],
)
def test_a_faulty_claim_is_told_why(function, message):
    with pytest.raises(rposat.InputError, match=message):
        found(function)


@pytest.mark.parametrize(
    ("function", "exercised"),
    [
        (lambda run: rposat.at_most(run.costs, float("inf")), 0),
        (lambda run: rposat.between_zero_and(run.costs, float("inf")), 0),
        (lambda run: rposat.at_most(0 * run.costs, 0), 0),
        (lambda run: rposat.equal(0 * run.costs, 0 * run.costs), 0),
        (lambda run: rposat.at_most(run.costs, 2 / (run.k > 60)), 40),
        (lambda run: rposat.at_most(0 * run.costs, 1), 100),
        (lambda run: rposat.at_most(0 * run.costs, 0, exercised=True), 100),
    ],
)
def test_by_default_an_infinite_bound_or_two_zeros_exercise_nothing(function, exercised):
    result = found(function, claims="well-formed")
    assert (result["mine"].exercised, result.exit_code) == (exercised, 0 if exercised else 3)


def test_a_place_that_does_not_count_can_still_fail():
    assert found(lambda run: rposat.at_most(run.costs * float("inf"), 1))["mine"].fails
    assert found(lambda run: rposat.between_zero_and(-run.costs, float("inf")))["mine"].fails


def test_a_figure_that_is_infinite_is_still_reported():
    result = found(lambda run: rposat.at_most(run.costs, 1, figures={"ratio": 1 / (run.k - 7)}))
    assert result["mine"].figures == {"ratio": float("inf")}


@pytest.mark.parametrize(
    ("declared", "shown"), [("", "The cost is 0."), ("The reward is 1.", "The reward is 1.")]
)
def test_a_statement_is_shown_in_rewards_only_as_its_author_words_it(declared, shown):
    @rposat.claim("free", in_rewards=declared)
    def free(run):
        """The cost is 0."""

    assert [free.worded(free.statement, rewards) for rewards in (False, True)] == ["The cost is 0.", shown]


@pytest.mark.parametrize("episode", [0, 1, 5, 10], ids=["none", "first", "middle", "last"])
def test_a_backup_shows_a_change_in_any_one_episode(episode):
    """Values that are equal in all episodes are backed up only once."""

    @rposat.claim("backup")
    def backup(run):
        values = run.v_star + (run.k == episode)
        expected = np.zeros(run.q.shape)
        expected[:-1] = np.einsum("hsay,hyt->hsat", run.transitions[:-1, ..., 0], values[1:])
        yield rposat.equal(run.expect_next(values), expected)
        ones = np.ones(run.v.shape) * (run.k == episode)
        yield rposat.equal(run.sum_under_optimal_policy(ones), run.remaining[..., None] * ones)

    result = rposat.run("random:states=6,actions=2,horizon=3", 10, claims=[backup])
    assert result["backup"].outcome == "held"
