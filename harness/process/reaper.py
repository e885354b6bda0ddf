"""Kills a supervisor's workers. As a script, it is the reaper process, which does so when the supervisor dies."""

import os
import shutil
import signal
import sys
from contextlib import suppress

# Set in each worker's environment. Its descendants inherit it even when they leave the process group.
TAG_VARIABLE = "HARNESS_WORKER"


def kill_tagged_processes(tag: str) -> None:
    """Kill the processes whose tag starts with `tag`, and the groups that they lead."""
    import psutil

    killed_pids: set[int] = set()
    while True:  # repeat until no process is new, since one may have forked during the scan
        previous_count = len(killed_pids)
        for pid in set(psutil.pids()) - killed_pids:
            with suppress(psutil.Error, OSError):
                if psutil.Process(pid).environ().get(TAG_VARIABLE, "").startswith(tag):
                    killed_pids.add(pid)
                    (os.killpg if os.getpgid(pid) == pid else os.kill)(pid, signal.SIGKILL)
        if len(killed_pids) == previous_count:
            return


if __name__ == "__main__":
    sys.stdin.read()  # returns when the supervisor's end of the pipe closes, also after SIGKILL
    kill_tagged_processes(sys.argv[1])
    shutil.rmtree(sys.argv[2], ignore_errors=True)
