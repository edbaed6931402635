"""Ctrl-C and SIGTERM unwind a command, so that it leaves neither a traceback nor a scratch file."""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

SIGNALLED = 128  # Plus the signal's number is the exit status, as shells report it.


@contextmanager
def exit_on_signals() -> Iterator[None]:
    """Raise `SystemExit`, wherever the signal lands.

    While Numba compiles, it may land in a destructor or a callback from C. Python cannot raise
    from those, so the signal is sent again. Numba may also fail in its own way meanwhile.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[signal.Signals] = []
    report_others = sys.unraisablehook

    def stop(number: int, _: object) -> None:
        received.append(signal.Signals(number))
        raise KeyboardInterrupt

    def send_again(lost: "sys.UnraisableHookArgs") -> None:
        if not received:
            report_others(lost)
        elif lost.exc_type is KeyboardInterrupt:
            # From another thread and a moment later, or it would be lost in this very function.
            threading.Timer(0.01, _thread.interrupt_main, received[:1]).start()

    # A background job inherits a Ctrl-C that is ignored, and should stay so.
    numbers = [n for n in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(n) != signal.SIG_IGN]
    before = {number: signal.signal(number, stop) for number in numbers}
    sys.unraisablehook = send_again
    try:
        yield
    except BaseException:
        if not received:
            raise
        raise SystemExit(SIGNALLED + received[0]) from None
    finally:
        sys.unraisablehook = report_others
        for number, handler in before.items():
            signal.signal(number, handler)
