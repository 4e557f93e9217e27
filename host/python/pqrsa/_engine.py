"""The process's engine, and how a call runs on it."""

from __future__ import annotations

import atexit
import ctypes
import logging
import operator
import os
import threading
import time
import warnings
from collections.abc import Callable
from types import TracebackType
from typing import Literal, NamedTuple, SupportsIndex, Union

from . import _native
from ._errors import exception_for, in_python_terms

Path = Union[str, "os.PathLike[str]"]
Source = Union[bytes, bytearray, memoryview, Path]
"""Data, or the name of a file."""

NOTE, WARNING = 0, 1
MOST_DETAILS = 10


class Progress(NamedTuple):
    """How far the current stage of a long call has come. A total or a time of 0 is not known."""

    stage: str
    unit: str
    done: float
    total: float
    seconds_left: float


class Settings(NamedTuple):
    backend: str = "auto"
    threads: int = 0
    memory: int = 0
    scratch: str | None = None


class Process:
    """Opens the engine when it is first needed."""

    def __init__(self) -> None:
        self.settings = Settings()
        self.machine: _native.Machine | None = None
        self.lock = threading.Lock()
        self.parent_had_gpu = False
        self.parent_had_threads = False
        self.runs: set[_native.Run] = set()
        self.exiting_thread: int | None = None

    def open(self) -> _native.Machine:
        with self.lock:
            if self.machine is None:
                backend, threads, memory, scratch = self.settings
                if self.parent_had_gpu and backend != "cpu":
                    raise RuntimeError(
                        "CUDA does not work in a process that was forked after its parent used the GPU; use "
                        'multiprocessing.get_context("spawn"), or call pqrsa.configure(backend="cpu") here'
                    )
                self.machine = _native.Machine(
                    backend, 1 if self.parent_had_threads else threads, memory, scratch
                )
            return self.machine

    def forked(self) -> None:
        """A child has none of its parent's threads, nor any lock that they held, so it leaves their engine alone."""
        self.lock, self.runs = threading.Lock(), set()
        if self.machine is not None:
            self.parent_had_gpu |= self.machine.has_gpu()
            self.parent_had_threads = True
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self.machine))
            self.machine = None

    def exit(self) -> None:
        """Python would end a daemon thread in the middle of a call, and that aborts the process."""
        self.exiting_thread = threading.get_ident()
        while self.runs:
            for run in list(self.runs):
                run.stop()
            time.sleep(0.01)

    def hold_if_exiting(self, run: _native.Run) -> None:
        if self.exiting_thread not in (None, threading.get_ident()):
            self.runs.discard(run)
            threading.Event().wait()


process = Process()
atexit.register(process.exit)
os.register_at_fork(after_in_child=process.forked)


def configure(
    *,
    backend: Literal["auto", "cpu", "cuda"] = "auto",
    threads: int | None = None,
    memory: int | str | None = None,
    scratch: Path | None = None,
) -> None:
    """Sets up all later calls of this process. What is left out goes back to its default.

    "auto" uses the GPUs if there are any. By default there is a thread for each core. `memory`, such as "4GiB",
    is the budget of a long job, and by default three quarters of what is free. What exceeds it goes to the folder
    `scratch`.
    """
    if backend not in ("auto", "cpu", "cuda"):
        raise ValueError(f"backend is 'auto', 'cpu' or 'cuda', not {backend!r}")
    if threads is not None and not 0 < operator.index(threads) < 1 << 16:
        raise ValueError(f"threads is from 1 to 65535, not {threads}")
    with Translated():
        budget = size_of(memory or 0)
    with process.lock:
        earlier = process.settings
        process.settings, process.machine = (
            Settings(backend, threads or 0, budget, optional_path(scratch)),
            None,
        )
    try:
        with Running():
            pass
    except Exception:
        process.settings = earlier
        raise


def backend() -> Literal["cpu", "cuda"]:
    """Where calls compute."""
    with Translated():
        return "cuda" if process.open().has_gpu() else "cpu"


def whole(value: SupportsIndex, name: str) -> int:
    """For a count or a size."""
    number = operator.index(value)
    if not 0 <= number < 1 << 63:
        raise ValueError(f"{name} is negative, or far too large")
    return number


def size_of(size: int | str) -> int:
    return _native.parse_size(size) if isinstance(size, str) else whole(size, "a size")


def path_of(path: Path) -> str:
    name = os.fsdecode(path)
    # An error about such a name would show a key.
    if "\n" in name or name.lstrip().startswith(("{", "-----")):
        raise TypeError("a str is the name of a file; give its contents as bytes")
    return name


def optional_path(path: Path | None) -> str | None:
    return None if path is None else path_of(path)


def source_of(source: Source) -> bytes | str:
    return bytes(source) if isinstance(source, (bytes, bytearray, memoryview)) else path_of(source)


class Translated:
    """Turns the library's failure into an ordinary exception, and passes on the engine's messages."""

    machine: _native.Machine | None = None

    def __enter__(self) -> object:
        return None

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        details = []
        for severity, message in self.machine.take_messages() if self.machine else ():
            text = in_python_terms(message)
            if severity == NOTE:
                logging.getLogger("pqrsa").info(text)
            elif severity == WARNING:
                warnings.warn(text, RuntimeWarning, stacklevel=3)
            else:
                details.append(text)
        if isinstance(error, _native.Failure):
            cause, message = error.args
            raise exception_for(
                cause, "; ".join([in_python_terms(message), *details[:MOST_DETAILS]])
            ) from None


class Running(Translated):
    """`with Running() as run`, for the methods of _native.Run."""

    def __init__(
        self,
        *,
        passphrase: str | None = None,
        replace: bool = False,
        resume: bool | Path = False,
        progress: Callable[[Progress], object] | None = None,
    ) -> None:
        self.machine = process.machine
        if self.machine is None:
            with Translated():
                self.machine = process.open()
        self.run = _native.Run(self.machine)
        if passphrase:
            self.run.use_passphrase(passphrase)
        if replace:
            self.run.allow_replacing()
        if resume is not False:
            self.run.resume_from(None if resume is True else path_of(resume))
        if progress:
            self.run.report_to(lambda *fields: progress(Progress(*fields)))

    def __enter__(self) -> _native.Run:
        process.runs.add(self.run)
        process.hold_if_exiting(self.run)
        return self.run

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        process.runs.discard(self.run)
        process.hold_if_exiting(self.run)
        super().__exit__(kind, error, trace)


def protection(passphrase: str | None) -> str:
    """An empty one is more likely a slip than a wish for none."""
    if passphrase == "":
        raise ValueError("the passphrase is empty")
    return passphrase or ""
