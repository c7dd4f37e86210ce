import gc
import os
import pkgutil
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import rgraph

# The same examples on every run. HYPOTHESIS_PROFILE=soak looks for new ones, at length.
COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", derandomize=True, max_examples=100, **COMMON)
settings.register_profile("soak", max_examples=5000, print_blob=True, **COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))

# These are programs, or need Flux.
NOT_IMPORTED = ("rgraph.__main__", "rgraph._flux.broker", "rgraph._flux.relay")


def pytest_collection_finish():
    # Hypothesis draws on the constants in whichever of our modules are loaded. With all of them
    # loaded, a test's examples don't depend on which tests its process ran before.
    for module in pkgutil.walk_packages(rgraph.__path__, "rgraph."):
        if module.name not in NOT_IMPORTED:
            import_module(module.name)
    # All that exists by now lasts to the end, so the collector need not go through it again.
    gc.freeze()


@pytest.fixture(scope="session")
def shared():
    """Reference data that is not ours to ship, such as Fluxion's test corpus."""
    beside = Path(__file__).resolve().parents[2] / "shared"
    folder = Path(os.environ.get("RGRAPH_REFERENCE", beside))
    if not (folder / "conformance").is_dir():
        pytest.skip("no reference data: set RGRAPH_REFERENCE to its folder")
    return folder
