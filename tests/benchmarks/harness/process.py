"""Runs a program, and measures it from outside."""

import contextlib
import os
import shlex
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

# Spill files are reserved whole and last a stage, which is far longer than this.
SAMPLE_SECONDS = 0.05


class BenchmarkError(Exception):
    """A case could not run, or its output was wrong. The text is for the user."""


@dataclass(frozen=True)
class Usage:
    cpu_seconds: float
    elapsed_seconds: float
    # Linux counts this script's own peak as the child's too, so the script stays small.
    peak_memory_bytes: int
    peak_scratch_bytes: int


def open_bytes(pid: int, folder: Path) -> int:
    """The disk space of the files in `folder` that a process has open, even unlinked."""
    sizes = {}
    with contextlib.suppress(OSError):
        for link in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                if link.readlink().is_relative_to(folder):
                    status = link.stat()
                    sizes[status.st_ino] = 512 * status.st_blocks
    return sum(sizes.values())


class Watcher(threading.Thread):
    """Samples a child's files under `scratch`, and kills the child at the deadline."""

    def __init__(self, pid: int, scratch: Path, deadline: float | None) -> None:
        super().__init__()
        self.pid = pid
        self.scratch = scratch
        self.deadline = deadline
        self.ended = threading.Event()
        self.peak_bytes = 0
        self.killed = False

    def run(self) -> None:
        while not self.ended.wait(SAMPLE_SECONDS):
            self.peak_bytes = max(self.peak_bytes, open_bytes(self.pid, self.scratch))
            if self.deadline is not None and time.monotonic() > self.deadline:
                self.killed = True
                os.kill(self.pid, signal.SIGKILL)


def failure(command: Sequence[str], status: int, errors: str) -> BenchmarkError:
    return BenchmarkError(f"`{shlex.join(command)}` gave status {status}: {errors.strip()}")


def output_of(command: Sequence[str]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise failure(command, done.returncode, done.stderr)
    return done.stdout


def measure(command: Sequence[str], scratch: Path, stop_after: float | None, expected: int = 0) -> Usage:
    """Runs it to its end, or for `stop_after` seconds. Its standard output is dropped."""
    with tempfile.TemporaryFile("w+") as errors:
        start = time.monotonic()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        deadline = None if stop_after is None else start + stop_after
        watcher = Watcher(child.pid, scratch, deadline)
        watcher.start()
        try:
            # The child stays unreaped while it is watched, so that its id stays its own.
            os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
            elapsed = time.monotonic() - start
        except BaseException:
            os.kill(child.pid, signal.SIGKILL)
            raise
        finally:
            watcher.ended.set()
            watcher.join()
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != expected and not watcher.killed:
            errors.seek(0)
            raise failure(command, child.returncode, errors.read())
    cpu = usage.ru_utime + usage.ru_stime
    return Usage(cpu, elapsed, 1024 * usage.ru_maxrss, watcher.peak_bytes)
