"""Measures the whole daemon from outside, on loopback: `python live.py OZYD JOB [--backend cuda]`.

delay  from a read's arrival to a TCP client: 16 chains at 384 kS/s, each with a client
quiet  the processor time and memory of the same, from a capture of Ozy frames, without the clients and with them
start  from a request over HTTP to the first sample of a new chain, by mode
"""

import argparse
import bisect
import os
import random
import selectors
import socket
import struct
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from resource import RLIMIT_NOFILE, getrlimit, setrlimit

FIRST_PORT = 21000
HTTP_PORT = FIRST_PORT - 1
BLOCK_SECONDS = 0.02
# A frame's header size, payload size, index and flags.
HEADER = struct.Struct("<5xB2xI4xQ28xI")
# A file that loops has one at each turn.
PHASE_BREAK = 4
# Four reads a block, which is about the pace of an Ozy's. It notes the time of those that complete one.
FEEDER = f"""
import os, time
read, start, log = os.urandom(1920 * 6), time.monotonic(), open("writes", "w", buffering=1)
for n in range(1, 10**9):
    time.sleep(max(0, start + n * {BLOCK_SECONDS / 4} - time.monotonic()))
    now = time.monotonic()
    os.write(1, read)
    if n % 4 == 0:
        print(now, file=log)
"""


@dataclass
class Heard:
    samples: int = 0
    faults: int = 0
    arrivals: list[float] = field(default_factory=list)


def listen(ports: range, seconds: float) -> Heard:
    """A fault is a flagged frame, a jump in the index, or a lost connection."""
    heard, selector = Heard(), selectors.DefaultSelector()
    expected: dict[int, int] = {}
    for port in ports:
        selector.register(socket.create_connection(("127.0.0.1", port)), selectors.EVENT_READ, bytearray())
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        ready = selector.select(0.1)
        heard.arrivals += [time.monotonic()] * len(ready)
        for key, _ in ready:
            data, pending = os.read(key.fd, 1 << 16), key.data
            if not data:
                heard.faults += 1
                selector.unregister(key.fileobj)
            pending += data
            while len(pending) >= HEADER.size:
                header, payload, index, flags = HEADER.unpack_from(pending)
                if len(pending) < header + payload:
                    break
                heard.faults += bool(flags & ~PHASE_BREAK) or expected.get(key.fd, index) != index
                heard.samples += payload // 8
                expected[key.fd] = index + payload // 8
                del pending[: header + payload]
    return heard


@contextmanager
def daemon(arguments: argparse.Namespace, source: str, rate: int, chains: int) -> Iterator[int]:
    """Runs ozyd in the current folder, and yields its process id once it is in its stride."""
    config = f"[server.http]\nlisten = {HTTP_PORT}\n[source.noise]\n{source}\nsample_rate = {rate}\ncenter = {rate}\nhistory = 2\n"
    for n in range(chains):
        config += f"[chain.c{n}]\nfrequency = {rate * (0.55 + 0.9 * n / chains):.3f}\npassband = [-5000, 5000]\n"
        config += f"transition = 1000\nstopband_db = 100\noutput = {{ type = 'tcp', listen = {FIRST_PORT + n} }}\n"
    Path("ozyd.toml").write_text(config)
    log = Path("log")
    with subprocess.Popen(
        [arguments.ozyd, "run", "--backend", arguments.backend, "ozyd.toml"], stderr=log.open("w")
    ) as ozyd:
        try:
            while "INFO ready" not in log.read_text():
                if ozyd.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.1)
            time.sleep(2)
            yield ozyd.pid
        finally:
            ozyd.terminate()
    print(*(line for line in log.open() if "WARN" in line or "ERROR" in line), sep="", end="")


def lines(path: str) -> list[str]:
    return Path(path).read_text().splitlines()


def processor_seconds(pid: int) -> float:
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def watch(pid: int, clients: int, seconds: float) -> None:
    before, readers = processor_seconds(pid), clients // 250 + 1
    with ProcessPoolExecutor(readers) as pool:
        shares = [range(FIRST_PORT + n, FIRST_PORT + clients, readers) for n in range(readers)]
        heard = list(pool.map(listen, shares, [seconds] * readers))
    core = 100 * (processor_seconds(pid) - before) / seconds
    peak = next(int(line.split()[1]) for line in lines(f"/proc/{pid}/status") if line.startswith("VmHWM"))
    each = sum(share.samples for share in heard) / clients / 12000
    faults = sum(share.faults for share in heard)
    print(f"{clients} clients, {each:.1f} s each, {faults} faults; {core:.1f}% of a core, {peak * 1024 / 1e6:.0f} MB")


def delay(arguments: argparse.Namespace) -> None:
    Path("feeder.py").write_text(FEEDER)
    with daemon(
        arguments, f"type = 'command'\ncommand = ['{sys.executable}', 'feeder.py']\nformat = 'cs24'", 384_000, 16
    ):
        heard = listen(range(FIRST_PORT, FIRST_PORT + 16), 20)
    # A frame belongs to the latest block.
    writes = [float(line) for line in lines("writes")]
    delays = sorted(1e3 * (arrival - writes[bisect.bisect(writes, arrival) - 1]) for arrival in heard.arrivals)
    p50, p99 = (delays[int(len(delays) * share)] for share in (0.5, 0.99))
    print(f"p50 {p50:.2f} ms, p99 {p99:.2f} ms, worst {delays[-1]:.2f} ms; {len(delays)} frames, {heard.faults} faults")


def ozy_capture() -> str:
    Path("noise.ozy").write_bytes(b"".join(b"\x7f\x7f\x7f" + bytes(5) + os.urandom(504) for _ in range(6400)))
    return "type = 'file'\npath = 'noise.ozy'\nreceivers = 1\nloop = true\nstart_time = 2026-01-01T00:00:00Z"


def start(arguments: argparse.Namespace) -> None:
    def first_sample(mode: str) -> float:
        time.sleep(random.uniform(0, BLOCK_SECONDS))
        url = f"http://127.0.0.1:{HTTP_PORT}/api/stream?frequency={random.randrange(300_000, 500_000)}&mode={mode}"
        asked = time.monotonic()
        with urllib.request.urlopen(url) as stream:
            stream.read(1)
            return 1e3 * (time.monotonic() - asked)

    with daemon(arguments, ozy_capture(), 384_000, 16):
        for mode in ("iq", "usb", "cw", "am", "fm"):
            times = sorted(first_sample(mode) for _ in range(50))
            print(f"{mode}: median {times[len(times) // 2]:.0f} ms, worst {times[-1]:.0f} ms")


def quiet(arguments: argparse.Namespace) -> None:
    with daemon(arguments, ozy_capture(), 384_000, 16) as pid:
        before = processor_seconds(pid)
        time.sleep(10)
        print(f"no clients; {10 * (processor_seconds(pid) - before):.1f}% of a core")
        watch(pid, 16, 10)


def main() -> None:
    jobs = {job.__name__: job for job in (delay, quiet, start)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ozyd", type=os.path.abspath, help="the binary")
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--backend", default="auto")
    arguments = parser.parse_args()
    setrlimit(RLIMIT_NOFILE, (getrlimit(RLIMIT_NOFILE)[1],) * 2)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        jobs[arguments.job](arguments)


if __name__ == "__main__":
    main()
