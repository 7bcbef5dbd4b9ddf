"""Usage: bench.py OZYD store|farm RECORDINGS|daemon

Measures the skimmer, on loopback. `store` times searches in 10 million spots. `farm` counts the slots of FT8 that one
and two workers decode in a second, with jt9 and with a script that waits for a second. `daemon` is the daemon's own
cost at 500 slots a minute, with a script for the workers' decoder. The last two need nats-server.
"""

import os
import random
import shutil
import socket
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
import wave
from contextlib import ExitStack, closing
from pathlib import Path

OZYD = str(Path(sys.argv[1]).resolve())
SKIMMER = "[skimmer.{}]\nmodes = 'ft8'\nbands = '20m'\n"
NOISE = "backend = 'cpu'\n[source.hf]\ntype = 'file'\npath = 'in.cs8'\nsample_rate = 48000\ncenter = 14.085e6\n"
STAND_IN = '#!/bin/sh\nfor n in $(seq 20); do echo "000000 -10  0.1 1000 ~  CQ K${n}A FN42 $$"; done\n'
ROWS, DAYS = 10_000_000, 90


def ozyd(arguments: str) -> tuple[float, int]:
    """Returns its seconds, and the lines that it printed."""
    started = time.perf_counter()
    printed = subprocess.run([OZYD, *arguments.split()], check=True, capture_output=True).stdout
    return time.perf_counter() - started, printed.count(b"\n")


def start(stack: ExitStack, command: list[str]) -> int:
    process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
    stack.callback(process.terminate)
    time.sleep(1)
    return process.pid


def start_server(stack: ExitStack) -> str:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    start(stack, ["nats-server", "-js", "-a", "127.0.0.1", "-p", str(port), "-sd", "."])
    return f"nats://127.0.0.1:{port}"


def use_stand_in(seconds: int = 0) -> None:
    Path("in.cs8").write_bytes(random.randbytes(96_000))
    for name in ["jt9", "wsprd"]:
        Path(name).write_text(STAND_IN + (f"sleep {seconds}" if seconds else ""))
        Path(name).chmod(0o755)
    os.environ["PATH"] = f"{Path.cwd()}:{os.environ['PATH']}"


def store() -> None:
    use_stand_in()
    Path("ozyd.toml").write_text(NOISE + SKIMMER.format("all"))
    ozyd("process ozyd.toml")
    step = DAYS * 86_400_000 // ROWS
    first = int(time.time()) * 1000 - ROWS * step
    with closing(sqlite3.connect(".ozyd/ozyd.sqlite", isolation_level=None)) as database:
        indexes = database.execute("SELECT name, sql FROM sqlite_schema WHERE name LIKE 'spots_by%'").fetchall()
        database.executescript(f"""
            PRAGMA journal_mode = off; PRAGMA synchronous = off; PRAGMA cache_size = -500000;
            {"".join(f"DROP INDEX {name};" for name, _ in indexes)}
            WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {ROWS})
            INSERT INTO spots SELECT n, ({first} + n * {step}) / 15000 * 15000, 'hf', '20m', 'ft8', 14074000, 14075000,
                -10, 0.1, 0, 'CQ K1ABC FN42', 'K' || (n % 10000) || 'A', 'FN42', 0, 1, 1, {first} FROM numbers;
            {"".join(f"{sql};" for _, sql in indexes)}
            PRAGMA journal_mode = wal;""")
    print(f"{Path('.ozyd/ozyd.sqlite').stat().st_size / ROWS:.0f} bytes a spot")
    for search in ["--call K77A", "--since 1h", "--since 1h --band 20m --mode ft8", "--limit 1000"]:
        runs = [ozyd(f"spots ozyd.toml --format json {search}") for _ in range(9)]
        print(f"{search}: {runs[0][1]} spots in {1e3 * statistics.median(seconds for seconds, _ in runs):.0f} ms")


def farm(recordings: Path, slots: int) -> None:
    with wave.open(str(recordings / "210703_133430.wav")) as one, wave.open("in.wav", "wb") as many:
        many.setparams(one.getparams())
        many.writeframes(one.readframes(180_000) * slots)
    source = "[source.hf]\ntype = 'file'\npath = 'in.wav'\ncenter = 14.074e6\nstart_time = '2026-01-01T00:00:00Z'\n"
    with ExitStack() as stack:
        url = start_server(stack)
        Path("ozyd.toml").write_text(f"{source}{SKIMMER.format('all')}[farm]\nnats = '{url}'")
        for workers in [1, 2]:
            start(stack, [OZYD, "worker", url, "--decoders", "1"])
            shutil.rmtree(".ozyd", ignore_errors=True)
            seconds, spots = ozyd("process ozyd.toml")[0], ozyd("spots ozyd.toml --format json")[1]
            print(f"workers: {workers}; {slots / seconds:.2f} slots a second; {spots / slots:.0f} spots a slot")


def daemon(seconds: int = 30) -> None:
    """Each of 63 skimmers has FT4's 8 slots a minute."""
    use_stand_in()
    skimmers = "".join(SKIMMER.format(f"s{number}").replace("ft8", "ft4") for number in range(63))
    with ExitStack() as stack:
        url = start_server(stack)
        Path("ozyd.toml").write_text(f"{NOISE}loop = true\n{skimmers}[farm]\nnats = '{url}'")
        start(stack, [OZYD, "worker", url])
        process = Path(f"/proc/{start(stack, [OZYD, 'run', 'ozyd.toml'])}")

        def used() -> tuple[float, int]:
            ticks = sum(map(int, (process / "stat").read_text().split()[13:15]))
            return ticks / os.sysconf("SC_CLK_TCK"), ozyd("spots ozyd.toml --format json")[1]

        time.sleep(15 - (time.time() + 0.5) % 7.5)
        before = used()
        time.sleep(seconds)
        busy, spots = (after - earlier for after, earlier in zip(used(), before))
        memory = next(line for line in (process / "status").read_text().splitlines() if line.startswith("VmRSS"))
        print(f"{60 * spots / 20 / seconds:.0f} slots a minute; {busy / seconds:.1%} of a core; {' '.join(memory.split())}")


if __name__ == "__main__":
    last = Path(sys.argv[-1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        if sys.argv[2] == "farm":
            farm(last, 8)
            use_stand_in(1)
            farm(last, 12)
        elif sys.argv[2] == "store":
            store()
        else:
            daemon()
