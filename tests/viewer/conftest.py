"""Real Chromium on the real daemon. Software GL is costly, so pages are small, draw seldom and are shared."""

import base64
import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

FLAGS = [
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--use-fake-device-for-media-stream",
    "--use-fake-ui-for-media-stream",
    "--mute-audio",
    "--autoplay-policy=document-user-activation-required",
]
PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


class Viewer:
    def __init__(self, page):
        self.page = page

    def until(self, expression):
        """Wait until a JavaScript expression is truthy, and give its value. `now` is what is being played."""
        return self.page.evaluate(
            f"""async () => {{
                for (const end = Date.now() + {PATIENCE_MS}; Date.now() < end; ) {{
                    const now = window.kinesic?.player.sample(), value = now && ({expression});
                    if (value) return value;
                    await new Promise((resolve) => setTimeout(resolve, 15));
                }}
                throw new Error("it never came true");
            }}"""
        )

    def drop(self, name, data):
        self.page.evaluate(
            """async ([name, data]) => {
                const dataTransfer = new DataTransfer();
                dataTransfer.items.add(new File([await (await fetch("data:;base64," + data)).blob()], name));
                document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
            }""",
            [name, base64.b64encode(data).decode()],
        )

    def expect_notice(self, text):
        expect(self.page.locator("#notices")).to_contain_text(text)
        self.page.evaluate("document.getElementById('notices').replaceChildren()")


@pytest.fixture(scope="module")
def browser():
    # Not for the whole session: while Playwright runs, it keeps an event loop on this thread.
    executable = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not executable:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=FLAGS)


@pytest.fixture(scope="module")
def open_viewer(browser):
    """Opens a page, and at its end checks that no script failed and that it asked nothing of any other host."""

    @contextmanager
    def opened(url):
        page = browser.new_page(viewport={"width": 730, "height": 480})
        page.set_default_timeout(PATIENCE_MS)
        errors, addresses = [], []
        page.on("pageerror", lambda error: errors.append(error))
        # For the report of a failed test.
        page.on("pageerror", lambda error: print(error))
        page.on("console", lambda message: print(message.text))
        page.on("request", lambda request: addresses.append(request.url))
        page.on("websocket", lambda socket: addresses.append(socket.url))
        try:
            # Playwright's first look at the page counts as a click, which would allow sound from the start.
            with page.expect_websocket():
                page.goto(url)
            yield Viewer(page)
        finally:
            page.close()
        assert not errors
        assert {urlsplit(a).netloc for a in addresses if not a.startswith(("blob:", "data:"))} == {urlsplit(url).netloc}

    return opened


@pytest.fixture(scope="module")
def viewer(open_viewer, daemon):
    with open_viewer(f"{daemon.http_url}/?character=guard&scene=gate&fps=1") as viewer:
        viewer.page.click("#stop")
        viewer.until("now.pose && kinesic.clock.audible")
        yield viewer
