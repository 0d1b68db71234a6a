from . import analysis, checks, intervals, scenarios
from .composing.editing import edit
from .composing.joining import compose
from .composing.story import Layout, Role, Story, TownOptions
from .errors import CannotCompile, FallbackWarning, FreeridingError, ScenarioWarning
from .files.graphs import read_graph
from .files.table import Table
from .introspection.copying import independent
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
from .model.phases import Phases
from .model.policy import HIDDEN, SELF, Batch, Message, Neighbour, Policy, Pull, Turn, View, argmax
from .model.relaying import relayed
from .model.rng import Rng
from .model.scenario import Scenario
from .policies.contextual import LinearGreedy, LinUCB, RidgeGreedy, UCBMeanGreedy
from .policies.cooperative import CoopUCB, GosInE
from .policies.explorers import (
    UCB,
    EpochExploreThenCommit,
    Fixed,
    GaussianThompson,
    GiveUp,
    Greedy,
)
from .policies.forgetting import DiscountedUCB, SlidingWindowUCB
from .policies.nested import Wrapper, pull_by_pull
from .policies.reporters import MedianGreedy, Reciprocator, Selective, Shill
from .policies.riders import (
    CountGreedy,
    Imitate,
    Plurality,
    SampleAugmentingMeanGreedy,
    ShortlistUCB,
)
from .policies.standard import KLUCB, EpsilonGreedy, Exp3, Thompson, Uniform
from .provenance.origin import named
from .results.result import Answer, Result, Sweep, load
from .running.single import run
from .version import __version__

__all__ = [
    "HIDDEN",
    "KLUCB",
    "SELF",
    "UCB",
    "Agent",
    "Answer",
    "Arms",
    "Batch",
    "Bernoulli",
    "Binomial",
    "CannotCompile",
    "CoopUCB",
    "CountGreedy",
    "DiscountedUCB",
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
    "GosInE",
    "Greedy",
    "Imitate",
    "Layout",
    "LinUCB",
    "LinearDiscrete",
    "LinearGaussian",
    "LinearGreedy",
    "MedianGreedy",
    "Message",
    "Neighbour",
    "Phases",
    "Plurality",
    "Policy",
    "Pull",
    "Reciprocator",
    "Result",
    "RidgeGreedy",
    "Rng",
    "Role",
    "SampleAugmentingMeanGreedy",
    "Scenario",
    "ScenarioWarning",
    "Selective",
    "Shill",
    "ShortlistUCB",
    "SlidingWindowUCB",
    "Story",
    "Sweep",
    "Table",
    "Thompson",
    "TownOptions",
    "Turn",
    "UCBMeanGreedy",
    "Uniform",
    "View",
    "Wrapper",
    "__version__",
    "analysis",
    "argmax",
    "checks",
    "compose",
    "edit",
    "independent",
    "intervals",
    "load",
    "named",
    "pull_by_pull",
    "read_graph",
    "relayed",
    "run",
    "scenarios",
    "shows",
]
