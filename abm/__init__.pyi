from . import analysis, checks, intervals, scenarios
from .errors import CannotCompile, FallbackWarning, FreeridingError, ScenarioWarning, explain
from .files.graphs import read_graph
from .files.table import Table
from .introspection.copying import independent
from .introspection.ownership import by_value
from .model.agent import Agent
from .model.arms import (
    Arms,
    Bernoulli,
    Binomial,
    Discrete,
    Gaussian,
    LinearDiscrete,
    LinearGaussian,
)
from .model.network import shows
from .model.policy import HIDDEN, SELF, Batch, Neighbour, Policy, Pull, Turn, View, argmax
from .model.rng import Rng
from .model.scenario import Scenario
from .notebook import duration, shown
from .policies.contextual import LinearGreedy, LinUCB, RidgeGreedy, UCBMeanGreedy
from .policies.explorers import (
    UCB,
    EpochExploreThenCommit,
    Fixed,
    GaussianThompson,
    GiveUp,
    Greedy,
)
from .policies.nested import pull_by_pull
from .policies.riders import (
    CountGreedy,
    Imitate,
    Plurality,
    SampleAugmentingMeanGreedy,
    ShortlistUCB,
)
from .policies.standard import KLUCB, EpsilonGreedy, Exp3, Thompson, Uniform
from .provenance.origin import named, parse_policy
from .results.folders import check_free, new_folder, sha256
from .results.result import Result, __version__, load
from .running.single import run

__all__ = [
    "HIDDEN",
    "KLUCB",
    "SELF",
    "UCB",
    "Agent",
    "Arms",
    "Batch",
    "Bernoulli",
    "Binomial",
    "CannotCompile",
    "CountGreedy",
    "Discrete",
    "EpochExploreThenCommit",
    "EpsilonGreedy",
    "Exp3",
    "FallbackWarning",
    "Fixed",
    "FreeridingError",
    "Gaussian",
    "GaussianThompson",
    "GiveUp",
    "Greedy",
    "Imitate",
    "LinUCB",
    "LinearDiscrete",
    "LinearGaussian",
    "LinearGreedy",
    "Neighbour",
    "Plurality",
    "Policy",
    "Pull",
    "Result",
    "RidgeGreedy",
    "Rng",
    "SampleAugmentingMeanGreedy",
    "Scenario",
    "ScenarioWarning",
    "ShortlistUCB",
    "Table",
    "Thompson",
    "Turn",
    "UCBMeanGreedy",
    "Uniform",
    "View",
    "__version__",
    "analysis",
    "argmax",
    "by_value",
    "check_free",
    "checks",
    "duration",
    "explain",
    "independent",
    "intervals",
    "load",
    "named",
    "new_folder",
    "parse_policy",
    "pull_by_pull",
    "read_graph",
    "run",
    "scenarios",
    "sha256",
    "shown",
    "shows",
]
