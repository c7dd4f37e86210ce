"""Reports each cost as a multiple of an empty Python call timed in the same run."""

import statistics
import timeit

import pytest

FIGURES = pytest.StashKey[list]()


def empty():
    pass


def empty_call_seconds():
    return statistics.median(timeit.repeat(empty, number=20_000, repeat=15)) / 20_000


def in_empty_calls(function, seconds):
    """The two take turns of a millisecond, so that a change in the machine's speed cancels out."""
    number = round(1e-3 / seconds)
    return statistics.median(
        timeit.timeit(function, number=number)
        / number
        / timeit.timeit(empty, number=20_000)
        * 20_000
        for _ in range(201)
    )


@pytest.fixture
def report(request):
    """Add a line to the closing table."""
    figures = request.config.stash.setdefault(FIGURES, [])
    return lambda text: figures.append((request.node.name.removeprefix("test_"), text))


@pytest.fixture
def measure(benchmark, report):
    """Time a function, and return its result. With `fresh`, it gets a new argument each time."""

    def run(function, *, fresh=None, rounds=7):
        before = empty_call_seconds()
        if fresh is None:
            result = benchmark(function)
        else:
            result = benchmark.pedantic(function, setup=lambda: ((fresh(),), {}), rounds=rounds)
        if benchmark.stats is not None:
            seconds = benchmark.stats.stats.median
            if fresh is None and seconds < 1e-4:
                calls = in_empty_calls(function, seconds)
            else:
                calls = seconds / ((before + empty_call_seconds()) / 2)
            benchmark.extra_info.update({"empty calls": calls, "seconds of an empty call": before})
            report(f"{seconds * 1e6:14,.2f} us {calls:14,.1f} empty calls")
        return result

    return run


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.section("medians")
    for name, text in config.stash.get(FIGURES, []):
        terminalreporter.write_line(f"{name:51} {text}")
