"""Generated expressions have the same shape, dtype and bits, compiled and live.

Compiled code may also raise, since a run then goes live; but it must not often do so.
"""

import bisect
import ctypes
import itertools
import math
import random
import re
import statistics
import warnings
from collections import Counter

import numba
import numpy as np
import pytest
from numba.extending import intrinsic

from freeriding.jit.translation import translate

# Each capital stands for any expression of its kind: a Float, an Integer, a Vector, a vector of
# Counts, one of Places, a mask of Bools, a Matrix, a Square positive definite one, or a List.
LEAVES = {
    "F": ["x", "u[0]", "0.7"],
    "I": ["i", "k[0]", "2"],
    "V": ["u", "v", "a[:, 0]", "u[::-1]", "wide[1, ::2]", "odd"],
    "C": ["k"],
    "P": ["k % n"],
    "B": ["u > 0", "k == 1"],
    "M": ["a", "s", "a.T", "wide[:n, :n]"],
    "S": ["s"],
    "L": ["u.tolist()", "[float(j) / 3 for j in k]"],
}
FORMS = {
    "F": """
        F + F; F * I; F / F; F - I; F // 0.3; F % 0.7; abs(F) ** F; F ** 2; I / 3; max(F, F)
        min(F, F, F); math.exp(-abs(F)); math.log(abs(F) + 1, 2); math.sqrt(abs(F)); np.log(F)
        np.exp(F); np.power(abs(F), F); np.maximum(F, I); np.clip(F, -1, 1); np.sqrt(F); np.tanh(F)
        V.sum(); np.sum(M); np.mean(V); M.mean(); C.mean(); B.mean(); V.std(); np.var(V, ddof=1)
        M.std(); np.median(V); np.median(C); np.quantile(V, 0.3); np.percentile(V, 75); V.max()
        np.min(M); V.prod(); np.ptp(V); np.average(V, weights=V); np.nanmean(V); np.nanmax(V)
        V @ V; np.dot(V, V); V.dot(C); V @ M @ V; np.linalg.norm(V); np.linalg.norm(M)
        np.linalg.norm(V, 1); np.linalg.det(M); np.trace(M); V[I % n]; M[0, -1]; V[B].sum()
        sum(V); max(V); min(L); np.mean(L); np.std(L); sorted(L)[0]; sum(j / 3 for j in C)
        sum([math.exp(-j) for j in range(n)]); max(L, key=abs); max(j * F for j in V)
        next((j for j in V if j > 0), 0.5); V[P].sum(); np.dot(L, V); float(I)
        math.fsum(L); math.fsum([1e16, F, 1.0, -1e16, 1e-30]); max(map(abs, V)); statistics.fmean(L)
    """,
    "I": """
        I + I; I * I; I // 2; I % 3; -I; abs(I) ** 2; round(F); int(F); math.floor(F); V.argmax()
        np.argmin(V); np.argmax(M); np.argmax(B); C.sum(); B.sum(); np.count_nonzero(V); C @ C
        len(V[B]); np.searchsorted(np.sort(V), F); np.searchsorted(np.cumsum(k), I, side="right")
        max(range(n), key=lambda j: C[j]); min(range(n), key=lambda j: (C[j], -j)); L.index(max(L))
        int(B.any()); int(np.all(V > F)); int(any(j > 1 for j in C)); int(all(j > F for j in L))
        int(I in C); list(C).count(1); np.nanargmax(V); len(np.unique(C)); Counter(list(40 * C))[80]
        Counter(list(C)).most_common(2)[-1][0]
        max((value, j) for j, value in enumerate(C))[1]; sum(j > 0 for j in V)
        bisect.bisect(L, F); bisect.bisect_left(sorted(C), I); sum(filter(lambda j: j > 1, C))
    """,
    "V": """
        V + V; V - F; F * V; V / V; V / C; C / 2; B * V; -V; abs(V); V ** 2; abs(V) ** 0.5; V ** -1
        abs(V) ** F; 0.9 ** C; abs(V) ** V; np.power(V, 3); C ** 0.5; np.exp(V); np.log(V)
        np.log1p(C)
        np.sqrt(V); np.sin(V); np.square(V); np.sign(V); np.floor(V); np.round(V); np.maximum(V, F)
        np.minimum(V, V); np.clip(V, -0.5, F); V.clip(0); np.where(B, V, F); np.nan_to_num(V)
        np.divide(V, C, out=np.zeros(n), where=B); np.cumsum(V); np.sort(V); V[P]; V[np.argsort(C)]
        M @ V; V @ M; M.dot(V); np.dot(V, M); M @ C; M.sum(axis=0); M.sum(axis=1); M.mean(axis=-1)
        np.std(M, axis=0); M.var(axis=1); M.max(axis=0); np.median(M, axis=1); np.diag(M); M[I % n]
        np.linalg.solve(S, V); np.linalg.norm(M, axis=1); M[np.arange(n), P]; M[P, 0]; M[0, P]
        M[B].sum(axis=0); M[:, B].sum(axis=1); np.average(M, axis=0, weights=V); np.array(L)
        np.roll(V, I); np.append(V[1:], F); np.concatenate([V[1:], V[:1]]); np.full(n, 1.0 * F)
        np.bincount(P, weights=V, minlength=n); C.astype(float); V.copy(); np.zeros_like(V)
        np.linspace(F, 3, n + 1)[1:]; np.arange(n - 0.5); (M * V).sum(axis=0); np.exp(M.T) @ V
        np.nanmean(M * odd, axis=0); np.concatenate([M, M]).sum(axis=0); np.reciprocal(V)
        np.round(V, 2); np.flip(V)
        np.percentile(M, 90, axis=0); np.arange(x, x + 150, 0.7)[:n]; np.percentile(V, 30 * k)
        M.ravel()[:n]; np.array(sorted(L, reverse=True)); (cube @ V).sum(axis=0); M[M == M][:n]
    """,
    "C": """
        C + I; C * C; C // 2; C % 3; C ** 2; np.argsort(V); np.argsort(C); np.sort(C); np.cumsum(C)
        np.argsort(-C, kind="stable"); M.argmax(axis=1); (M > 0).sum(axis=0); np.where(B, C, 0)
        np.bincount(P, minlength=n); V.astype(int); B.astype(int); np.arange(n); np.maximum(C, 1)
        np.array(sorted(range(n), key=lambda j: -C[j])); np.argsort(np.round(V))[::-1]
    """,
    "B": """
        V > V; V <= F; C != I; B & B; B | B; ~B; np.isnan(V); np.isfinite(V); np.isclose(V, V)
        (M > F).any(axis=0); np.logical_and(B, B); np.isin(C, [1, 3])
    """,
    "M": """
        M + M; M * V; M / V[:, None]; F * M; np.outer(V, V); M @ M; M.T @ M; np.dot(M, M); M[P]
        M[:, P]; np.linalg.inv(S); np.linalg.cholesky(S); np.linalg.solve(S, M); np.exp(M)
        np.diag(V)
        M / M.sum(axis=1, keepdims=True); V[:, None] @ V[None, :]; V.reshape(-1, 1) * V; np.eye(n)
        cube @ V; V @ cube; cube.sum(axis=1); cube.mean(axis=2); np.linalg.inv(cube)[0]; M.copy()
        abs(M) ** 1.5; (M.T > 0) * F; np.where(M > 0, M, V)
        np.linalg.solve(cube, V); (cube @ M)[-1]; np.array([V * j for j in range(n)]); (a + a.T) / 2
    """,
    "S": "S + np.outer(u, u); S * 2; np.linalg.inv(S)",
    "L": """
        [j * F for j in V]; L[::-1]; list(V); list(itertools.accumulate(V))
        [p + q for p, q in zip(L, V, strict=True)]
    """,
}
FORMS = {
    kind: [form.strip() for form in re.split(r"[;\n]", text) if form.strip()]
    for kind, text in FORMS.items()
}
NAMES = "x", "i", "n", "u", "v", "odd", "k", "a", "s", "wide", "cube"
EVERY_FORM = [form for forms in FORMS.values() for form in forms]
GROUPS = 8


def filled(form, depth, chance):
    def part(kind):
        if depth and kind[0] in FORMS and chance.random() < 0.3:
            return f"({filled(chance.choice(FORMS[kind[0]]), depth - 1, chance)})"
        return f"({chance.choice(LEAVES[kind[0]])})"

    return re.sub(r"(?<![.\w])[FIVCPBMSL]\b", part, form)


def names_in(text):
    """An expression is given only the inputs that it uses, since each takes time to compile."""
    return ", ".join(name for name in NAMES if re.search(rf"(?<![.\w]){name}\b", text))


def inputs(n, chance):
    def floats(*shape):
        return chance.normal(size=shape) * 10.0 ** chance.integers(-2, 2, shape)

    a, roots = floats(n, n), chance.normal(size=(n, n, n))
    odd = chance.choice([0.0, 1.0, -2.5, math.inf, math.nan], n, p=[0.4, 0.4, 0.1, 0.05, 0.05])
    cube = roots @ roots.transpose(0, 2, 1) + np.eye(n)
    x, i, k = float(floats(1)[0]), int(chance.integers(5)), chance.integers(0, 4, n)
    return x, i, n, floats(n), floats(n), odd, k, a, cube[0].copy(), floats(n + 1, 2 * n), cube


@intrinsic
def boxed(_, kind):
    """The address of a value as a Python object, so that one function can return any type."""

    def emit(context, builder, signature, args):
        context.nrt.incref(builder, kind, args[0])  # Boxing uses up a reference.
        python = context.get_python_api(builder)
        box = python.from_native_value(kind, args[0], context.get_env_manager(builder))
        return builder.ptrtoint(box, context.get_value_type(numba.intp))

    return numba.intp(kind), emit


@pytest.mark.parametrize("group", range(GROUPS))
def test_generated_expressions_agree_to_the_last_bit(group):
    chance = random.Random(group)
    texts = [filled(form, 2, chance) for form in EVERY_FORM[group::GROUPS]]
    scope = {module.__name__: module for module in (bisect, itertools, math, statistics)}
    scope |= {"np": np, "Counter": Counter, "__name__": __name__}
    every = ", ".join(NAMES)
    live = [eval(f"lambda {every}: {text}", scope) for text in texts]
    functions = [eval(f"lambda {names_in(text)}: {text}", scope) for text in texts]
    scope = {f"f{j}": translate(function).value for j, function in enumerate(functions)}
    for function in scope.values():  # LLVM is slower over one huge function than over its parts.
        function.targetoptions["forceinline"] = False
    cases = [f"    if j == {j}: box = boxed(f{j}({names_in(t)}))" for j, t in enumerate(texts)]
    lines = f"def compiled(j, {every}):", "    box = 0", *cases, "    return box"
    exec("\n".join(lines), scope := scope | {"boxed": boxed})
    compiled = numba.njit(scope["compiled"])

    outcomes, numbers = Counter(), np.random.default_rng(group)
    for given in [inputs(n, numbers) for n in (1, 2, 3, 5, 8, 9, 17, 40) for _ in range(4)]:
        for j, text in enumerate(texts):
            try:
                found = np.asarray(ctypes.cast(compiled(j, *given), ctypes.py_object).value)
            except (ArithmeticError, LookupError, ValueError):
                outcomes["raised"] += 1
                continue
            with warnings.catch_warnings(action="ignore"):
                expected = np.asarray(live[j](*given))
            where = f"{text}, for n = {given[2]}"
            assert (found.shape, found.dtype) == (expected.shape, expected.dtype), where
            assert np.array_equal(found, expected, equal_nan=True), where
            outcomes["agreed"] += 1
    assert outcomes["raised"] < outcomes["agreed"] / 5
