"""Correct optimistic learners as public code tends to write them: in rewards, and with Q not clipped."""

import numpy as np


class Ucbvi:
    """It reports the plan that it played. `unvisited` is the Q of a cell with no data."""

    unvisited = None

    def __init__(self, S, A, H, settings):
        logarithm = np.log(10 * S * A * H * H * settings.episodes / settings.delta)
        self.width = settings.bonus_scale * H * np.sqrt(S * logarithm)
        self.counts, self.paid = np.zeros((H, S, A, S)), np.zeros((H, S, A))
        self.plan()

    def restore(self, snapshot):
        self.counts[tuple(snapshot.transitions.T)] = snapshot.transition_counts
        self.paid = snapshot.cost_sums
        self.plan()

    def model(self):
        return self.counts, self.paid

    def plan(self):
        counts, paid = self.model()
        H, S, A = paid.shape
        self.planned_with = counts.sum(axis=-1)
        n = np.maximum(self.planned_with, 1)
        self.next_q, self.next_v = np.zeros((H, S, A)), np.zeros((H + 1, S))
        for h in reversed(range(H)):
            q = (paid[h] + counts[h] @ np.minimum(self.next_v[h + 1], 1e6) + self.width * np.sqrt(n[h])) / n[
                h
            ]
            self.next_q[h] = np.where(self.planned_with[h] > 0, q, self.unvisited or H + self.width)
            self.next_v[h] = self.value(self.next_q[h], H)
        self.policy = self.choose(self.next_q)

    def value(self, q, H):
        return q.max(axis=-1)

    def choose(self, q):
        return np.eye(q.shape[-1])[q.argmax(axis=-1)]

    def is_due(self):
        return True

    def update(self, states, actions, rewards):
        self.q, self.v = self.next_q, self.next_v[:-1]
        cells = np.arange(len(actions)), states[:-1], actions
        self.counts[*cells, states[1:]] += 1
        self.paid[cells] += rewards
        if self.is_due():
            self.plan()


class CapsOnlyV(Ucbvi):
    """V is capped at H, whatever the step."""

    def value(self, q, H):
        return np.minimum(q.max(axis=-1), H)


class InfiniteAtFirst(Ucbvi):
    unvisited = np.inf


class Doubling(Ucbvi):
    """As UCRL2, it plans again only when some count has doubled."""

    def is_due(self):
        return (self.counts.sum(axis=-1) >= np.maximum(2 * self.planned_with, 1)).any()


class EveryTwenty(Ucbvi):
    def is_due(self):
        return self.counts[0].sum() % 20 == 0


class QLearning:
    """Jin et al. (2018) with Hoeffding's bonus: Q starts at H at every step, and only V is capped."""

    def __init__(self, S, A, H, settings):
        self.width = settings.bonus_scale * np.sqrt(
            H**3 * np.log(S * A * H * settings.episodes / settings.delta)
        )
        self.table, self.n, self.H = np.full((H, S, A), float(H)), np.zeros((H, S, A)), H

    @property
    def policy(self):
        return np.eye(self.table.shape[-1])[self.table.argmax(axis=-1)]

    def update(self, states, actions, rewards):
        H = self.H
        self.q, self.v = self.table.copy(), np.minimum(self.table.max(axis=-1), H)
        cells = np.arange(H), states[:-1], actions
        self.n[cells] += 1
        n, next_v = self.n[cells], np.append(self.v[np.arange(1, H), states[1:-1]], 0)
        self.table[cells] += (
            (H + 1) / (H + n) * (rewards + next_v + self.width / np.sqrt(n) - self.table[cells])
        )
