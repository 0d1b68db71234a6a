"""When learners can watch each other, who pays for exploration and who rides free?"""

from . import checks
from .arms import Arms, Bernoulli, Binomial, Discrete, Gaussian, LinearDiscrete, LinearGaussian
from .errors import CannotCompile, FallbackWarning, FreeridingError
from .policies.contextual import LinearGreedy, RidgeGreedy, UCBMeanGreedy
from .policies.explorers import UCB, EpochExploreThenCommit, Fixed, GaussianThompson, GiveUp, Greedy
from .policies.riders import CountGreedy, SampleAugmentingMeanGreedy
from .policy import HIDDEN, SELF, Neighbour, Policy, Pull, Turn, View, argmax
from .result import VERSION as __version__
from .result import Result, load
from .rng import Rng
from .runner import run
from .scenario import Agent, Scenario
