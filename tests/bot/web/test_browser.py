"""Both pages in a real browser: `pytest -m browser`. Screenshots are left in pytest's temporary folder."""

import shutil

import pytest

from tests.bot.web.stored_runs import plan, verdict
from tests.support.service import Service

pytestmark = pytest.mark.browser

_FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
_FLAGS += ["--disable-background-networking", "--disable-component-update"]
_SCREENS = {"desktop": (1200, "light"), "phone": (375, "light"), "dark": (375, "dark")}
_STEPS = ("Setting up: uv sync", "Running pytest -q", "Judging 1 criterion", "Looking for bugs")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "Install chromium"
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=_FLAGS) as running:
        yield running


@pytest.fixture
def tab(browser):
    """Anything that the browser complains of, such as a style that the page's policy blocks, fails the test."""
    complaints = []
    with browser.new_page() as page:
        page.set_default_timeout(60_000)
        page.on("console", lambda message: complaints.append(message.text))
        yield page
    assert complaints == []


@pytest.fixture
def look(tab, tmp_path):
    def at(name):
        backgrounds = set()
        for screen, (width, scheme) in _SCREENS.items():
            tab.set_viewport_size({"width": width, "height": 600})
            tab.emulate_media(color_scheme=scheme)
            tab.screenshot(path=tmp_path / f"{name}-{screen}.png", full_page=True)
            assert tab.evaluate("document.documentElement.scrollWidth") <= width
            backgrounds.add(tab.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert len(backgrounds) == 2

    return at


def test_setup_takes_two_clicks(tab, look, github, tmp_path):
    with Service(tmp_path, {"VERDICTBOT_GITHUB_URL": github.url}, "serve", "--port", "0", "--workers", "0") as service:
        tab.goto(service.wait_for_log("no App yet")["url"])
        tab.get_by_label("Public URL").fill(service.url)
        tab.get_by_label("Organisation").fill("acme")
        tab.get_by_label("Let it write").check()
        look("choose")
        tab.get_by_role("button", name="Continue").click()
        tab.get_by_role("heading", name="Create it on GitHub").wait_for()
        look("create")
        tab.get_by_role("button", name="Create the App").click()
        tab.get_by_role("link", name="Install the App").wait_for()
        look("done")
        assert (service.get("/readyz")[0], github.app.permissions["contents"]) == (200, "write")
    (form,) = (request for request in github.requests if request.operation == "apps/form")
    assert "Referer" not in form.headers


def test_a_runs_page_updates_itself_and_opens_its_logs(tab, look, new_run, tmp_path):
    run = new_run().start(*_STEPS)
    tab.goto(run.url)
    assert tab.get_by_role("heading", level=1).inner_text() == "Reviewing"
    tab.screenshot(path=tmp_path / "live.png")
    log = "".join(f"tests/test_refunds.py::test_case_{number} PASSED\n" for number in range(200))
    run.end(verdict(log=f"{log}{'=' * 200}\n<b>200 passed</b> in 70.2s"))
    tab.get_by_role("heading", name="Changes requested").wait_for()
    assert not tab.get_by_text("<b>200 passed</b>").is_visible()
    tab.locator("summary", has_text="pytest -q").click()
    assert tab.get_by_text("<b>200 passed</b>").is_visible()
    look("review")


def test_a_plans_page_fits_every_screen(tab, look, new_run):
    tab.goto(new_run("plan").start("Design review, round 1/5: the critic reads").end(plan()).url)
    look("plan")
