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
from freeriding.files.table import Table
from freeriding.named import named
from freeriding.policies.contextual import LinearGreedy, RidgeGreedy, UCBMeanGreedy
from freeriding.policies.explorers import (
    UCB,
    EpochExploreThenCommit,
    Fixed,
    GaussianThompson,
    GiveUp,
    Greedy,
)
from freeriding.policies.riders import CountGreedy, SampleAugmentingMeanGreedy
from freeriding.policy import HIDDEN, SELF, Neighbour, Policy, Pull, Turn, View, argmax
from freeriding.result import VERSION as __version__
from freeriding.result import Result, check_free, load
from freeriding.rng import Rng
from freeriding.runner import run
from freeriding.scenario import Agent, Scenario

__all__ = [
    "HIDDEN",
    "SELF",
    "UCB",
    "Agent",
    "Arms",
    "Bernoulli",
    "Binomial",
    "CannotCompile",
    "CountGreedy",
    "Discrete",
    "EpochExploreThenCommit",
    "FallbackWarning",
    "Fixed",
    "FreeridingError",
    "Gaussian",
    "GaussianThompson",
    "GiveUp",
    "Greedy",
    "LinearDiscrete",
    "LinearGaussian",
    "LinearGreedy",
    "Neighbour",
    "Policy",
    "Pull",
    "Result",
    "RidgeGreedy",
    "Rng",
    "SampleAugmentingMeanGreedy",
    "Scenario",
    "Table",
    "Turn",
    "UCBMeanGreedy",
    "View",
    "__version__",
    "argmax",
    "check_free",
    "checks",
    "explain",
    "load",
    "named",
    "run",
]
