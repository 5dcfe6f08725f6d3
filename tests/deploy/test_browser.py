"""The viewer in real Chromium, over TLS and with a scene token."""

import shutil

import pytest
from deployed import SECRET, certify
from playwright.sync_api import expect, sync_playwright
from threaded_daemon import serving_in_thread

import kinesic
from kinesic import tokens
from kinesic_server.daemon.server import Settings
from kinesic_server.engine import open_engine

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")
def test_the_viewer_plays_its_scene_over_tls_and_shows_markup_as_text(tmp_path):
    ca_file, pem = certify(tmp_path)
    settings = Settings(port=0, token=SECRET, tls_cert=pem)
    with serving_in_thread(open_engine(backend="cpu"), settings) as daemon, sync_playwright() as playwright:
        flags = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--mute-audio"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        page = browser.new_page(ignore_https_errors=True, viewport={"width": 730, "height": 480})
        page.goto(f"{daemon.http_url}/?scene=gate&fps=1#token={tokens.issue(SECRET, '<i>hall</i>')}", timeout=60_000)
        expect(page.locator("#token-reason")).to_contain_text("for the scene '<i>hall</i>'", timeout=60_000)
        page.fill("#token", tokens.issue(SECRET, "gate"))
        page.press("#token", "Enter")
        expect(page.locator("#status")).to_have_class("online", timeout=60_000)
        with kinesic.connect(f"{daemon.url}/gate", token=SECRET, ca_file=ca_file) as backend:
            backend.character("guide", frames=False).say("<i>Halt</i> " * 300)
            page.wait_for_function("() => kinesic.player.sample()?.line?.text?.startsWith('<i>Halt')", timeout=60_000)
        assert page.locator("i", has_text="Hal").count() == 0
