"""The process of one run: `python -m workflows.worker RUN_ID`. It waits its turn, then trains."""

from __future__ import annotations

import sys
import time
from contextlib import nullcontext, suppress

from filelock import FileLock, Timeout

from core.errors import InputError
from core.workspace import jobs
from core.workspace.home import Workspace, open_workspace
from core.workspace.schema import Run


def work(workspace: Workspace, run_id: int) -> None:
    if not (run := _wait_for_turn(workspace, run_id)):
        return
    for partial in workspace.run_folder(run_id).glob(".*"):  # Of a process killed as it saved.
        partial.unlink()
    jobs.revive(workspace)  # The run behind this one.
    from workflows.checkpoints import Stopped  # Torch is loaded only when it is needed.
    from workflows.training import train_run

    try:
        # A stopped run may still be winding down.
        with nullcontext() if run.cluster else FileLock(workspace.home / "training.lock"):
            train_run(workspace, run_id)
    except Stopped:
        pass
    except Exception as error:
        with workspace.writing() as session:
            if run := session.get(Run, run_id):
                is_plain = isinstance(error, (InputError, OSError))
                run.state = jobs.FAILED
                run.message = str(error) if is_plain else f"{type(error).__name__}: {error}"[:500]
        raise
    finally:
        jobs.revive(workspace)


def _wait_for_turn(workspace: Workspace, run_id: int) -> Run | None:
    while True:
        with workspace.reading() as session:
            if not (run := session.get(Run, run_id)) or run.state not in jobs.ACTIVE:
                return None
        if run.cluster or jobs.is_next(workspace, run_id):
            return run
        jobs.revive(workspace)  # The run ahead may have been killed with nobody watching.
        time.sleep(0.5)


if __name__ == "__main__":
    number = int(sys.argv[1])
    with suppress(Timeout), FileLock(jobs.lock_path(open_workspace(), number), timeout=2):
        work(open_workspace(), number)
