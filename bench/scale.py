"""Inputs far larger than memory, under a hard cap. They and their spill take 60 GB of disk."""
import json
import os
import resource
import shutil
import subprocess
import time
from pathlib import Path

from harness import (Command, Ratio, generated, median_seconds, median_seconds_in_turn,
                     medians_in_turn, output_of, require, seconds_of)

MEMORY = 256 << 20
CAP = MEMORY * 5 // 4


def anonymous_memory(pid: int) -> int:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) << 10 for line in lines if line.startswith("RssAnon"))


def under_cap(name: str, command: Command, lines: int, stall_seconds: int = 0) -> Ratio:
    """The kernel refuses the process any memory past the cap that is not backed by a file."""
    start = time.perf_counter()
    run = subprocess.Popen([*map(str, command), "--memory", str(MEMORY)], stdout=subprocess.PIPE,
                           preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP)))
    count = subprocess.Popen(["sh", "-c", f"sleep {stall_seconds}; wc -l"], stdin=run.stdout,
                             stdout=subprocess.PIPE)
    peak = 1
    while run.poll() is None:
        peak = max(peak, anonymous_memory(run.pid))
        time.sleep(0.01)
    require(f"{name}: exit status", run.returncode, 0)
    require(f"{name}: lines", int(count.communicate()[0]), lines)
    print(f"{name}: {time.perf_counter() - start:.1f} s, {peak >> 20} MB", flush=True)
    return Ratio(f"{name}: 320 MB / peak memory", CAP, peak, "B", 1)


def long_chain(trnkit: Path, work: Path, runs: int, changes: int) -> list[Ratio]:
    backups = generated(trnkit, work, "orders", "--changes", changes, "--log-backups", 40,
                        "--no-expected")
    files = sorted(backups.iterdir())
    last = json.loads(output_of([trnkit, "info", backups, "--json"]))["sets"][len(files) // 2]
    look_up: Command = [trnkit, "lsn", "at", last["started"], backups]

    def first_call() -> float:
        shutil.rmtree(os.environ["XDG_CACHE_HOME"], ignore_errors=True)
        return seconds_of(look_up)

    stats, first, later = medians_in_turn(
        runs, lambda: seconds_of([trnkit, "records", "--stats", backups]), first_call,
        lambda: median_seconds(runs, look_up))
    whole, tenth = median_seconds_in_turn(runs, [trnkit, "changes", backups],
                                          [trnkit, "changes", *files[:5]])
    return [
        Ratio("lsn at, first call / records --stats", 1 / first, 1 / stats, "runs/s", 1),
        Ratio("lsn at, later calls / records --stats", 1 / later, 1 / stats, "runs/s", 100),
        Ratio("changes, the whole chain / its first tenth", 10 / whole, 1 / tenth, "tenths/s",
              10 / 11),
        under_cap("a long chain, to a reader that stalls", [trnkit, "changes", backups], changes,
                  stall_seconds=5),
    ]


def large_base(trnkit: Path, work: Path, runs: int, rows: int) -> list[Ratio]:
    changes = rows // 30
    backups, small = (generated(trnkit, work, "uniform", "--rows", size, "--changes", changes,
                                "--log-backups", 200, "--no-expected") for size in (rows, 500_000))
    large_seconds, small_seconds = (
        median_seconds(runs, [trnkit, "changes", *sorted(folder.iterdir())[:2]])
        for folder in (backups, small))
    return [
        Ratio("one small log, on a large base / on 80 MB", 1 / large_seconds, 1 / small_seconds,
              "runs/s", 0.5),
        under_cap("uniform updates of a large base", [trnkit, "changes", backups], changes),
        under_cap("its rows", [trnkit, "rows", backups, "--table", "orders"], rows),
    ]


def one_transaction(trnkit: Path, work: Path, workload: str, rows: int) -> Ratio:
    backups = generated(trnkit, work, workload, "--changes", rows, "--no-expected")
    commits = workload == "huge"
    return under_cap(f"one transaction, {'committed' if commits else 'rolled back'}",
                     [trnkit, "changes", backups], rows if commits else 0)


def measure(trnkit: Path, work: Path, runs: int, share: float) -> list[Ratio]:
    """A share of 1 is a chain and a base of 10 GB each, and transactions of 20 million rows."""
    return [*long_chain(trnkit, work, runs, int(26_000_000 * share)),
            *large_base(trnkit, work, runs, int(64_000_000 * share)),
            *(one_transaction(trnkit, work, workload, int(20_000_000 * share))
              for workload in ("huge", "huge-rollback"))]
