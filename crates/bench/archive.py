"""Measures a daemon that holds a long archive, from outside: `python archive.py OZYD FOLDER [--hours 12]`.

It fills an archive in FOLDER from noise at 384 kS/s, in 8-bit samples, which takes 2.8 GB an hour.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

RATE = 384_000
START = datetime(2026, 3, 1, 18, tzinfo=UTC)
URL = "http://127.0.0.1:20999"
ARCHIVE = "[source.hf.archive]\npath = '{}'\nkeep = '1000 h'\n"
LIVE = """
[source.hf]
type = "demo"
history = "1 s"
[chain.a]
frequency = "7.1 MHz"
output = { type = "file", path = "live/%H%M%S.cf32" }
[server.http]
listen = "127.0.0.1:20999"
"""


def process(ozyd: Path, folder: Path, config: str, *options: str) -> None:
    (folder / "process.toml").write_text(config)
    done = subprocess.run([ozyd, "process", "process.toml", *options], cwd=folder, check=True, capture_output=True)
    lines = done.stderr.decode().splitlines()
    print(*(line for line in lines if " on " in line or "processed" in line or "WARN" in line), sep="\n")


def fill(ozyd: Path, folder: Path, hours: int) -> None:
    (folder / "noise").mkdir(parents=True)
    (folder / "noise/0.cs8").write_bytes(os.urandom(2 * RATE * 600))
    for number in range(1, 6 * hours):
        os.link(folder / "noise/0.cs8", folder / f"noise/{number}.cs8")
    source = f"type = 'file'\npath = 'noise'\nsample_rate = {RATE}\ncenter = '7.1 MHz'\nstart_time = {START.isoformat()}"
    process(ozyd, folder, f"[source.hf]\n{source}\n{ARCHIVE.format('full')}")


def drop_from_cache(folder: Path) -> None:
    os.sync()
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@contextmanager
def daemon(ozyd: Path, folder: Path, archive: str) -> Iterator[int]:
    """Yields its process id once it is ready."""
    (folder / "run.toml").write_text(LIVE + ARCHIVE.format(archive))
    began = time.monotonic()
    with subprocess.Popen([ozyd, "run", "run.toml", "--backend", "cpu"], cwd=folder, stderr=subprocess.PIPE) as child:
        assert child.stderr and any(b"ready" in line for line in child.stderr)
        print(f"{archive}: ready after {1e3 * (time.monotonic() - began):.0f} ms")
        try:
            yield child.pid
        finally:
            child.terminate()


def megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def replay(seconds_in: float, duration: float) -> float:
    """Returns the seconds until its first sample."""
    start, began = (START + timedelta(seconds=seconds_in)).strftime("%FT%T.%fZ"), time.monotonic()
    with urllib.request.urlopen(f"{URL}/api/stream?frequency=7074000&mode=usb&start={start}&duration={duration}") as body:
        assert body.read(4)
        first = time.monotonic() - began
        assert len(body.read()) + 4 == 4 * round(12_000 * duration)
    return first


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ozyd", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--hours", type=int, default=12)
    arguments = parser.parse_args()
    ozyd, folder, seconds = arguments.ozyd.resolve(), arguments.folder, 3600 * arguments.hours
    fill(ozyd, folder, arguments.hours)
    with daemon(ozyd, folder, "empty") as pid:
        time.sleep(5)
        print(f"memory: {megabytes(pid):.1f} MB")
    drop_from_cache(folder / "full")
    with daemon(ozyd, folder, "full") as pid:
        time.sleep(5)
        print(f"memory: {megabytes(pid):.1f} MB")
        began = time.monotonic()
        day = urllib.request.urlopen(f"{URL}/api/overview?start={START:%FT%R}&duration=24h&pixels=1920&format=u8").read()
        stored = sum(path.stat().st_size for path in (folder / "full/overview").rglob("*.rows"))
        print(f"a day's view: {len(day) / 1e6:.1f} MB in {1e3 * (time.monotonic() - began):.0f} ms, of {stored / 1e6:.0f} MB")
        moments = random.Random(1)
        firsts = [1e3 * replay(moments.uniform(0, seconds - 1), 0.1) for _ in range(300)]
        print(f"first sample: median {statistics.median(firsts):.0f} ms, worst {max(firsts):.0f} ms of {len(firsts)}")
        began = time.monotonic()
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(lambda number: replay(number * (seconds - 600) / 16, 600), range(16)))
        status = json.load(urllib.request.urlopen(f"{URL}/api/status"))
        lost = sum(part["lost_samples"] for part in [status["sources"]["hf"], *status["outputs"]])
        print(f"16 replays of 10 min at once: {time.monotonic() - began:.1f} s, {lost} live samples lost")
        print(f"memory afterwards: {megabytes(pid):.1f} MB")
    chain = "[chain.a]\nfrequency = '7.074 MHz'\nmode = 'usb'\noutput = { type = 'file', path = 'again.wav' }"
    period = ["--from", START.isoformat(), "--to", (START + timedelta(hours=1)).isoformat()]
    process(ozyd, folder, f"[source.hf]\ntype = 'demo'\n{ARCHIVE.format('full')}\n{chain}", *period)


if __name__ == "__main__":
    main()
