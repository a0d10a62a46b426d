"""A time limit that works on every platform and in any thread, as in a notebook."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from fgsym.errors import LimitError


@contextmanager
def time_limit(seconds: float, work: str = "it") -> Iterator[None]:
    """Raise LimitError in a block that runs too long. A single call into C is not cut short."""

    class TimeIsUp(BaseException):
        """Not an Exception, so that no library can swallow it, and this block's own, so that no inner limit can."""

    thread, lock, is_running = ctypes.c_ulong(threading.get_ident()), threading.Lock(), [True]

    def interrupt() -> None:
        with lock:
            if is_running:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(TimeIsUp))

    timer = threading.Timer(seconds, interrupt)
    timer.daemon = True
    try:
        try:
            timer.start()
            yield
        finally:
            with lock:
                is_running.clear()
            timer.cancel()
    except TimeIsUp:
        raise LimitError(f"{work} takes more than {seconds:g} seconds") from None
