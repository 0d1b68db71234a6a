"""Time the whole of fr.run on one core, beside a plain SimPy loop."""

import time

from baselines import simpy_figure1

import freeriding as fr
from freeriding import scenarios

town = scenarios.figure1(horizon=100_000)
fr.run(town, reps=1)
ours = plain = float("inf")
for _ in range(5):  # in turns, so that a busy machine slows both
    start = time.perf_counter()
    fr.run(town, reps=200, jobs=1)
    middle = time.perf_counter()
    simpy_figure1(100_000, 2)
    ours, plain = min(ours, (middle - start) / 200), min(plain, (time.perf_counter() - middle) / 2)
print(f"Figure 1: fr.run is {plain / ours:.0f} times as fast as a plain SimPy loop")
print(f"({ours / 2e5 * 1e9:.0f} ns against {plain / 2e5 * 1e9:.0f} ns for each pull)")
