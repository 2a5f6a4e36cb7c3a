"""The run's seed reaches an agent's own draws, and the caller's generators are left alone."""

import pickle
import random
from dataclasses import asdict, replace

import numpy as np
import pytest

import rposat

SOURCES = {
    "np.random": lambda settings: np.random.random(),
    "random": lambda settings: random.random(),
    "settings.rng": lambda settings: settings.rng.random(),
    "a copy's rng": lambda settings: replace(settings, delta=0.5).rng.random(),
}


def draws(source, seed, fail=False):
    drawn = []

    class Drawing(rposat.RPOSAT):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            drawn.append(source(self.settings))

        def update(self, *episode):
            super().update(*episode)
            drawn.append(source(self.settings) / (not fail))

    rposat.run("bandit", 30, agent=Drawing, rng=seed, claims="well-formed")
    return drawn


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_one_seed_gives_one_sequence_of_draws(source):
    first = draws(source, 5)
    assert len(set(first)) == 31
    assert first == draws(source, 5) != draws(source, 6)


def test_the_global_streams_are_those_that_the_gate_has_always_given():
    assert draws(SOURCES["np.random"], 5) == np.random.RandomState(5).random(31).tolist()
    assert draws(SOURCES["random"], 5)[0] == random.Random(5).random()


def test_the_offered_generator_is_not_the_simulators():
    assert not set(draws(SOURCES["settings.rng"], 5)) & set(np.random.default_rng(5).random(200))


def test_the_callers_state_is_restored_even_after_an_error():
    np.random.seed(1)
    random.seed(1)
    draws(SOURCES["np.random"], 5)
    with pytest.raises(rposat.InputError, match="ZeroDivisionError"):
        draws(SOURCES["random"], 5, fail=True)
    assert (np.random.random(), random.random()) == (
        np.random.RandomState(1).random(),
        random.Random(1).random(),
    )


def test_settings_compare_and_store_as_before():
    plain = rposat.Settings(10)
    offered = plain.offering(np.random.default_rng(0))
    assert (offered, hash(offered), asdict(offered)) == (plain, hash(plain), asdict(plain))
    assert pickle.loads(pickle.dumps(offered)) == plain
