"""The installed command and its page, with a mouse, a keyboard and a finger."""

import re
import shutil
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

import freeriding as fr
from freeriding import analysis

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
expect.set_options(timeout=90_000)


@pytest.fixture
def server():
    words = [sys.executable, "-m", "freeriding.cli", "explore"]
    words += ["--no-browser", "--jobs=1", "--set=means=0.2+0.5+0.8", "--set=horizon=60"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.kill()


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page(viewport={"width": 1280, "height": 720}, has_touch=True)


def node(page, name):
    return page.locator(".node", has_text=re.compile(rf"^\s*{name},"))


def test_a_visit(server, page, tmp_path):
    process, address = server
    asked, errors = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    sockets = psutil.Process(process.pid).net_connections()
    assert {each.laddr for each in sockets} == {("127.0.0.1", urlsplit(address).port)}
    page.goto(address)
    expect(page.locator("#sentence")).to_contain_text("Over 60 rounds")
    edges, place = page.locator(".edge"), node(page, "eve").get_attribute("transform")

    node(page, "eve").drag_to(node(page, "ann"))
    expect(page.locator("#chosen h2")).to_have_text("eve watches ann")
    expect(page.locator("#changes")).to_contain_text("eve")
    expect(page.locator("#changes .better").first).to_be_visible()
    assert node(page, "eve").get_attribute("transform") == place
    page.reload()
    expect(edges).to_have_count(4)

    # With the keyboard alone: go to dan, choose it, remove it, and think again.
    page.locator(".node[tabindex='0']").focus()
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Enter")
    expect(node(page, "dan")).to_have_attribute("aria-pressed", "true")
    expect(node(page, "dan")).to_be_focused()
    page.keyboard.press("Delete")
    expect(edges).to_have_count(3)
    page.keyboard.press("Control+z")
    expect(edges).to_have_count(4)

    page.set_viewport_size({"width": 768, "height": 1024})
    node(page, "cat").tap()
    page.fill("#policy", "UBC")
    page.press("#policy", "Enter")
    expect(page.locator("#message-chosen")).to_contain_text("Did you mean 'UCB'?")
    page.fill("#policy", "CountGreedy")
    page.press("#policy", "Enter")
    expect(page.locator("#message-chosen")).to_be_hidden()
    page.tap("#chosen .chip")
    page.tap("#sees-actions")
    expect(page.locator("#sees-actions")).not_to_be_checked()  # cat can still see bob's.
    page.tap("#pick")
    page.locator("#chosen .chip").last.tap()
    page.tap("#sees-actions")
    expect(page.locator("#message-chosen")).to_contain_text("needs actions")
    expect(page.locator("#sees-actions")).to_be_checked()
    page.fill("#name", "<img src=x>")
    page.tap("#add")
    expect(page.locator("#names")).to_contain_text("<img src=x>")
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 768

    expect(page.locator("#state")).to_have_attribute("data-state", "done")
    with page.expect_download() as download:
        page.click("#get-town")
    download.value.save_as(file := tmp_path / download.value.suggested_filename)
    reps = int(re.sub(r"\D", "", page.inner_text("#state").split("replications")[0]))
    total = analysis.summary(fr.run(fr.scenarios.find(file)(), reps=reps), by="town")["mean"][0]
    shown = page.locator("#roles .number").last.inner_text()
    assert shown == f"{total:.{len(shown.partition('.')[2])}f}"
    assert not errors
    assert all(url.startswith((address, "blob:")) for url in asked)

    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    expect(page.locator("#trouble")).to_contain_text("The explorer has stopped")
