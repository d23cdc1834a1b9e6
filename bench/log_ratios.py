"""Reading a log, beside the log tools of PostgreSQL and MariaDB on the same changes."""
import json
import re
import subprocess
import time
from pathlib import Path

import orders
from harness import (ROOT, Command, Ratio, Server, generated, median_seconds_in_turn,
                     medians_in_turn, output_of, require, server, warm_seconds_of)

CHANGES = 1_000_000


def count_lines(command: Command, start: bytes) -> int:
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE) as process:
        return sum(re.match(start, line) is not None for line in process.stdout or ())


def insert_in_bulk(mariadb: Server, changes: Path) -> None:
    """A statement for each transaction, which gives the log that is quickest to read."""
    rows = [f"({', '.join(map(repr, line.split(chr(9))[2:]))})"
            for line in changes.read_text().splitlines()]
    mariadb.sql("".join(f"INSERT INTO orders VALUES {', '.join(rows[first:first + 1000])};\n"
                        for first in range(0, len(rows), 1000)))


def binlog_reader(trnkit: Path, backups: Path, only_inserts: bool = False) -> Command:
    """Has MariaDB log the same changes, and gives the command that prints that log."""
    home = backups.with_name(backups.name + ".mariadb")
    if not home.exists():
        options = ("--log-bin=binlog --binlog-format=ROW --binlog-annotate-row-events=0 "
                   "--innodb-flush-log-at-trx-commit=0")
        with server("mariadb", home, options) as mariadb:
            orders.load_base(mariadb, "orders", orders.base_file(trnkit, backups))
            mariadb.sql("RESET MASTER")
            changes = orders.changes_file(trnkit, backups)
            if only_inserts:
                insert_in_bulk(mariadb, changes)
            else:
                orders.run_peer(trnkit, "mysql-prepared", mariadb.url, "orders", changes, CHANGES)
    command: Command = ["mariadb-binlog", "-v", "--base64-output=decode-rows",
                        *sorted(home.glob("data/binlog.0*"))]
    require("changes in the binary log", count_lines(command, b"### (INS|UPD|DEL)"), CHANGES)
    return command


def changes_reader(trnkit: Path, backups: Path) -> Command:
    command: Command = [trnkit, "changes", backups]
    require("changes", count_lines(command, b'{"op":"(insert|update|delete)"'), CHANGES)
    return command


def binlog_ratio(name: str, trnkit: Path, backups: Path, runs: int, target: float) -> Ratio:
    peer_command = binlog_reader(trnkit, backups, only_inserts=name == "inserts")
    ours, peer = median_seconds_in_turn(runs, changes_reader(trnkit, backups), peer_command)
    return Ratio(f"changes, {name} / mariadb-binlog", CHANGES / ours, CHANGES / peer, "changes/s",
                 target)


def postgresql_ratios(trnkit: Path, backups: Path, runs: int) -> list[Ratio]:
    home = backups.with_name(backups.name + ".postgresql")
    fresh = not home.exists()
    options = "-c wal_level=logical -c fsync=off -c max_wal_size=8GB -c autovacuum=off"
    with server("postgresql", home, options) as postgres:
        if fresh:
            orders.load_base(postgres, "orders", orders.base_file(trnkit, backups))
            postgres.sql("ALTER TABLE orders REPLICA IDENTITY FULL;"
                         "SELECT pg_create_logical_replication_slot('bench', 'wal2json')")
            orders.run_peer(trnkit, "postgresql-prepared", postgres.url, "orders",
                            orders.changes_file(trnkit, backups), CHANGES)
        start, end, programs = postgres.sql(
            "SELECT confirmed_flush_lsn, pg_current_wal_flush_lsn(), setting "
            "FROM pg_replication_slots, pg_config WHERE name = 'BINDIR'").split()

        def decode() -> float:
            began = time.perf_counter()
            count = postgres.sql("SELECT count(*) FROM pg_logical_slot_peek_changes('bench', NULL,"
                                 "NULL, 'format-version', '2', 'include-transaction', 'false')")
            require("changes from wal2json", int(count), CHANGES)
            return time.perf_counter() - began

        changes = changes_reader(trnkit, backups)
        ours, wal2json = medians_in_turn(runs, lambda: warm_seconds_of(changes), decode)
    dump: Command = [Path(programs, "pg_waldump"), "--stats", "-p", home / "data/pg_wal",
                     "-s", start, "-e", end]
    stats: Command = [trnkit, "records", "--stats", "--json", "--threads", 1, backups]
    records = json.loads(output_of(stats))["records"]
    peer_records = int(output_of(dump).splitlines()[-1].split()[1])
    seconds = median_seconds_in_turn(runs, stats, dump)
    return [Ratio("records --stats, one thread / pg_waldump", records / seconds[0],
                  peer_records / seconds[1], "records/s", 3),
            Ratio("changes, orders / wal2json", CHANGES / ours, CHANGES / wal2json, "changes/s",
                  15)]


def xpress_ratio(trnkit: Path, runs: int) -> Ratio:
    report = json.loads(output_of(
        ["env", "-C", ROOT, trnkit.with_name("bench_stages"), "--benchmark_filter=^xpress",
         f"--benchmark_repetitions={max(runs, 2)}", "--benchmark_format=json"]))
    ours, peer = (entry for entry in report["benchmarks"] if entry["name"].endswith("_median"))
    return Ratio(f"XPRESS, {ours['label']} / wimlib", ours["bytes_per_second"],
                 peer["bytes_per_second"], "B/s", 1.0)


def measure(trnkit: Path, work: Path, runs: int) -> list[Ratio]:
    mixed, inserts = (generated(trnkit, work, name, "--changes", CHANGES, "--no-expected")
                      for name in ("orders", "inserts"))
    threaded: Command = [*changes_reader(trnkit, mixed), "--threads"]
    one, two = median_seconds_in_turn(runs, [*threaded, 1], [*threaded, 2])
    return [
        Ratio("changes, two threads / one", CHANGES / two, CHANGES / one, "changes/s", 1.7),
        binlog_ratio("inserts", trnkit, inserts, runs, 5),
        binlog_ratio("orders", trnkit, mixed, runs, 15),
        *postgresql_ratios(trnkit, mixed, runs),
        xpress_ratio(trnkit, runs),
    ]
