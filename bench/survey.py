"""Every command, format and local target on every workload, small and large.

No other tool does this work, so the yardsticks are 50 ms for a small input, and JSON Lines for
the other formats.
"""
import json
import math
import shutil
from pathlib import Path

from mock_cluster import MockCluster

from harness import Command, Ratio, generated, median_of, output_of, require, seconds_of

SMALL_INPUT_SECONDS = 0.05
SMALL, USUAL = "shop (small)", "orders"  # these give ratios; the other shapes are timed once

# The workload, its changes, and other options. The seed is one that nothing was tuned on.
SHAPES: dict[str, tuple[str, int, Command]] = {
    SMALL: ("shop", 0, []),
    USUAL: ("orders", 500_000, []),
    "orders, XPRESS": ("orders", 500_000, ["--compression", "xpress"]),
    "orders, ZSTD, 4 stripes": ("orders", 500_000, ["--compression", "zstd", "--stripes", 4]),
    "orders, 10,000 backups": ("orders", 500_000, ["--log-backups", 10_000]),
    "inserts": ("inserts", 500_000, []),
    "one-row commits": ("commits", 200_000, ["--rows", 100_000]),
    "200 columns": ("wide", 40_000, ["--rows", 20_000]),
    "LOBs": ("lob", 10_000, ["--rows", 5_000]),
    "heap": ("heap", 300_000, ["--rows", 100_000]),
    "page compression": ("compressed", 300_000, ["--rows", 100_000]),
    "5,000 tables": ("tables", 200_000, ["--rows", 100_000]),
}
FORMATS = ["debezium", "dms", "tsql"]


def commands_on(trnkit: Path, backups: Path, scratch: Path) -> dict[str, Command]:
    # The earliest can have begun before the log that is given, and then have no duration or undo.
    earliest = output_of([trnkit, "transactions", backups, "--json", "--min-rows", 1,
                          "--operation", "insert", "--limit", 20])
    whole = next(one for one in map(json.loads, earliest.splitlines())
                 if one["seconds"] is not None)
    table = max(json.loads(output_of([trnkit, "tables", backups, "--json"])),
                key=lambda found: bool(found["table"] == "orders"))
    rows: Command = ["rows", backups, "--table", f"{table['schema']}.{table['table']}"]
    return {
        "info": ["info", backups],
        "records": ["records", backups, "--stats"],
        "tables": ["tables", backups],
        "verify": ["verify", backups],
        "lsn at": ["lsn", "at", whole["commit_time"], backups],
        "transactions": ["transactions", backups],
        "undo": ["undo", backups, "--transaction", whole["transaction"]],
        "changes": ["changes", backups],
        **{name: ["changes", backups, "--format", name] for name in FORMATS},
        "rows": rows,
        "rows csv": [*rows, "--format", "csv"],
        "rows parquet": [*rows, "--format", "parquet"],
        **{f"to {kind}": ["replay", backups, "--to", f"{kind}:{scratch / 'target'}"]
           for kind in ("csv", "parquet", "sqlite")},
    }


def time_shape(trnkit: Path, work: Path, runs: int, name: str, seed: int) -> dict[str, float]:
    workload, changes, options = SHAPES[name]
    size: Command = ["--changes", changes] if changes else []
    backups = generated(trnkit, work, workload, *size, *options, "--seed", seed, "--no-expected")
    if changes:
        stages = map(json.loads, output_of([trnkit, "bench", backups, "--json"]).splitlines())
        require(name, next(s["items"] for s in stages if s["stage"] == "json"), changes)
    scratch = work / "scratch"

    def from_nothing(command: Command) -> float:
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        return seconds_of([trnkit, *command])

    def to_kafka() -> float:
        with MockCluster() as cluster:
            return seconds_of([trnkit, "replay", backups, "--to", cluster.url])

    seconds = {label: median_of(runs, lambda: from_nothing(command))
               for label, command in commands_on(trnkit, backups, scratch).items()}
    # The built-in cluster takes minutes to make thousands of topics.
    return {**seconds, "to kafka": math.nan if workload == "tables" else median_of(runs, to_kafka)}


def measure(trnkit: Path, work: Path, runs: int, seed: int) -> list[Ratio]:
    ratios = []
    for place, name in enumerate(SHAPES):
        seconds = time_shape(trnkit, work, runs if name in (SMALL, USUAL) else 1, name, seed)
        if place == 0:
            print(f"| Milliseconds | {' | '.join(seconds)} |\n|---{'|--:' * len(seconds)}|")
        cells = ("" if math.isnan(took) else f"{1000 * took:,.0f}" for took in seconds.values())
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
        if name == SMALL:
            ratios += [Ratio(f"{label}, small input / 50 ms", 1 / took, 1 / SMALL_INPUT_SECONDS,
                             "runs/s", 1) for label, took in seconds.items()]
        elif name == USUAL:
            # A replay does the work of both `rows` and `changes`.
            for labels, peers in ((FORMATS, ["changes"]), (["rows csv", "rows parquet"], ["rows"]),
                                  (["to csv", "to parquet"], ["rows", "changes"])):
                ratios += [Ratio(f"{label} / JSON Lines", 1 / seconds[label],
                                 1 / sum(seconds[peer] for peer in peers), "runs/s", 0.5)
                           for label in labels]
    return ratios
