"""Figure 1 in SMPyBandits and in Mesa, which need an environment of their own.

python -m venv rivals
rivals/bin/pip install SMPyBandits==0.9.7 scipy==1.13.1 numpy==1.26.4 mesa networkx simpy
python benchmarks/rivals.py rivals/bin/python
"""

import json
import random
import statistics
import subprocess
import sys
import time

import plain_simpy as plain

HORIZON = 100_000


def smpybandits() -> float:
    from SMPyBandits.Policies import UCBalpha

    explorer, rider, rng = UCBalpha(10, alpha=2), plain.CountGreedy(), random.Random(0)
    explorer.startGame()
    for t in range(HORIZON):
        rider.learn(None, copied := rider.choose(t, rng), rng.random() < plain.MEANS[copied])
        arm = explorer.choice()
        explorer.getReward(arm, reward := float(rng.random() < plain.MEANS[arm]))
        rider.learn(0, arm, reward)
    return sum(
        pulls * (0.9 - mean) for pulls, mean in zip(explorer.pulls, plain.MEANS, strict=True)
    )


def mesa() -> float:
    import mesa

    class Diner(mesa.Agent):
        def __init__(self, model: mesa.Model, policy: plain.UCB, audience: list) -> None:
            super().__init__(model)
            self.policy, self.audience, self.regret = policy, audience, 0.0

        def step(self, t: int) -> None:
            arm = self.policy.choose(t, self.random)
            reward = float(self.random.random() < plain.MEANS[arm])
            self.regret += 0.9 - plain.MEANS[arm]
            self.policy.learn(None, arm, reward)
            for observer in self.audience:
                observer.policy.learn(0, arm, reward)

    model = mesa.Model(seed=0)
    explorer = Diner(model, plain.UCB(), [Diner(model, plain.CountGreedy(), [])])
    for t in range(1, HORIZON + 1):
        model.agents.do("step", t)  # the rider was made first, so it sees no pull of this round
    return explorer.regret


def timed(run, reps: int = 1) -> tuple[float, float]:
    """The median of seven, in seconds a replication, and the explorer's regret."""
    times = []
    for _ in range(7):
        start = time.perf_counter()
        regret = run()
        times.append((time.perf_counter() - start) / reps)
    return statistics.median(times), float(regret)


if sys.argv[1:] == ["--measure"]:
    print(json.dumps({"SMPyBandits": timed(smpybandits), "Mesa": timed(mesa)}))
else:
    import freeriding as fr
    from freeriding import analysis, scenarios

    town = scenarios.figure1(horizon=HORIZON)
    ours, paid = timed(lambda: analysis.summary(fr.run(town, reps=200, jobs=1))["mean"][0], 200)
    printed = subprocess.check_output([sys.argv[1], __file__, "--measure"], text=True)
    for name, (theirs, regret) in json.loads(printed.splitlines()[-1]).items():
        print(f"Against {name}: {theirs / ours:.0f}× (regret {regret:.0f}, and ours {paid:.0f})")
