"""Both agents meet every claim, and every claim and proof could have failed."""

import rposat


@rposat.parametrize_with_claims(paper="jin2018")
def test_q_learning(check):
    check()


@rposat.parametrize_with_claims("ucb-advantage", paper="jin2018")
def test_ucb_advantage(check):
    check()


@rposat.parametrize_with_safeguards("jin2018")
def test_the_checks_could_fail(check):
    check()
