"""What the speed benchmarks share. It needs no library."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("CANDOR_BENCHMARK_DATA", ROOT.parent / "shared" / "data"))


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def side_by_side(works, trials=5):
    """Each one's median, after a warm-up. They take turns, so that any drift falls on all."""
    rounds = [[seconds(work) for work in works.values()] for _ in range(1 + trials)][1:]
    return dict(zip(works, map(statistics.median, zip(*rounds, strict=True)), strict=True))


def report(title, times_s):
    """The first is Candor's. Each other is followed by how many times as long it takes."""
    own_s = next(iter(times_s.values()))
    each = (
        f"{name} {s:.3g} s" + f" ({s / own_s:.1f}x)" * (s != own_s) for name, s in times_s.items()
    )
    print(f"{title}: {'; '.join(each)}", flush=True)


@contextmanager
def timed(what):
    started = time.perf_counter()
    yield
    print(f"{what}: {time.perf_counter() - started:.2f} s", flush=True)


@contextmanager
def scratch():
    """A folder, with the workspace in it."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CANDOR_HOME"] = f"{folder}/home"
        yield Path(folder)


def run(*command):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, cwd=ROOT).stdout


def candor(*arguments):
    return run(sys.executable, ROOT / "launcher.py", *arguments)


def peak_bytes(pid="self"):
    """On Linux."""
    status = Path(f"/proc/{pid}/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])
