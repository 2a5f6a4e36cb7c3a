from math import sqrt

import pytest

import rposat
from checks.papers import PAPER
from rposat.papers.rpo_sat import crossover
from rposat.papers.rpo_sat.crossover import crossover_count, least_episodes, measure
from rposat.papers.rpo_sat.formulas import bonus_terms

ONE_ACTION = "chain:states=1,actions=1,horizon=8"  # every episode visits every cell


@pytest.mark.parametrize(("S", "A", "H", "K"), [(2, 2, 4, 10**5), (3, 2, 3, 10**6), (5, 3, 9, 10**12)])
@pytest.mark.parametrize("spread", [0, 1])
def test_the_count_is_where_the_whole_formula_changes_sides(S, A, H, K, spread):
    values, p_bar = [0, spread * (H - 1), *[0] * (S - 2)], [0.5, 0.5, *[0] * (S - 2)]

    def u_wins(n):
        terms = bonus_terms(S=S, A=A, H=H, K=K, delta=0.1, n=n, p_bar=p_bar, v_next=values, v_ref_next=values)
        return bool(terms["u"].evalf(40) < terms["classic"].evalf(40))

    count = crossover_count(S, A, H, K, variance=(spread * (H - 1) / 2) ** 2)
    assert u_wins(count) and not u_wins(count - 1)


@pytest.mark.parametrize(("S", "H"), [(1, 1), (1, 3), (2, 1)])
def test_u_never_wins_in_the_smallest_problems(S, H):
    assert crossover_count(S, 2, H, 10**6) is None
    assert least_episodes(S, 2, H) is None


def test_the_count_approaches_its_order():
    S, A, H, K = 10**4, 5, 10**4, 10**30
    # 2S^{3/2}A^{1/4}H^{7/4}K^{1/4}√L/n against 2H√(Sℓ/n), where ℓ/L = 1 + ln(1.5H)/L is 1.1.
    assert 1 / 1.2 < crossover_count(S, A, H, K) / (S**2 * sqrt(A * H**3 * K)) < 1


@pytest.mark.parametrize(
    ("mdp", "K"),
    [(ONE_ACTION, 10**5), ("random:states=2,horizon=4", 400_000), ("chain:states=3,actions=1", 200_000)],
)
def test_runs_confirm_the_count(mdp, K):
    found = measure(PAPER, rposat.load_mdp(mdp), rposat.Settings(K), 0)
    assert (found.verdict, found.observed) == ("confirmed", found.count)


def test_the_least_k_is_the_first_in_whose_run_u_wins():
    mdp, K = rposat.load_mdp(ONE_ACTION), least_episodes(1, 1, 8)
    assert measure(PAPER, mdp, rposat.Settings(K), 0).episode == K
    short = measure(PAPER, mdp, rposat.Settings(K - 1), 0)
    assert (short.verdict, short.observed, short.largest_count) == ("inconclusive", None, K - 1)


@pytest.mark.parametrize("wrong", [lambda n: n - 1, lambda n: n + 1, lambda n: None])
def test_a_wrong_formula_is_contradicted(monkeypatch, wrong):
    monkeypatch.setattr(crossover, "crossover_count", lambda *sizes: wrong(crossover_count(*sizes[:5])))
    found = rposat.compare(ONE_ACTION, 10**5, agents="uniform", seeds=2, workers=1)
    assert (found.verdict, found.exit_code) == ("contradicted", 1)
