"""The one runner, which plays any batch of variants."""

import dataclasses
import logging
from collections.abc import Iterable, Iterator
from types import TracebackType
from typing import Any, Self

from freeriding import checks
from freeriding.engines.ledger import Recording, Totals
from freeriding.errors import FreeridingError
from freeriding.running.batch import Batch
from freeriding.running.merging import Merger
from freeriding.running.progress import Meter, Progress
from freeriding.running.tasks import Settings, VariantFailed
from freeriding.running.variant import Variant, naming

ENGINES = "auto", "events", "compiled"

log = logging.getLogger("freeriding")


class Runner:
    """Plays the batches of one run, sweep or question. Use it in a `with` statement.

    No table depends on `jobs`, `engine` or `executor`. With a store, what is played is saved,
    and what was saved is not played again.
    """

    def __init__(
        self,
        *,
        jobs: int | None = None,
        engine: str = "auto",
        executor: Any = None,
        progress: Progress | None = None,
    ) -> None:
        if executor is not None and not hasattr(executor, "submit"):
            raise FreeridingError(
                f"executor must be a concurrent.futures one or a Dask client, not {executor!r}."
            )
        jobs = None if jobs is None else checks.whole("jobs", jobs, least=1)
        checks.one_of("engine", engine, ENGINES)
        self.meter, self.merger = Meter(progress), Merger(live=engine == "events")
        self.settings = Settings(jobs, engine, executor, self.meter, self.merger)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: Any, error: Any, trace: TracebackType | None) -> None:
        if error is None:
            self.meter.progress(1.0)

    @property
    def engine(self) -> str:
        """What has played so far: "compiled", "events" or "compiled+events"."""
        return "+".join(sorted({e for used in self.settings.engines_used for e in used.split("+")}))

    @property
    def is_live(self) -> bool:
        """Whether the events engine was asked for, or had to be used."""
        return self.settings.engine == "events" or self.settings.fell_back

    def expect(
        self, work: float, runs: int | None = None, about: str = "", announce: bool = False
    ) -> None:
        """Announce work to come, as `Variant.work` counts it. The engine is picked by all of it.

        With `runs` or `announce`, it says how long that should take even if that is not long.
        """
        self.meter.total += work
        self.settings.work += work
        if runs is not None:
            log.info("This needs %s%s run%s.", about, f"{runs:,}", "s" * (runs != 1))
        if announce or runs is not None:
            self.settings.quiet_seconds, self.meter.expected = 0, None

    def spare(self, work: float) -> None:
        """Count as done some work that was expected, and is not needed after all."""
        self.meter.done += work
        self.meter.resumed += work  # It took no time, so it says nothing of the pace.

    def play(self, variants: Iterable[Variant], recording: Recording) -> Iterator[Totals]:
        """Each variant's totals, in order. Consecutive ones are merged where they can be."""
        batch = Batch(self.settings)
        groups = self.merger.groups(variants, recording, digests=bool(self.settings.store))
        try:
            for group, totals in batch.play(groups):
                yield from group.split(totals)
        except VariantFailed as failure:
            raise self._named(failure, recording) from failure.error.__cause__

    def _named(self, failure: VariantFailed, recording: Recording) -> Exception:
        """The error, with the label of its variant. Merged variants are tried apart to find it."""
        suspects = [member.variant for member in failure.group.members if member.variant.label]
        try:
            for variant in suspects:
                with naming(variant.label):
                    if len(suspects) == 1:
                        raise failure.error
                    alone = Runner(
                        jobs=1, engine=failure.engine.rpartition("+")[2], progress=lambda done: None
                    )
                    only = dataclasses.replace(variant, reps=failure.reps, label="")
                    list(alone.play([only], recording))
        except FreeridingError as error:
            return error
        return failure.error
