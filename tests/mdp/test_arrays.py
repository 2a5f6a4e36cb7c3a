"""`MDP.from_arrays`, with arrays as people and other libraries lay them out."""

from collections import UserList, deque
from itertools import product

import numpy as np
import pytest
from scipy import sparse

from rposat.errors import InputError
from rposat.mdp import MDP, solve

# State 0 pays 1 and is left with probability 1/2, so three steps earn 1 + 1/2 + 1/4.
P, R = [[[0.5, 0.5]], [[0, 1]]], [[1], [0]]


def value(*arrays, **options):
    return solve(MDP.from_arrays(*arrays, **options)).optimal_value


@pytest.mark.parametrize(
    ("transitions", "rewards"),
    [
        (P, R),
        (np.array(P), np.array(R)),
        (np.array(P, np.float32), np.array(R, np.float32)),
        (np.asfortranarray(P), np.array(R, bool)),
        ([P] * 3, [R] * 3),
        (P, [R] * 3),
        ([[["1/2", "50%"]], [[0, "1"]]], R),
        (sparse.csr_matrix([[0.5, 0.5], [0, 1]]), sparse.csr_matrix(R)),
        ([sparse.csr_array(rows) for rows in P], R),
        (sparse.coo_array(([0.25, 1, 0.5, 0.25, 0], ([0, 1, 0, 0, 1], [1, 1, 0, 1, 0]))), R),
    ],
)
def test_every_spelling_gives_the_same_value(transitions, rewards):
    assert value(transitions, rewards=rewards, horizon=3) == 1.75


def forest(S):
    """pymdptoolbox's example, from its description: wait (with fire one year in ten) or cut."""
    transitions, rewards = np.zeros((2, S, S)), np.zeros((S, 2))
    transitions[0, np.arange(S), np.minimum(np.arange(S) + 1, S - 1)] = 0.9
    transitions[:, :, 0] = [[0.1], [1]]
    rewards[1:, 1] = 1
    rewards[-1] = 4, 2
    return transitions, rewards


@pytest.mark.parametrize(
    "pack",
    [
        np.asarray,
        lambda arrays: [sparse.csr_matrix(array) for array in arrays],
        lambda arrays: np.fromiter(map(sparse.csr_matrix, arrays), dtype=object),
    ],
)
def test_pymdptoolbox_layout(pack):
    transitions, rewards = forest(5)
    by_transition = np.repeat(rewards.T[:, :, None], 5, axis=2)
    for given in (rewards, rewards.tolist(), rewards.T.tolist(), pack(by_transition)):
        # As pymdptoolbox and QuantEcon both compute it.
        found = value(pack(transitions), rewards=given, horizon=10, layout="ASS")
        assert found == pytest.approx(16.0893, abs=5e-5)


def test_pymdptoolbox_rewards_by_state_or_by_transition():
    transitions = [[[0.25, 0.75], [0, 1]]]
    assert value(transitions, rewards=[1, 0], horizon=2, layout="ASS") == 1.25
    by_transition = MDP.from_arrays(transitions, rewards=[[[8, 4], [99, 0]]], horizon=1, layout="ASS")
    assert solve(by_transition).optimal_value == 5
    assert by_transition.units.high == 8  # 99 is never paid.


def test_the_layout_is_never_guessed():
    # Read as SAS, each state stays put. Read as ASS, action 1 leads to state 1, which pays.
    transitions, rewards = [[[1, 0], [1, 0]], [[0, 1], [0, 1]]], [[0, 0], [1, 1]]
    assert value(transitions, rewards=rewards, horizon=2) == 0
    assert value(transitions, rewards=np.array(rewards), horizon=2, layout="ASS") == 1
    with pytest.raises(InputError, match="With S = A, a list of rewards"):
        value(transitions, rewards=rewards, horizon=2, layout="ASS")
    with pytest.raises(InputError, match="layout='ASS'"):
        MDP.from_arrays(*forest(5), horizon=10)


def test_quantecon_marks_a_missing_action_with_minus_infinity():
    # State 1 can only stay and lose 2. From state 0, waiting first earns 3 + (4 − 2)/2; leaving, 4 − 2.
    transitions = [[[0.5, 0.5], [0, 1]], [[0, 1], [0, 0]]]
    mdp = MDP.from_arrays(transitions, rewards=[[3, 4], [-2, -np.inf]], horizon=2)
    assert solve(mdp).optimal_value == pytest.approx(4)
    assert mdp.expect_next(0, np.array([0, 1]))[1].tolist() == [1, 1]
    assert "state 1, action 1 repeats" in mdp.notices[0]


@pytest.mark.parametrize(
    ("kind", "payoffs", "costs", "best"),
    [
        ("costs", [0.25, 0.5], [0.25, 0.5], 0.75),
        ("rewards", [0.9, 1.0], [0.1, 0], 3),
        ("rewards", [0, 0], [1, 1], 0),
        ("costs", [2, 8], [0.25, 1], 6),
        ("costs", [-1, 3], [0, 1], -3),
        ("rewards", [2, 8], [0.75, 0], 24),
        ("rewards", [-1, -4], [0.25, 1], -3),
        ("rewards", [5, 5], [0, 0], 15),
    ],
)
def test_payoffs_are_mapped_to_costs_and_back(kind, payoffs, costs, best):
    mdp = MDP.from_arrays([[[1], [1]]], horizon=3, **{kind: [payoffs]})
    assert mdp.costs[0, 0] == pytest.approx(costs)
    assert solve(mdp).optimal_value == pytest.approx(best)
    assert mdp.maximises == (kind == "rewards")


@pytest.mark.parametrize(
    ("row", "noticed"),
    [
        ([0.7, 0.2, 0.1], False),
        (np.random.default_rng(0).dirichlet(np.ones(200)), False),
        (np.float32([0.7, 0.2, 0.1]), False),
        ([0.3333] * 3, True),
        ([0.333] * 3, True),
    ],
)
def test_rounded_rows_are_accepted(row, noticed):
    S = len(row)
    mdp = MDP.from_arrays([[row]] * S, np.ones((S, 1)), horizon=5)
    assert solve(mdp).optimal_cost == pytest.approx(5, abs=1e-12)
    assert ["renormalised" in notice for notice in mdp.notices] == [True] * noticed


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"transitions": [[[0, 0]], P[1]]}, "state 0, action 0, the probabilities sum to 0, not 1"),
        ({"transitions": [[[0.5, 0.4]], P[1]]}, "state 0, action 0, the probabilities sum to 0.9,"),
        ({"transitions": [[[1.5, -0.5]], P[1]]}, "state 0, action 0, .* is 1.5"),
        ({"transitions": [P, P, [P[0], [[-0.5, 1]]]]}, "step 3, state 1, action 0, .* is -0.5"),
        ({"rewards": [[1], [np.nan]]}, "state 1, action 0, the reward is nan"),
        ({"rewards": [[1], [-np.inf]]}, "state 1, action 0, the reward is -inf"),
        ({"rewards": [[1e308], [-1e308]]}, r"the reward is 1e\+308"),
        ({"rewards": [[1], [None]]}, r"rewards\[1\]\[0\] must be a number"),
        ({"rewards": [[1, 0]]}, r"\[S, A\] = \[2, 1\]"),
        ({"rewards": np.array(R) * 1j}, "real numbers"),
        ({"rewards": [R, R]}, "step-dependent, with H = 2"),
        ({"rewards": [R, R], "transitions": [P] * 3}, r"\[H, S, A\] = \[3, 2, 1\]"),
        ({"rewards": None}, "neither"),
        ({"costs": R}, "both"),
        ({"transitions": [[[0.5, 0.5]], [[1]]]}, r"transitions\[1\] has shape \[1, 1\]"),
        ({"transitions": []}, "must be an array with entries"),
        ({"transitions": sparse.coo_array((10**9, 10**9))}, "states; the limit"),
        ({"horizon": None}, "no horizon"),
        ({"layout": "AAS"}, "Unknown layout"),
    ],
)
def test_faults_are_named_and_placed(change, message):
    with pytest.raises(InputError, match=message):
        MDP.from_arrays(**{"transitions": P, "rewards": R, "horizon": 3} | change)


# The shop: in state 0, work pays 2 and breaks it one time in four, and rest pays 1. Rest mends state 1.
# With one, two and three steps left, the values are (2, 0), (3.5, 2) and 2 + ¾·3.5 + ¼·2 = 5.125.
SHOP_P, SHOP_R = np.array([[[0.75, 0.25], [1, 0]], [[0, 1], [1, 0]]]), np.array([[2.0, 1], [0, 0]])


def boxed(parts):
    return np.fromiter(parts, dtype=object)


class Frame:
    """What rposat sees of a pandas object: an array, and labels along its axes."""

    def __init__(self, array, *axes):
        self.array, self.axes, self.ndim = array, axes, array.ndim

    def __array__(self, dtype=None, copy=None):
        return self.array


CONTAINERS = [list, tuple, deque, UserList, boxed, lambda parts: Frame(boxed(parts))]


@pytest.mark.parametrize("pack", [np.asarray, np.ndarray.tolist, sparse.csr_array])
@pytest.mark.parametrize("rewards", [SHOP_R, SHOP_R.ravel(), [2, 1, 0, 0]])
def test_quantecons_state_action_form(pack, rewards):
    assert value(pack(SHOP_P.reshape(4, 2)), rewards=rewards, horizon=3) == 5.125


@pytest.mark.parametrize("pack", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("pairs", [[(0, 0), (1, 0), (0, 1), (1, 1)], [(1, 1), (0, 0)]])
def test_quantecons_pairs_in_any_order_and_with_gaps(pack, pairs):
    s, a = np.transpose(pairs)
    given = {"horizon": 3, "s_indices": s, "a_indices": a}
    assert value(pack(SHOP_P[s, a]), rewards=SHOP_R[s, a], **given) == 5.125
    assert value(pack(SHOP_P[s, a]), -SHOP_R[s, a], **given) == -5.125


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"a_indices": None}, "together"),
        ({"layout": "ASS"}, "no other layout"),
        ({"s_indices": None, "a_indices": None}, r"not \[3, 2\].*pass s_indices"),
        ({"s_indices": [1, 1, 2]}, "Pair 2 is state 2, action 1. Count from 0"),
        ({"s_indices": [0, 0.5, 1]}, "s_indices must hold indices"),
        ({"a_indices": [0, 0, 1]}, "state 0, action 0 is given twice"),
        ({"s_indices": [0, 0, 0], "a_indices": [0, 1, 2]}, "State 1 is not in s_indices"),
        ({"a_indices": [0, 1, 10**12]}, "the limit"),
        ({"rewards": SHOP_R}, r"they have \[3, 2\], \[2, 2\], \[3\], \[3\]"),
    ],
)
def test_faulty_pairs(change, message):
    given = {"rewards": [2, 1, 0], "s_indices": [0, 0, 1], "a_indices": [0, 1, 1], "horizon": 3}
    with pytest.raises(InputError, match=message):
        MDP.from_arrays([[0.75, 0.25], [1, 0], [1, 0]], **given | change)


def test_mdptoolbox_has_the_action_last_or_a_matrix_for_each():
    transitions, by_transition = SHOP_P.transpose(0, 2, 1), np.repeat(SHOP_R[:, None, :], 2, axis=1)

    def forms(array):
        cells = list(array.transpose(2, 0, 1))
        return array, array.tolist(), cells, [sparse.csr_array(cell) for cell in cells]

    for given, rewards in product(forms(transitions), (SHOP_R, *forms(by_transition))):
        assert value(given, rewards=rewards, horizon=3, layout="SSA") == 5.125


@pytest.mark.parametrize("layout", ["SAS", "ASS"])
@pytest.mark.parametrize("S", [2, 5])
def test_mdptoolbox_axes_under_another_layout_get_a_hint(layout, S):
    transitions, rewards = forest(S)
    with pytest.raises(InputError, match=r"axes are \[S, S, A\].*layout='SSA'"):
        value(transitions.transpose(1, 2, 0), rewards=rewards, horizon=3, layout=layout)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("vector", [np.asarray, list, deque, lambda row: sparse.csr_array([row])])
def test_a_vector_for_each_action_is_treated_alike_in_every_container(container, vector):
    with pytest.raises(InputError, match=r"With S = A.*ambiguous"):
        value(SHOP_P.swapaxes(0, 1), rewards=container(map(vector, SHOP_R.T)), horizon=3, layout="ASS")
    transitions, rewards = forest(5)
    matrices = container(map(sparse.csr_array, transitions))
    found = value(matrices, rewards=container(map(vector, rewards.T)), horizon=10, layout="ASS")
    assert found == pytest.approx(16.0893, abs=5e-5)


def test_only_a_matrix_of_numbers_is_states_by_actions():
    frames = [Frame(SHOP_R.astype(kind), [0, 1], ["work", "rest"]) for kind in (float, object)]
    for rewards in (SHOP_R, sparse.csr_array(SHOP_R), *frames):
        assert value(SHOP_P.swapaxes(0, 1), rewards=rewards, horizon=3, layout="ASS") == 5.125
    with pytest.raises(InputError, match="ambiguous"):
        value(SHOP_P.swapaxes(0, 1), rewards=np.array(SHOP_R.T, object), horizon=3, layout="ASS")


@pytest.mark.parametrize("container", [lambda array: array, *CONTAINERS])
@pytest.mark.parametrize(
    ("rewards", "message"),
    [
        (np.ma.masked_equal(SHOP_R, 1), r"rewards\[0\]\[1\] must be a number"),
        (SHOP_R + 1j, "must (be a number|hold real numbers)"),
        (np.array([[2, None], [0, 0]]), r"rewards\[0\]\[1\] must be a number"),
    ],
)
@pytest.mark.filterwarnings("ignore")  # As in a user's program, where a warning stops nothing.
def test_what_is_not_a_real_number_is_refused_in_every_container(container, rewards, message):
    with pytest.raises(InputError, match=message):
        value(SHOP_P, rewards=container(rewards), horizon=3)


def test_labels_that_contradict_the_positions_are_refused():
    with pytest.raises(InputError, match="labels of start are out of order: 1, 0"):
        value(SHOP_P, rewards=SHOP_R, horizon=3, start=Frame(np.array([1, 0]), [1, 0]))
    matrices = [Frame(matrix, ["ok", "broken"], ["broken", "ok"]) for matrix in SHOP_P.swapaxes(0, 1)]
    with pytest.raises(InputError, match=r"labels of transitions\[0\] are out of order"):
        value(matrices, rewards=SHOP_R, horizon=3, layout="ASS")
