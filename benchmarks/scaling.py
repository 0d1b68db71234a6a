"""How time and memory grow, and what compiling and starting cost. Peak memory is Linux's."""

import inspect
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import networkx as nx
import numpy as np

import freeriding as fr
from freeriding import scenarios

ARMS = fr.Bernoulli(np.arange(10) / 10)


def as_a_users(policy: type) -> type:
    """A built-in policy's very source, defined again outside the package."""
    scope = vars(sys.modules[policy.__module__]) | {"__name__": __name__}
    exec(inspect.getsource(policy), scope)
    return scope[policy.__name__]


def seconds(*runs: Callable[[], object], turns: int = 3) -> np.ndarray:
    """Each one's median, taken in turns."""
    times = np.empty((turns, len(runs)))
    for turn, i in np.ndindex(times.shape):
        start = time.perf_counter()
        runs[i]()
        times[turn, i] = time.perf_counter() - start
    return np.median(times, axis=0)


def listening(agents: int, links: int, horizon: int) -> tuple[float, float]:
    """Seconds and peak MB of one run. `links` for each agent; with 0, a board that all read."""
    graph = nx.barabasi_albert_graph(agents, links, seed=0) if links else nx.star_graph(agents)
    if not links:
        graph.nodes[0]["board"] = True
    cast = dict.fromkeys(range(not links, len(graph)), fr.UCB(listen=True))
    town = fr.Scenario(ARMS, cast, graph, horizon=horizon)
    fr.run(fr.Scenario(ARMS, {0: fr.UCB()}), reps=1, engine="compiled")
    (taken,) = seconds(lambda: fr.run(town, reps=1, jobs=1, checkpoints=[]), turns=5)
    return taken, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def apart(*size: int) -> tuple[float, float]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(listening, *size).result()


def cold(graph: str) -> float:
    """Seconds to compile a policy whose state is sized by the neighbours, with an empty cache."""
    code = (
        "import time, networkx as nx, freeriding as fr\n"
        f"graph = nx.{graph}\n"
        "town = fr.Scenario(fr.Bernoulli([0, 1]), dict.fromkeys(graph, fr.Plurality()), graph)\n"
        "start = time.perf_counter()\n"
        "fr.run(town.replace(horizon=2), reps=1, engine='compiled')\n"
        "print(time.perf_counter() - start)"
    )
    with tempfile.TemporaryDirectory() as cache:
        env = os.environ | {"NUMBA_CACHE_DIR": cache}
        return float(subprocess.check_output([sys.executable, "-c", code], env=env))


def command(*args: str) -> Callable[[], object]:
    def run() -> None:
        with tempfile.TemporaryDirectory() as folder:
            words = [sys.executable, "-m", "freeriding.cli", *args]
            subprocess.run(words, cwd=folder, capture_output=True, check=True)

    return run


def main() -> None:
    town = scenarios.figure1(horizon=100_000)
    own = town.replace(
        agents={"explorer": as_a_users(fr.UCB)(alpha=2), "rider": as_a_users(fr.CountGreedy)()}
    )
    runs = [(town, 1), (town, 2), (own, 1)]
    one, two, mine = seconds(
        *(lambda t=t, j=j: fr.run(t, reps=256, jobs=j) for t, j in runs), turns=15
    )
    print(f"Two cores against one: {one / two:.2f}× as fast")
    print(f"A user's own policy against the built-in: {mine / one:.2f}× the time")

    base, memory = apart(10_000, 5, 300)
    print(f"10,000 agents, 100,000 edges, 300 rounds: {base:.2f} s, {memory:.0f} MB")
    sizes = {"agents": (100_000, 5, 300), "edges": (10_000, 50, 300), "rounds": (10_000, 5, 3000)}
    for what, size in sizes.items():
        taken, memory = apart(*size)
        print(f"  Ten times the {what}: {taken / base:.1f}× the time, {memory:.0f} MB")
    small, large = (apart(readers, 0, 1000)[0] for readers in (1000, 10_000))
    print(f"A board of 10,000 against 1,000: {large / small:.1f}× the time ({large:.1f} s)")

    few, many = cold("cycle_graph(200)"), cold("havel_hakimi_graph([*range(1, 101)] * 2)")
    print(f"Compiling for 100 distinct degrees against one: {many / few:.2f}× the time")
    helped, ran = seconds(command("--help"), command("run", "figure1", "--reps", "100"))
    print(
        f"freeriding --help: {helped:.2f} s; all of freeriding run figure1 --reps 100: {ran:.2f} s"
    )


if __name__ == "__main__":
    main()
