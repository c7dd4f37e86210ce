"""Ctrl-C at a chosen point of a call."""

import _thread
import gc
import signal


def is_stopped_by_control_c(call, n):
    """Ctrl-C comes at the nth check for signals, be that in Python or in C."""
    checks, is_over = 0, False

    def on_signal(*_):
        nonlocal checks
        if is_over:
            return
        checks += 1
        if checks > n:
            raise KeyboardInterrupt
        # Keep a signal pending. After a plain call, Python would handle it at once.
        (_,) = map(_thread.interrupt_main, [signal.SIGUSR1])

    before = signal.signal(signal.SIGUSR1, on_signal)
    # Hypothesis times the collector, and Python would swallow an interrupt in that callback.
    callbacks, gc.callbacks[:] = gc.callbacks[:], []
    try:
        _thread.interrupt_main(signal.SIGUSR1)
        call()
    except KeyboardInterrupt:
        pass
    finally:
        is_over = True
        signal.signal(signal.SIGUSR1, before)
        gc.callbacks[:0] = callbacks
    return checks > n
