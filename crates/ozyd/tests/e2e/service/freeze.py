"""Stops the threads of process argv[1] whose names start with argv[2], until standard input closes."""

import ctypes
import sys
from pathlib import Path

PTRACE_SEIZE, PTRACE_INTERRUPT = 0x4206, 0x4207

libc = ctypes.CDLL(None, use_errno=True)
tasks = Path("/proc", sys.argv[1], "task").iterdir()
threads = [int(task.name) for task in tasks if (task / "comm").read_text().startswith(sys.argv[2])]
assert threads
for thread in threads:
    for request in (PTRACE_SEIZE, PTRACE_INTERRUPT):
        assert libc.ptrace(request, thread, None, None) == 0, ctypes.get_errno()
print(flush=True)
sys.stdin.read()
