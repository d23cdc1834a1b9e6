"""Where one thread's time goes in `changes`, and what more cores can make of that."""
import json
from pathlib import Path

from harness import Command, Ratio, generated, median_seconds, output_of
from log_ratios import CHANGES

CORES = 16


def measure(trnkit: Path, work: Path, runs: int) -> list[Ratio]:
    print(f"| Workload | read | records | changes (serial) | json | Estimate for {CORES} cores |")
    print("|---|--:|--:|--:|--:|--:|")
    for workload in ("orders", "inserts"):
        backups = generated(trnkit, work, workload, "--changes", CHANGES, "--no-expected")
        command: Command = [trnkit, "bench", backups, "--json", "--threads", 1]
        lines = [json.loads(line) for _ in range(runs) for line in output_of(command).splitlines()]
        # Each of these stages includes those before it. Differences need the least noisy runs.
        read, records, changes, total = (
            min(line["seconds"] for line in lines if line["stage"] == stage)
            for stage in ("read", "records", "changes", "json"))
        shares = (read, records - read, changes - records, total - changes)
        rate = CHANGES / max(shares[2], total / CORES)
        print(f"| {workload} | {' | '.join(f'{share / total:.0%}' for share in shares)} | "
              f"{rate / 1e6:.1f} M changes/s |")
    tables = generated(trnkit, work, "tables", "--changes", CHANGES, "--no-expected")
    return [Ratio("changes of one table in a hundred / of all",
                  1 / median_seconds(runs, [trnkit, "changes", tables, "--table", "*00"]),
                  1 / median_seconds(runs, [trnkit, "changes", tables]), "runs/s", 2)]
