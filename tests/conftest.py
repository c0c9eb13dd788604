import pytest

from earmark.core import corruption, registry
from earmark.demo import write_example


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
    for by_kind in (registry._metrics, corruption.CORRUPTIONS, corruption.CONTROLS):
        for declared in by_kind.values():
            for name in [name for name, entry in declared.items() if not registry.is_built_in(entry.function)]:
                del declared[name]
