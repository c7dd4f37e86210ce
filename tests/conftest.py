import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# The same examples on every run. HYPOTHESIS_PROFILE=soak looks for new ones, at length.
COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", derandomize=True, max_examples=100, **COMMON)
settings.register_profile("soak", max_examples=5000, print_blob=True, **COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(scope="session")
def shared():
    """Reference data that is not ours to ship, such as Fluxion's test corpus."""
    beside = Path(__file__).resolve().parents[2] / "shared"
    folder = Path(os.environ.get("RGRAPH_REFERENCE", beside))
    if not (folder / "conformance").is_dir():
        pytest.skip("no reference data: set RGRAPH_REFERENCE to its folder")
    return folder
