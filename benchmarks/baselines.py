"""What a skilled user would write by hand. Each gives regret by replication and agent."""

import math
import random

import numpy as np
import simpy


def argmax(values: list[float], rng: random.Random) -> int:
    top = max(values)
    if values.count(top) == 1:
        return values.index(top)
    return rng.choice([i for i, value in enumerate(values) if value == top])


def simpy_figure1(horizon: int, reps: int) -> np.ndarray:
    means = [arm / 10 for arm in range(10)]

    def replication(seed: int) -> list[float]:
        rng, env = random.Random(seed), simpy.Environment()
        counts, totals, regret, earned = [0.0] * 10, [0.0] * 10, [0.0, 0.0], [0.0, 0.0]

        def pull(agent: int, arm: int) -> float:
            reward = float(rng.random() < means[arm])
            earned[agent] += reward
            regret[agent] += 0.9 - means[arm]
            return reward

        def explorer():
            for t in range(1, horizon + 1):
                yield env.timeout(1)
                log = math.log(t)
                index = [
                    s / n + math.sqrt(log / n) if n else math.inf
                    for s, n in zip(totals, counts, strict=False)
                ]
                arm = argmax(index, rng)
                counts[arm] += 1
                totals[arm] += pull(0, arm)

        def rider():
            for _ in range(horizon):
                yield env.timeout(1)
                pull(1, argmax(counts, rng))

        env.process(rider())  # first, so that it does not see the same round's pull
        env.process(explorer())
        env.run()
        return regret

    return np.array([replication(seed) for seed in range(reps)])
