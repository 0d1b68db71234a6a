"""Twenty policies as a student would write them, with no thought for what compiles.

They are model-written, and several simplify the paper that they name.
"""

import math
from collections import Counter, defaultdict, deque

import numpy as np

import freeriding as fr


def softmax(x):
    e = np.exp(x - np.max(x))
    return e / e.sum()


def sigmoid(z):
    return 1 / (1 + np.exp(-np.clip(z, -30, 30)))


class IndexPolicy(fr.Policy):
    """Play each arm once, then the arm with the largest index (Agrawal, 1995)."""

    def start(self, view):
        self.K = view.arms
        self.T = view.horizon
        self.counts = np.zeros(self.K, dtype=int)
        self.sums = np.zeros(self.K)
        self.squares = np.zeros(self.K)

    @property
    def means(self):
        return self.sums / np.maximum(self.counts, 1)

    def observe(self, pull):
        if pull.source != fr.SELF:
            return
        self.counts[pull.arm] += 1
        self.sums[pull.arm] += pull.reward
        self.squares[pull.arm] += pull.reward**2

    def index(self, t):
        raise NotImplementedError

    def choose(self, turn, rng):
        untried = np.where(self.counts == 0)[0]
        if len(untried) > 0:
            return int(untried[0])
        return fr.argmax(self.index(turn.n), rng)


class UCBV(IndexPolicy):
    """UCB with an empirical Bernstein bonus (Audibert, Munos and Szepesvari, 2009)."""

    def __init__(self, zeta=1.2, c=1.0):
        self.zeta = zeta
        self.c = c

    def index(self, t):
        var = np.clip(self.squares / self.counts - self.means**2, 0, None)
        e = self.zeta * np.log(t)
        return self.means + np.sqrt(2 * var * e / self.counts) + 3 * self.c * e / self.counts


class MOSS(IndexPolicy):
    """Minimax optimal strategy in the stochastic case (Audibert and Bubeck, 2009)."""

    def index(self, t):
        return [
            mean + math.sqrt(max(0, math.log(self.T / (self.K * n))) / n)
            for mean, n in zip(self.means, self.counts)
        ]


class UCBTuned(fr.Policy):
    """UCB1-Tuned (Auer, Cesa-Bianchi and Fischer, 2002)."""

    def start(self, view):
        self.stats = {a: {"n": 0, "mean": 0.0, "m2": 0.0} for a in range(view.arms)}

    def observe(self, pull):
        if pull.source == fr.SELF:
            s = self.stats[pull.arm]
            s["n"] += 1
            delta = pull.reward - s["mean"]
            s["mean"] += delta / s["n"]
            s["m2"] += delta * (pull.reward - s["mean"])

    def choose(self, turn, rng):
        def ucb(arm):
            s = self.stats[arm]
            if s["n"] == 0:
                return float("inf")
            ratio = math.log(turn.n) / s["n"]
            v = s["m2"] / s["n"] + math.sqrt(2 * ratio)
            return s["mean"] + math.sqrt(ratio * min(1 / 4, v))

        return max(self.stats, key=ucb)


class SlidingWindowUCB(fr.Policy):
    """UCB on the last tau plays only (Garivier and Moulines, 2011)."""

    def __init__(self, tau=200, xi=0.6):
        self.tau = tau
        self.xi = xi

    def start(self, view):
        self.K = view.arms
        self.window = deque(maxlen=self.tau)

    def observe(self, pull):
        if pull.source == fr.SELF:
            self.window.append((pull.arm, pull.reward))

    def choose(self, turn, rng):
        scores = []
        for arm in range(self.K):
            rewards = [r for a, r in self.window if a == arm]
            if not rewards:
                return arm
            bonus = math.sqrt(self.xi * math.log(min(turn.n, self.tau)) / len(rewards))
            scores.append(sum(rewards) / len(rewards) + bonus)
        return scores.index(max(scores))


class MedianOfMeansUCB(fr.Policy):
    """Robust UCB with the median of means (Bubeck, Cesa-Bianchi and Lugosi, 2013)."""

    def __init__(self, variance=0.25):
        self.variance = variance

    def start(self, view):
        self.rewards = [[] for _ in range(view.arms)]

    def observe(self, pull):
        if pull.source == fr.SELF:
            self.rewards[pull.arm].append(pull.reward)

    @staticmethod
    def median_of_means(xs, k):
        size = len(xs) // k
        blocks = np.array(xs[: k * size]).reshape(k, size)
        return np.median(blocks.mean(axis=1))

    def choose(self, turn, rng):
        log_term = 1 / 8 + 2 * np.log(turn.n)
        bounds = np.full(len(self.rewards), np.inf)
        for arm, xs in enumerate(self.rewards):
            if len(xs) >= 2:
                k = int(min(8 * log_term, len(xs) / 2))
                width = np.sqrt(12 * self.variance * 16 * log_term / len(xs))
                bounds[arm] = self.median_of_means(xs, k) + width
        return fr.argmax(bounds, rng)


class Exp3(fr.Policy):
    """Exponential weights (Auer, Cesa-Bianchi, Freund and Schapire, 2002)."""

    def __init__(self, gamma=0.1):
        self.gamma = gamma

    def start(self, view):
        self.K = view.arms
        self.weights = np.ones(self.K)
        self.p = None

    def choose(self, turn, rng):
        self.p = (1 - self.gamma) * self.weights / self.weights.sum() + self.gamma / self.K
        return rng.choice(self.K, p=self.p)

    def observe(self, pull):
        if pull.source == fr.SELF:
            estimate = pull.reward / self.p[pull.arm]
            self.weights[pull.arm] *= np.exp(self.gamma * estimate / self.K)
            self.weights /= self.weights.max()  # or they overflow


class Exp3IX(fr.Policy):
    """Exp3 with implicit exploration (Neu, 2015)."""

    def start(self, view):
        self.eta = math.sqrt(2 * math.log(view.arms) / (view.arms * view.horizon))
        self.losses = [0.0] * view.arms
        self.probs = []

    def choose(self, turn, rng):
        least = min(self.losses)
        weights = [math.exp(-self.eta * (loss - least)) for loss in self.losses]
        total = sum(weights)
        self.probs = [w / total for w in weights]
        u = rng.random()
        for arm, p in enumerate(self.probs):
            u -= p
            if u < 0:
                return arm
        return len(self.probs) - 1

    def observe(self, pull):
        if pull.source == fr.SELF:
            self.losses[pull.arm] += (1 - pull.reward) / (self.probs[pull.arm] + self.eta / 2)


class GradientBandit(fr.Policy):
    """Softmax preferences with an average-reward baseline (Sutton and Barto, 2018)."""

    def __init__(self, alpha=0.1):
        self.alpha = alpha

    def start(self, view):
        self.H = np.zeros(view.arms)
        self.baseline = 0
        self.steps = 0

    def choose(self, turn, rng):
        return int(rng.choice(np.arange(len(self.H)), p=softmax(self.H)))

    def observe(self, pull):
        if pull.source != fr.SELF:
            return
        one_hot = np.eye(len(self.H))[pull.arm]
        self.H += self.alpha * (pull.reward - self.baseline) * (one_hot - softmax(self.H))
        self.steps += 1
        self.baseline += (pull.reward - self.baseline) / self.steps


class BoltzmannGumbel(IndexPolicy):
    """Boltzmann-Gumbel exploration (Cesa-Bianchi, Gentile, Lugosi and Neu, 2017)."""

    C = 0.25

    def choose(self, turn, rng):
        if not self.counts.all():
            return self.counts.argmin()
        beta = np.sqrt(self.C**2 / self.counts)
        return np.argmax(self.means + beta * rng.gumbel(size=self.K))


class SuccessiveElimination(fr.Policy):
    """Drop arms that are surely worse (Even-Dar, Mannor and Mansour, 2006)."""

    def __init__(self, delta=0.05):
        self.delta = delta

    def start(self, view):
        self.K = view.arms
        self.active = list(range(self.K))
        self.queue = []
        self.totals = defaultdict(float)
        self.rounds = 0

    def observe(self, pull):
        if pull.source == fr.SELF:
            self.totals[pull.arm] += pull.reward

    def _eliminate(self):
        n = self.rounds
        radius = math.sqrt(math.log(4 * self.K * n**2 / self.delta) / (2 * n))
        means = {a: self.totals[a] / n for a in self.active}
        best = max(means.values())
        self.active = [a for a, mean in means.items() if best - mean < 2 * radius]

    def choose(self, turn, rng):
        if not self.queue:
            if self.rounds:
                self._eliminate()
            self.rounds += 1
            self.queue = self.active.copy()
            rng.shuffle(self.queue)
        return self.queue.pop(0)


class BinarizedThompson(fr.Policy):
    """Beta Thompson sampling on coin flips of the rewards (Agrawal and Goyal, 2012)."""

    def start(self, view):
        self.S, self.F = np.zeros(view.arms), np.zeros(view.arms)
        self.pending = []

    def observe(self, pull):
        if pull.source == fr.SELF:
            self.pending.append((pull.arm, pull.reward))

    def choose(self, turn, rng):
        while self.pending:
            arm, reward = self.pending.pop()
            if rng.binomial(1, reward):
                self.S[arm] += 1
            else:
                self.F[arm] += 1
        return int(np.argmax(rng.beta(self.S + 1, self.F + 1)))


class NonParametricThompson(fr.Policy):
    """Reweight each arm's history with Dirichlet weights (Riou and Honda, 2020)."""

    def start(self, view):
        self.history = {arm: [1.0] for arm in range(view.arms)}

    def observe(self, pull):
        if pull.source == fr.SELF:
            self.history[pull.arm].append(pull.reward)

    def choose(self, turn, rng):
        values = [np.dot(rng.dirichlet(np.ones(len(xs))), xs) for xs in self.history.values()]
        return fr.argmax(values, rng)


class Giro(fr.Policy):
    """Bootstrap with pseudo-rewards (Kveton, Szepesvari, Vaswani et al., 2019)."""

    def __init__(self, a=1):
        self.a = a

    def start(self, view):
        self.history = [[] for _ in range(view.arms)]

    def observe(self, pull):
        if pull.source == fr.SELF:
            self.history[pull.arm].extend([pull.reward] + [0.0, 1.0] * self.a)

    def choose(self, turn, rng):
        estimates = np.array(
            [rng.choice(h, size=len(h)).mean() if h else np.inf for h in self.history]
        )
        return rng.choice(np.flatnonzero(estimates == estimates.max()))


class PerturbedHistory(IndexPolicy):
    """Perturbed-history exploration (Kveton, Szepesvari, Ghavamzadeh and Boutilier, 2019)."""

    def __init__(self, a=1.1):
        self.a = a

    def choose(self, turn, rng):
        if turn.n <= self.K:
            return turn.n - 1
        fakes = np.ceil(self.a * self.counts).astype(int)
        return fr.argmax((self.sums + rng.binomial(fakes, 0.5)) / (self.counts + fakes), rng)


class ContextualPolicy(fr.Policy):
    """Learn from everyone's contexts, one model per arm (Li, Chu, Langford and Schapire, 2010)."""

    needs = {"actions", "rewards"}

    def start(self, view):
        self.K = view.arms
        self.x = np.array(view.context, dtype=float)
        self.d = len(self.x)
        self.contexts = {fr.SELF: self.x}
        for i, neighbour in enumerate(view.neighbours):
            if neighbour.context is not None:
                self.contexts[i] = np.array(neighbour.context, dtype=float)

    def observe(self, pull):
        if pull.arm == fr.HIDDEN or np.isnan(pull.reward):
            return
        if pull.source in self.contexts:
            self.update(pull.arm, self.contexts[pull.source], pull.reward)


class DisjointLinUCB(ContextualPolicy):
    """LinUCB with disjoint linear models (Li, Chu, Langford and Schapire, 2010)."""

    def __init__(self, alpha=1.0):
        self.alpha = alpha

    def start(self, view):
        super().start(view)
        self.A = [np.identity(self.d) for _ in range(self.K)]
        self.b = [np.zeros(self.d) for _ in range(self.K)]

    def update(self, arm, x, reward):
        self.A[arm] += np.outer(x, x)
        self.b[arm] += reward * x

    def choose(self, turn, rng):
        p = np.empty(self.K)
        for a in range(self.K):
            A_inv = np.linalg.inv(self.A[a])
            theta = A_inv @ self.b[a]
            p[a] = theta @ self.x + self.alpha * np.sqrt(self.x.T @ A_inv @ self.x)
        return fr.argmax(p, rng)


class LinearThompson(ContextualPolicy):
    """Thompson sampling with linear payoffs (Agrawal and Goyal, 2013)."""

    def __init__(self, v=0.5):
        self.v = v

    def start(self, view):
        super().start(view)
        self.B = np.stack([np.eye(self.d)] * self.K)
        self.f = np.zeros((self.K, self.d))

    def update(self, arm, x, reward):
        self.B[arm] += x[:, None] * x[None, :]
        self.f[arm] += x * reward

    def choose(self, turn, rng):
        samples = []
        for B, f in zip(self.B, self.f):
            mu = np.linalg.solve(B, f)
            samples.append(rng.multivariate_normal(mu, self.v**2 * np.linalg.inv(B)))
        return int(np.argmax(np.array(samples) @ self.x))


class LogisticThompson(ContextualPolicy):
    """Logistic Thompson sampling with a diagonal Laplace posterior (Chapelle and Li, 2011)."""

    def start(self, view):
        super().start(view)
        self.m = np.zeros((self.K, self.d))
        self.q = np.ones_like(self.m)

    def update(self, arm, x, reward):
        w = self.m[arm].copy()
        for _ in range(10):
            p = sigmoid(w.dot(x))
            gradient = self.q[arm] * (w - self.m[arm]) + (p - reward) * x
            if np.linalg.norm(gradient) < 1e-6:
                break
            w -= np.linalg.solve(np.diag(self.q[arm]) + np.outer(x, x) / 4, gradient)
        p = sigmoid(w.dot(x))
        self.m[arm] = w
        self.q[arm] += x**2 * p * (1 - p)

    def choose(self, turn, rng):
        w = rng.normal(loc=self.m, scale=1 / np.sqrt(self.q))
        return fr.argmax(sigmoid(w @ self.x), rng)


class Conformist(fr.Policy):
    """Copy common choices more often than their share (Boyd and Richerson, 1985)."""

    needs = {"actions"}

    def __init__(self, strength=2.0, memory=30, innovation=0.05):
        self.strength = strength
        self.memory = memory
        self.innovation = innovation

    def start(self, view):
        self.K = view.arms
        self.seen = deque(maxlen=self.memory)

    def observe(self, pull):
        if pull.source != fr.SELF and pull.arm != fr.HIDDEN:
            self.seen.append(pull.arm)

    def choose(self, turn, rng):
        if len(self.seen) == 0 or rng.random() < self.innovation:
            return rng.integers(self.K)
        tally = Counter(self.seen)
        arms = sorted(tally)
        weights = np.array([tally[a] ** self.strength for a in arms])
        return rng.choice(arms, p=weights / weights.sum())


class TrustedAdvisers(fr.Policy):
    """Exp4 with neighbours as the experts (Auer, Cesa-Bianchi, Freund and Schapire, 2002)."""

    needs = {"actions"}

    def __init__(self, gamma=0.1):
        self.gamma = gamma

    def start(self, view):
        self.K = view.arms
        experts = len(view.neighbours) + 1  # the last one always advises uniform play
        self.log_trust = np.zeros(experts)
        self.advice = np.full((experts, self.K), 1 / self.K)

    def choose(self, turn, rng):
        self.followed = self.advice.copy()
        self.p = (1 - self.gamma) * softmax(self.log_trust) @ self.advice + self.gamma / self.K
        return rng.choice(self.K, p=self.p)

    def observe(self, pull):
        if pull.source == fr.SELF:
            gains = self.followed[:, pull.arm] * pull.reward / self.p[pull.arm]
            self.log_trust += self.gamma * gains / self.K
        elif pull.arm != fr.HIDDEN:
            self.advice[pull.source, :] = 0
            self.advice[pull.source, pull.arm] = 1


class DeGroot(fr.Policy):
    """Average one's beliefs with the neighbours' running means (DeGroot, 1974)."""

    needs = {"actions", "rewards"}

    def __init__(self, self_weight=0.5, epsilon=0.1):
        self.self_weight = self_weight
        self.epsilon = epsilon

    def start(self, view):
        people = len(view.neighbours) + 1
        self.opinions = np.full((people, view.arms), view.guess, dtype=float)
        self.counts = np.zeros(self.opinions.shape)

    def observe(self, pull):
        if pull.arm == fr.HIDDEN or math.isnan(pull.reward):
            return
        i = 0 if pull.source == fr.SELF else pull.source + 1
        self.counts[i, pull.arm] += 1
        error = pull.reward - self.opinions[i, pull.arm]
        self.opinions[i, pull.arm] += error / self.counts[i, pull.arm]

    def choose(self, turn, rng):
        people, K = self.opinions.shape
        if rng.uniform() < self.epsilon:
            return rng.integers(0, K)
        others = [(1 - self.self_weight) / (people - 1) for _ in range(people - 1)]
        belief = np.average(self.opinions, axis=0, weights=[self.self_weight] + others)
        return fr.argmax(belief, rng)


POLICIES = [
    UCBV(),
    MOSS(),
    UCBTuned(),
    SlidingWindowUCB(),
    MedianOfMeansUCB(),
    Exp3(),
    Exp3IX(),
    GradientBandit(),
    BoltzmannGumbel(),
    SuccessiveElimination(),
    BinarizedThompson(),
    NonParametricThompson(),
    Giro(),
    PerturbedHistory(),
    DisjointLinUCB(),
    LinearThompson(),
    LogisticThompson(),
    Conformist(),
    TrustedAdvisers(),
    DeGroot(),
]
