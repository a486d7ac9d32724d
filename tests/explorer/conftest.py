import pytest
from playwright.sync_api import expect, sync_playwright

from acp_turn_model.protocols import intended, load_design
from acp_turn_tools import explorer

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

expect.set_options(timeout=30_000)


# Not for the session: while Playwright runs, no other test can start an event loop.
@pytest.fixture(scope="module")
def browser(need):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=need("chromium"), args=QUIET)


def written(tmp_path_factory, protocol):
    path = tmp_path_factory.mktemp("explorer") / "explorer.html"
    path.write_text(explorer.page(intended(protocol)), encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def shipped(tmp_path_factory):
    return written(tmp_path_factory, 1)


@pytest.fixture(scope="session")
def shipped_v2(tmp_path_factory):
    return written(tmp_path_factory, 2)


@pytest.fixture
def design_file(tmp_path):
    """The design that this text makes, and its page."""

    def design_file(text, name="mine"):
        (tmp_path / f"{name}.toml").write_text(text, encoding="utf-8")
        design = load_design(str(tmp_path / f"{name}.toml"))
        (tmp_path / "page.html").write_text(explorer.page(design), encoding="utf-8")
        return design, tmp_path / "page.html"

    return design_file


@pytest.fixture
def visit(browser, shipped):
    """Open the page from its file. It must raise no error, and ask for nothing else."""
    context = browser.new_context(viewport={"width": 1280, "height": 720}, offline=True)
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda r: r.is_navigation_request() or faults.append(r.url))

    def visit(address="", file=shipped):
        page.goto("about:blank")
        page.goto(file.as_uri() + address)
        return page

    yield visit
    context.close()
    assert faults == []
