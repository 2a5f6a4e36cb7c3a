"""Gymnasium environments that other people write, wrap and register."""

import sys

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.envs.registration import EnvSpec, WrapperSpec
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv

from rposat.errors import InputError
from rposat.mdp import load_mdp, solve

# With one, two and three steps left, the values are (2, 0), (3.5, 2) and 2 + ¾·3.5 + ¼·2 = 5.125.
SHOP = {
    0: {0: [(0.75, 0, 2, False), (0.25, 1, 2, False)], 1: [(1, 0, 1, False)]},
    1: {0: [(1, 1, 0, False)], 1: [(1, 0, 0, False)]},
}


class Shop(gymnasium.Env):
    def __init__(self, table=SHOP, **attributes):
        self.P = table
        vars(self).update(attributes)


@pytest.fixture
def load(monkeypatch):
    def load(creator, options="", horizon=None, start=None, **registration):
        monkeypatch.setitem(gymnasium.registry, "Own-v0", EnvSpec("Own-v0", creator, **registration))
        return load_mdp(f"gym:Own-v0,{options}", horizon=horizon, start=start)

    return load


def value(mdp):
    return pytest.approx(solve(mdp).optimal_value)


def test_the_start_may_be_in_isd_or_given(load):
    assert value(load(lambda: Shop(isd=np.array([1.0, 0])), horizon=3)) == 5.125
    assert value(load(Shop, horizon=3, start=0)) == 5.125
    assert value(load(lambda: Shop(isd=[1, 0]), horizon=3, start=1)) == 3.5
    with pytest.raises(InputError, match=r"no start distribution.*--start"):
        load(Shop, horizon=3)


def test_a_table_of_lists(load):
    table = [list(actions.values()) for actions in SHOP.values()]
    assert value(load(lambda: Shop(table), horizon=3, start=0)) == 5.125


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({0: {"0": [(1, 0, 1, False)]}}, "the key '0' is not a whole number"),
        ({0: {0.5: [(1, 0, 1, False)]}}, "the key 0.5 is not a whole number"),
        ({0: {0: [(1, 7, 1, False)]}}, r"P\[0\]\[0\] leads to 7"),
        (np.ones((4, 2, 4)) / 4, "The table is not"),
        ({}, "empty"),
    ],
)
def test_faulty_tables(load, table, message):
    with pytest.raises(InputError, match=message):
        load(lambda: Shop(table), horizon=3, start=0)


@pytest.mark.parametrize("module", ["my_lakes", "my_lakes.py"])
def test_a_module_in_the_current_folder_registers_the_environment(module, tmp_path, monkeypatch, capsys):
    (tmp_path / "my_lakes.py").write_text(
        "import gymnasium\nprint('hello')\n"
        "gymnasium.register('Mine-v0', 'gymnasium.envs.toy_text:FrozenLakeEnv',"
        " kwargs={'is_slippery': False}, max_episode_steps=6)"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    try:
        assert value(load_mdp(f"gym:{module}:Mine-v0")) == 1  # The goal is six moves away.
        with pytest.raises(InputError, match="Did you mean Mine-v0"):
            load_mdp(f"gym:{module}:Mine-v1")
    finally:
        gymnasium.registry.pop("Mine-v0", None)
        sys.modules.pop("my_lakes", None)
    assert capsys.readouterr().out == ""
    with pytest.raises(InputError, match="Cannot import no_lakes"):
        load_mdp("gym:no_lakes:Mine-v0")


@pytest.mark.parametrize(
    ("default", "annotation", "text", "expected"),
    [
        (None, None, "false", False),
        (None, None, "No", False),
        (None, None, "0.2", 0.2),
        (None, None, "3", 3),
        (None, None, "N", "N"),
        (None, None, "'off'", "off"),
        (0, None, "False", False),
        (0, None, "0.2", 0.2),
        (0, None, "1/4", 0.25),
        (5, None, "None", None),
        (None, "bool | None", "0", False),
        (None, float | None, "1/4", 0.25),
        (None, str | None, "12", "12"),
        (None, list[int], "1/2", [1, 2]),
        ("on", None, "off", "off"),
        ("1", None, "2", "2"),
        ("auto", None, "2", 2),
        ((4, 4), None, "3/5", (3, 5)),
        ([0.5], None, "1/2", [1.0, 2.0]),
    ],
)
def test_options_are_typed(load, default, annotation, text, expected):
    received = []

    def creator(option=default):
        received.append(option)
        return Shop()

    creator.__annotations__ = {"option": annotation} if annotation else {}
    load(creator, f"option={text}", horizon=1, start=0)
    assert repr(received) == repr([expected])


class Lake(FrozenLakeEnv):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)


def test_constructors_with_kwargs(load):
    assert value(load(Lake, "is_slippery=f,reward_schedule=7/0/0", horizon=6)) == 7
    passed_on = load(lambda **kwargs: Lake(**kwargs), "is_slippery=false", horizon=6)
    assert value(passed_on) == 1
    assert "may ignore them: 'is_slippery'" in passed_on.notices[0]
    with pytest.raises(InputError, match="Did you mean is_slippery"):
        load(Lake, "is_slipery=false", horizon=6)


def changing(change):
    """A wrapper that passes each step's results through `change`, which also gets the step's number."""

    class Mine(gymnasium.Wrapper):
        def reset(self, **kwargs):
            self.steps = 0
            return super().reset(**kwargs)

        def step(self, action):
            self.steps += 1
            *results, info = super().step(action)
            return *change(self.steps, *results), info | {"chance": info["prob"]}

    return Mine


def with_box(env):
    env.observation_space = spaces.Box(0, 47, ())
    return env


class Elsewhere(gymnasium.Wrapper):
    def reset(self, **kwargs):
        observation, info = super().reset(**kwargs)
        self.unwrapped.s = 35
        return observation, info


class Choosy(gymnasium.Wrapper):
    def reset(self, **kwargs):
        while (first := super().reset(**kwargs))[0] != 36:
            pass
        return first


class FewerActions(gymnasium.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.action_space = spaces.Discrete(2)


@pytest.mark.parametrize(
    ("wrap", "message"),
    [
        (lambda env: wrappers.ClipReward(env, -0.5, 0.5), "ClipReward .* pays -0.5 in place of -1"),
        (wrappers.NormalizeReward, "NormalizeReward .* pays"),
        (lambda env: wrappers.TransformAction(env, lambda a: 3 - a, None), "TransformAction .* actions"),
        (lambda env: wrappers.StickyAction(env, 0.01), "StickyAction .* actions"),
        (lambda env: wrappers.TransformObservation(env, lambda s: s // 2, None), "TransformObs.* shows"),
        (lambda env: wrappers.TransformObservation(env, lambda s: [s // 2], None), "TransformObs.* shows"),
        (lambda env: wrappers.DelayObservation(env, 1), "DelayObservation .* shows"),
        (changing(lambda h, s, r, end, cut: (s, r + end, end, cut)), "Mine .* pays 0.0"),
        (changing(lambda h, s, r, end, cut: (s, r - (h == 20), end, cut)), "Mine .* step 20"),
        (changing(lambda h, s, r, end, cut: (s, r, end or r < -1, cut)), "Mine .* ends the episode"),
        (changing(lambda h, s, r, end, cut: (s, r, end, h == 9)), "Mine .* step 9, .* ends the episode"),
        (changing(lambda h, s, r, end, cut: (s, r, False, cut)), "Mine .* prolongs"),
        (changing(lambda *_: 1 / 0), "Mine could not be checked .*ZeroDivisionError"),
        (Elsewhere, "Elsewhere .* moves to state 35"),
        (Choosy, "Choosy .* chooses the start"),
        (lambda env: wrappers.MaxAndSkipObservation(with_box(env), 2), "MaxAndSkip.* several steps"),
        (FewerActions, r"FewerActions .* Discrete\(2\)"),
    ],
)
def test_a_wrapper_that_changes_the_mdp_is_named(load, wrap, message):
    with pytest.raises(InputError, match=f"The wrapper {message}"):
        load(lambda: wrappers.RecordEpisodeStatistics(wrap(CliffWalkingEnv())), horizon=20)


def test_the_wrappers_of_a_registration_count_too(load):
    clip = WrapperSpec("ClipReward", "gymnasium.wrappers:ClipReward", {"min_reward": -0.5, "max_reward": 0.5})
    with pytest.raises(InputError, match="ClipReward"):
        load(CliffWalkingEnv, horizon=20, additional_wrappers=(clip,))


@pytest.mark.parametrize(
    "wrap",
    [
        gymnasium.Wrapper,
        wrappers.RecordEpisodeStatistics,
        wrappers.Autoreset,
        wrappers.PassiveEnvChecker,
        wrappers.FlattenObservation,
        lambda env: wrappers.ClipReward(env, -100, 0),
        lambda env: wrappers.TimeLimit(env, 5),  # The horizon that is asked for replaces it.
        changing(lambda h, s, r, end, cut: (s, np.float32(r), end, h == 20)),
    ],
)
def test_a_harmless_wrapper_passes(load, wrap):
    assert value(load(lambda: wrap(CliffWalkingEnv()), horizon=20)) == -13  # Up, eleven right, and down.


def test_the_shortest_time_limit_is_the_horizon(load):
    assert value(load(lambda: wrappers.TimeLimit(CliffWalkingEnv(), 5), max_episode_steps=20)) == -5


def test_a_table_that_is_replaced_in_play_is_refused(load):
    class Redrawn(gymnasium.Wrapper):
        def reset(self, **kwargs):
            self.unwrapped.P = FrozenLakeEnv(is_slippery=False).P
            return super().reset(**kwargs)

    with pytest.raises(InputError, match="table changes"):
        load(lambda: Redrawn(FrozenLakeEnv()), horizon=6)


def test_a_subclass_must_play_its_table(load):
    class Taxed(CliffWalkingEnv):
        def __init__(self, tax=0, first=36):
            super().__init__()
            self.tax, self.first = tax, first

        def reset(self, **kwargs):
            super().reset(**kwargs)
            self.s = self.first
            return self.s, {}

        def step(self, action):
            state, reward, terminated, *rest = super().step(action)
            return state, reward - self.tax * terminated, terminated, *rest

    assert value(load(Taxed, horizon=20)) == -13
    assert value(load(Taxed, "first=35", horizon=20, start=35)) == -1
    with pytest.raises(InputError, match=r"class Taxed .* ends in state 47 and pays -3"):
        load(Taxed, "tax=2", horizon=20)
    with pytest.raises(InputError, match=r"class Taxed .* starts in state 35"):
        load(Taxed, "first=35", horizon=20)


def test_a_subclass_whose_rewards_depend_on_the_step_is_refused(load):
    class Discounted(CliffWalkingEnv):
        def reset(self, **kwargs):
            self.worth = 1
            return super().reset(**kwargs)

        def step(self, action):
            state, reward, *rest = super().step(action)
            reward, self.worth = reward * self.worth, self.worth / 2
            return state, reward, *rest

    assert value(load(Discounted, horizon=1)) == -1
    with pytest.raises(InputError, match=r"class Discounted .* pays -50?\.|pays -0.5"):
        load(Discounted, horizon=2)
