"""How soon the explorer shows a new answer after an edit, in Chromium, against a bare run.

python benchmarks/explore_latency.py
"""

import contextlib
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

from playwright.sync_api import Page, sync_playwright

import freeriding as fr

TOWNS = [
    ("lunch", {}),
    ("network", {"graph": "small-world", "agents": "50"}),
    ("network", {"graph": "complete", "agents": "50"}),
    ("yelp", {}),
    ("ads", {"rivals": "49"}),
    ("network", {"graph": "scale-free", "agents": "300"}),
]
EDITS = 7
# It gives the seconds until the edit is drawn and until it is answered, and what the page says.
TIMER = """async () => {
  const state = () => document.getElementById("state");
  const edges = () => document.querySelectorAll(".edge").length;
  const until = async (isMet) => { do await new Promise(requestAnimationFrame); while (!isMet()); };
  const [before, start] = [edges(), performance.now()];
  document.getElementById("unlink").click();
  await until(() => edges() < before);
  const drawn = performance.now();
  await until(() => state().dataset.state !== "stale");
  return [(drawn - start) / 1000, (performance.now() - start) / 1000, state().innerText];
}"""


@contextlib.contextmanager
def explorer(name: str, settings: dict[str, str]) -> Iterator[str]:
    words = [sys.executable, "-m", "freeriding.cli", "explore", name]
    words += ["--no-browser", *(f"--set={key}={value}" for key, value in settings.items())]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.kill()


def cut_an_edge(page: Page) -> tuple[float, float, str]:
    """While the last answer is still tightening, as a user would."""
    edge = page.locator(".edge:not(.idle)").last
    edge.dispatch_event("pointerdown", {"button": 0})
    edge.dispatch_event("pointerup", {"clientX": 0, "clientY": 0})
    page.wait_for_selector("#unlink")
    timed = page.evaluate(TIMER)
    page.click("#undo")
    page.wait_for_selector("#redo[aria-disabled=false]")
    return timed


def bare(name: str, settings: dict[str, str], reps: int) -> float:
    town, seconds = fr.scenarios.find(name)(**settings), []
    for _ in range(3):
        start = time.perf_counter()
        fr.run(town, reps=reps, warn=False)
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def main() -> None:
    print("town | edges | drawn, s | answered, s (worst) | replications | over a bare run")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, settings in TOWNS:
            with explorer(name, settings) as address, browser.new_page() as page:
                page.goto(address)
                page.wait_for_selector("#state[data-state=done]", timeout=300_000)
                edges = page.locator(".edge").count()
                drawn, answered, said = zip(*(cut_an_edge(page) for _ in range(EDITS)), strict=True)
            reps = min(int(re.sub(r"\D", "", text.split("replications")[0])) for text in said)
            typical = statistics.median(answered)
            print(
                f"{name} {' '.join(settings.values())} | {edges} | "
                f"{statistics.median(drawn):.2f} | {typical:.2f} ({max(answered):.2f}) | {reps} | "
                f"{typical / bare(name, settings, reps):.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
