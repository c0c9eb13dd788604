import browsers
import pytest

from earmark.cli.demo import write_example
from earmark.core.metric import BUILT_IN
from earmark.core.registry import DECLARED, KINDS
from earmark.kinds import BUILT_IN_KINDS


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path_factory):
    """No test downloads anything or touches the user's cache."""
    monkeypatch.setenv("EARMARK_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("EARMARK_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """The demo's folder for a kind, with `reference`, `generated` and `improved` in it."""
    root = tmp_path_factory.mktemp("examples")

    def folder(kind):
        if not (root / kind).exists():
            write_example(kind, root / kind)
        return root / kind

    return folder


@pytest.fixture(autouse=True)
def forget_users_declarations():
    yield
    for name in KINDS.keys() - {kind.name for kind in BUILT_IN_KINDS}:
        del KINDS[name], DECLARED[name]
    for declared in (entries for of_kind in DECLARED.values() for entries in vars(of_kind).values()):
        for name in [name for name, entry in declared.items() if entry.version != BUILT_IN]:
            del declared[name]


@pytest.fixture(scope="session")
def browser():
    with browsers.chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser, tmp_path):
    """Open a page. The test fails if it asks for anything or logs anything."""
    with browsers.watched_tab(browser, tmp_path) as tab:

        def opened(html, width=1280):
            (tmp_path / "report.html").write_text(html, encoding="utf-8")
            tab.set_viewport_size({"width": width, "height": 700})
            tab.goto((tmp_path / "report.html").as_uri())
            return tab

        yield opened
