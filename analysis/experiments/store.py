"""A sweep's folder, which keeps finished cells and refuses another experiment's."""

import contextlib
import json
import os
import shutil
from pathlib import Path
from typing import Any, Self

import filelock

import freeriding as fr


class Store:
    """`unfinished/` holds the plan and the cells until manifest.json stands."""

    def __init__(self, folder: str | os.PathLike[str] | None, plan: dict[str, Any]) -> None:
        self.folder = None if folder is None else Path(folder)
        self.work = Path(folder or "", "unfinished")
        self.plan = plan
        # The system lets go of it when the process ends, even by kill -9.
        self.lock = filelock.FileLock(self.work / "lock", timeout=0)

    def __enter__(self) -> Self:
        if self.folder is None:
            return self
        if (self.folder / "manifest.json").is_file():
            self._require_same(fr.load(self.folder).manifest.get("sweep"))
            return self
        if not (self.work / "plan.json").is_file():
            with fr.new_folder(self.folder) as draft:
                (draft / "unfinished").mkdir()
                (draft / "unfinished/plan.json").touch()
        try:
            self.lock.acquire()
        except filelock.Timeout:
            raise fr.FreeridingError(
                f"Another sweep is writing to {self.folder}. Wait for it, or name another folder."
            ) from None
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.lock.release)
            if any(self.work.glob("[0-9]*")):
                self._require_same(json.loads((self.work / "plan.json").read_text("utf-8")))
            else:
                (self.work / "plan.json").write_text(json.dumps(self.plan), "utf-8")
            on_failure.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.lock.release()
        if self.folder is not None and (self.folder / "manifest.json").is_file():
            shutil.rmtree(self.work, ignore_errors=True)

    def _require_same(self, saved: dict[str, Any] | None) -> None:
        if saved is None:
            raise fr.FreeridingError(f"{self.folder} holds a run, not this sweep. Name another.")
        ours, theirs = _identity(json.loads(json.dumps(self.plan))), _identity(saved)
        for what in ours:
            if ours[what] != theirs[what]:
                raise fr.FreeridingError(
                    f"{self.folder} holds another experiment: it differs in {what}. Name another."
                )

    def finished(self) -> fr.Result | None:
        if self.folder is None or not (self.folder / "manifest.json").is_file():
            return None
        return fr.load(self.folder)

    def cell(self, i: int) -> fr.Result | None:
        if self.folder is None:
            return None
        try:
            return fr.load(self.work / str(i))
        except fr.FreeridingError:  # not there yet, or damaged by a crash of the machine
            shutil.rmtree(self.work / str(i), ignore_errors=True)
            return None

    def keep(self, i: int, result: fr.Result) -> fr.Result:
        if self.folder is not None:
            result.save(self.work / str(i))
        return result

    def finish(self, result: fr.Result) -> fr.Result:
        if self.folder is not None:
            shutil.rmtree(self.work / "all", ignore_errors=True)
            files = result.save(self.work / "all").iterdir()
            for file in sorted(files, key=lambda file: file.name == "manifest.json"):
                file.replace(self.folder / file.name)
        return result


def _identity(plan: dict[str, Any]) -> dict[str, Any]:
    """What must be the same for a folder's cells to belong to this sweep."""
    made = [cell["scenario"] for cell in plan["cells"]]
    inputs = [{k: f["sha256"] for k, f in m["files"].items() if k != "(source)"} for m in made]
    return {
        **{what: plan[what] for what in ("seed", "reps", "checkpoints", "trace", "hindsight")},
        "freeriding's version": plan["version"],
        "the grid": [plan["instances"], [list(cell["labels"].items()) for cell in plan["cells"]]],
        "parameters": [m["parameters"] for m in made],
        "an input file": inputs,
        "the scenario's code or data": [cell["fingerprint"] for cell in plan["cells"]],
    }
