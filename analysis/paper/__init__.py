"""The whole paper, checked: its figures, its theorems, and values from other implementations."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

import freeriding as fr
from freeriding import scenarios
from freeriding.analysis.paper.claims import CLAIMS
from freeriding.analysis.paper.lab import Lab
from freeriding.analysis.paper.references import REFERENCES
from freeriding.analysis.presentation.export import write_csv
from freeriding.analysis.presentation.plots import plot_regret, save_plot


@dataclass(frozen=True)
class Review:
    claims: pd.DataFrame
    references: pd.DataFrame
    figures: dict[str, fr.Result]

    @property
    def passed(self) -> bool:
        return bool((self.claims.verdict == "supported").all() and self.references.agrees.all())

    def save(self, folder: str | os.PathLike[str]) -> Path:
        with fr.new_folder(folder) as draft:
            write_csv({"claims": self.claims, "references": self.references}, draft)
            for name, result in self.figures.items():
                ax = plot_regret(result, value="hindsight_regret")
                ax.set(xscale="linear", ylabel="mean realized regret (Section 6)")
                save_plot(ax, draft / f"{name}.png")
        return Path(folder)


def check_paper(
    *, seed: int = 0, jobs: int | None = None, progress: Callable[[float], None] | None = None
) -> Review:
    """Run every check. A simulation supports a theorem on its instances, and does not prove it."""
    lab, bar = Lab(seed, jobs), fr.shown(progress)
    experiments = [_figures, *CLAIMS, *REFERENCES]
    found: list[Any] = []
    # Several at a time, so that some can run while others wait to be compiled.
    pool = ThreadPoolExecutor(1 if jobs == 1 else 6)
    try:
        for future in [pool.submit(experiment, lab) for experiment in experiments]:
            found.append(future.result())
            bar(len(found) / len(experiments))
    finally:
        pool.shutdown(cancel_futures=True)
    figures, claims, references = found[0], found[1 : 1 + len(CLAIMS)], found[1 + len(CLAIMS) :]
    return Review(
        pd.DataFrame(claims), pd.DataFrame(row for rows in references for row in rows), figures
    )


def _figures(lab: Lab) -> dict[str, fr.Result]:
    """With the paper's numbers of simulations, and its Section 6's regret."""
    rounds = [1, 10, 20, *range(50, 10_001, 50)]
    return {
        "figure1": lab.run(scenarios.figure1(), 100, hindsight=True, checkpoints=rounds),
        "figure2": lab.run(scenarios.figure2(), 10, hindsight=True, checkpoints=rounds),
    }
