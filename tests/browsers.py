"""Real browsers for the tests, behind the few calls that both can make."""

import json
import shutil
import socket
from contextlib import contextmanager

import pytest

FLAGS = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"


@contextmanager
def chromium():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=[*FLAGS.split(), "--disable-sync"])


@contextmanager
def watched_tab(browser, folder):
    """The test fails if a page logs anything, or asks for anything outside the folder."""
    tab, complaints = browser.new_page(), []
    tab.on("request", lambda request: request.url.startswith(folder.as_uri()) or complaints.append(request.url))
    tab.on("console", lambda message: complaints.append(message.text))
    tab.on("pageerror", lambda error: complaints.append(str(error)))
    yield tab
    tab.close()
    assert complaints == []


class FirefoxTab:
    """The calls of playwright's page that the tests of sound use. Playwright drives only its own build of Firefox."""

    def __init__(self, client):
        self._client = client

    def goto(self, address):
        self._client.navigate("about:blank")
        self._client.navigate(address)

    def evaluate(self, expression):
        """The driver's own scripts cannot see the page's constants, so the expression runs as one of the page's."""
        script = """const [text, done] = arguments;
          document.head.append(Object.assign(document.createElement("script"), { text }));
          window.outcome.then((value) => done(JSON.stringify([value ?? null])), (error) => done(`"${error.name}"`));"""
        text = f"window.outcome = (async () => {expression})()"
        found = json.loads(self._client.execute_async_script(script, [text], sandbox=None))
        assert isinstance(found, list), found
        return found[0]

    def click(self, selector):
        self._client.find_element("css selector", selector).click()

    def press(self, selector, key):
        self._client.find_element("css selector", selector).send_keys(key)


@contextmanager
def firefox(folder):
    marionette = pytest.importorskip("marionette_driver.marionette", reason="needs marionette_driver")
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs firefox on PATH")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    client = marionette.Marionette(bin=program, port=port, headless=True, gecko_log=str(folder / "firefox.log"))
    try:
        client.start_session()
        yield FirefoxTab(client)
    finally:
        client.cleanup()
