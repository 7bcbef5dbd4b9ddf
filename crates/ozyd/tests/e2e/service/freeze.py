"""Stops the threads of process argv[1] whose names start with argv[2], until standard input closes."""

import contextlib
import ctypes
import sys
from pathlib import Path

PTRACE_SEIZE, PTRACE_INTERRUPT = 0x4206, 0x4207

libc = ctypes.CDLL(None)
stopped = 0
for task in Path("/proc", sys.argv[1], "task").iterdir():
    # An idle thread of a pool may end at any moment.
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        if (task / "comm").read_text().startswith(sys.argv[2]):
            requests = (PTRACE_SEIZE, PTRACE_INTERRUPT)
            stopped += all(libc.ptrace(request, int(task.name), None, None) == 0 for request in requests)
assert stopped
print(flush=True)
sys.stdin.read()
