import pytest
from page_support import station


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    monkeypatch.delenv("SPECSENSE_TOKEN", raising=False)
    monkeypatch.delenv("SPECSENSE_HOSTS", raising=False)


@pytest.fixture
def monitor(tmp_path):
    with station(tmp_path, recordings=tmp_path / "recordings") as running:
        yield running


@pytest.fixture
def hub(tmp_path):
    with station(tmp_path, fuses=True, counters=lambda: {"messages": 7, "malformed": 2}) as running:
        yield running
