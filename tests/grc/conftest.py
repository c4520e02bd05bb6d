import importlib.util
import shutil
import subprocess

import pytest

from support import ROOT


@pytest.fixture(scope="session")
def grcc(tmp_path_factory):
    """Compiles flowgraphs in one call, since loading GRC's blocks takes most of the time."""
    if not shutil.which("grcc"):
        pytest.skip("this GNU Radio has no GRC")

    def compile_all(flowgraphs):
        folder = tmp_path_factory.mktemp("compiled")
        done = subprocess.run(["grcc", "--output", folder, *flowgraphs], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return folder

    return compile_all


@pytest.fixture(scope="session")
def compiled_examples(grcc):
    return grcc(sorted((ROOT / "examples").glob("*.grc")))


@pytest.fixture
def build(qt, monkeypatch):
    """Makes the top block of a compiled flowgraph, in the folder where GRC would run it."""
    monkeypatch.chdir(ROOT / "examples")

    def build_flowgraph(folder, name, **parameters):
        spec = importlib.util.spec_from_file_location(name, folder / f"{name}.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return getattr(module, name)(**parameters)

    return build_flowgraph
