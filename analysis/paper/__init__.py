"""The whole paper, checked: its figures, its theorems, and values from other implementations."""

from pathlib import Path
from typing import Unpack

import pandas as pd

import freeriding as fr
from freeriding import scenarios
from freeriding.analysis.paper.claims import CLAIMS
from freeriding.analysis.paper.lab import Lab
from freeriding.analysis.paper.references import REFERENCES
from freeriding.analysis.presentation.answers import write_files
from freeriding.analysis.presentation.plots import plot_regret, save_plot
from freeriding.provenance.identity import identify
from freeriding.results.result import stamped
from freeriding.running.experiment import Options, experiment
from freeriding.running.runner import Runner

WORK = 3.38e9  # roughly, in pulls and deliveries; it sets only the pace of the progress bar


class Review(fr.Answer):
    """Its tables are `claims` and `references`."""

    @property
    def passed(self) -> bool:
        return bool((self.claims.verdict == "supported").all() and self.references.agrees.all())


def check_paper(*, seed: int = 0, **options: Unpack[Options]) -> Review:
    """Run every check. A simulation supports a theorem on its instances, and does not prove it.

    options: as for `sweep`. A folder in `out` gets the paper's two figures too.
    """
    seed = fr.checks.whole("seed", seed)
    figures: dict[str, fr.Result] = {}

    def work(runner: Runner) -> fr.Answer:
        runner.expect(WORK, announce=True)
        lab = Lab(seed, runner)
        figures.update(_figures(lab))
        tables = {
            "claims": pd.DataFrame(claim(lab) for claim in CLAIMS),
            "references": pd.DataFrame(row for rows in REFERENCES for row in rows(lab)),
        }
        manifest = {"question": "paper", "arguments": {"seed": repr(seed)}, "seed": seed}
        return fr.Answer(tables, stamped(manifest | {"scenarios": [], "notes": [], "warnings": []}))

    def draw(answer: fr.Answer, folder: Path) -> None:
        write_files(answer, folder)
        for name, result in figures.items():
            ax = plot_regret(result, value="hindsight_regret", log_x=False)
            ax.set_title(f"The paper's Figure {name[-1]}")
            ax.set_ylabel("mean realized regret (Section 6)")
            save_plot(ax, folder / f"{name}.png")

    settings = {"the question": "paper", "seed": seed}
    answer = experiment(work, lambda: identify(settings), options, draw)
    return Review(answer.tables, answer.manifest)


def _figures(lab: Lab) -> dict[str, fr.Result]:
    """With the paper's numbers of simulations, and its Section 6's regret."""
    rounds = [1, 10, 20, *range(50, 10_001, 50)]
    return {
        "figure1": lab.run(scenarios.figure1(), 100, hindsight=True, checkpoints=rounds),
        "figure2": lab.run(scenarios.figure2(), 10, hindsight=True, checkpoints=rounds),
    }
