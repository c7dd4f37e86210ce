"""Past a limit comes a clear refusal, within a cap on memory and CPU time."""

import pytest
from capped import output, refusal


def test_the_caps_stop_what_passes_them():
    assert output("print(len(IdSet('0-4000000000')))") == "4000000001"
    with pytest.raises(AssertionError):
        output("while True: pass", seconds=1)


def test_billions_of_ranks_are_refused():
    assert "4000000001 given" in refusal("generate('node=2', ranks='0-4000000000')")
