"""When learners can watch each other, who pays for exploration and who rides free?"""

from freeriding import checks
from freeriding.arms import (
    Arms,
    Bernoulli,
    Binomial,
    Discrete,
    Gaussian,
    LinearDiscrete,
    LinearGaussian,
)
from freeriding.errors import CannotCompile, FallbackWarning, FreeridingError, explain
from freeriding.files.graphs import read_graph
from freeriding.files.table import Table
from freeriding.folders import check_free, new_folder
from freeriding.named import named, parse_policy, sha256
from freeriding.network import shows
from freeriding.parallel import by_value
from freeriding.policies.contextual import LinearGreedy, LinUCB, RidgeGreedy, UCBMeanGreedy
from freeriding.policies.explorers import (
    UCB,
    EpochExploreThenCommit,
    Fixed,
    GaussianThompson,
    GiveUp,
    Greedy,
)
from freeriding.policies.riders import (
    CountGreedy,
    Imitate,
    Plurality,
    SampleAugmentingMeanGreedy,
    ShortlistUCB,
)
from freeriding.policies.standard import KLUCB, EpsilonGreedy, Exp3, Thompson, Uniform
from freeriding.policy import HIDDEN, SELF, Batch, Neighbour, Policy, Pull, Turn, View, argmax
from freeriding.result import VERSION as __version__
from freeriding.result import Result, load
from freeriding.rng import Rng
from freeriding.runner import run
from freeriding.scenario import Agent, Scenario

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
    "ShortlistUCB",
    "Table",
    "Thompson",
    "Turn",
    "UCBMeanGreedy",
    "Uniform",
    "View",
    "__version__",
    "argmax",
    "by_value",
    "check_free",
    "checks",
    "explain",
    "load",
    "named",
    "new_folder",
    "parse_policy",
    "read_graph",
    "run",
    "sha256",
    "shows",
]
