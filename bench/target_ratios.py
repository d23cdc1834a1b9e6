"""`replay` into PostgreSQL, MariaDB, SQLite and Kafka, beside bench_peer, \\copy and kcat.

trnkit is timed as a whole process that reads backups. bench_peer times itself once its changes are
in memory. Both start from the same loaded table, with its key and its secondary index, and the
servers flush every commit.
"""
import contextlib
import json
import shutil
import sqlite3
import statistics
import tempfile
from pathlib import Path
from typing import Callable, Iterable

from mock_cluster import MockCluster

from harness import (Command, Ratio, Server, generated, median_of, medians_in_turn, output_of,
                     require, seconds_of, server)
from orders import base_file, changes_file, run_peer

CHANGES = 500_000
CHANGES_ONE_BY_ONE = 5_000  # in each run of a peer that commits every source transaction
PARTITIONS = 4  # of a topic in the built-in cluster
POSITION_SIZE = 56
TOTALS = "SELECT count(*), sum(id), sum(qty) FROM {}"

Totals = tuple[int, ...]


def totals_after(base: Path, changes: Iterable[str]) -> Totals:
    """What TOTALS gives once these lines of a changes file are applied."""
    with open(base) as rows:
        quantities = {row[0]: row[2] for row in map(str.split, rows)}
    for op, _, key, _, quantity, *_ in map(str.split, changes):
        if op == "D":
            del quantities[key]
        else:
            quantities[key] = quantity
    return len(quantities), sum(map(int, quantities)), sum(map(int, quantities.values()))


class Target:
    """A database that can be put back to the rows of the base."""
    url: str
    table = "orders"

    def reset(self) -> None:
        raise NotImplementedError

    def totals(self) -> Totals:
        raise NotImplementedError


class Sqlite(Target):
    def __init__(self, work: "Work") -> None:
        self.base, self.path = work.scratch / "base.db", work.scratch / "orders.db"
        self.url = f"sqlite:{self.path}"
        work.load(f"sqlite:{self.base}")

    def reset(self) -> None:
        shutil.copyfile(self.base, self.path)
        output_of(["sync", self.path])

    def totals(self) -> Totals:
        with contextlib.closing(sqlite3.connect(self.path)) as database:
            return tuple(database.execute(TOTALS.format(self.table)).fetchone())


class Postgresql(Target):
    table = "dbo.orders"

    def __init__(self, work: "Work", running: Server) -> None:
        self.running = running
        self.url = running.url.replace("/test", "/orders")
        running.sql("CREATE DATABASE base")
        work.load(running.url.replace("/test", "/base"))

    def reset(self, template: str = "base") -> None:
        self.running.sql("DROP DATABASE IF EXISTS orders;"
                         f"CREATE DATABASE orders TEMPLATE {template}; CHECKPOINT")

    def totals(self) -> Totals:
        text = self.running.sql(f"\\c orders\n{TOTALS.format(self.table)}")
        return tuple(map(int, text.split()))


class Mariadb(Target):
    def __init__(self, work: "Work", running: Server) -> None:
        self.work, self.running, self.url = work, running, running.url

    def reset(self) -> None:
        self.running.sql("DROP DATABASE test; CREATE DATABASE test")
        self.work.load(self.url)

    def totals(self) -> Totals:
        return tuple(map(int, self.running.sql(TOTALS.format(self.table)).split()))


class Work:
    def __init__(self, trnkit: Path, work: Path, scratch: Path, runs: int) -> None:
        self.trnkit, self.scratch, self.runs = trnkit, scratch, runs
        self.backups = generated(trnkit, work, "orders", "--changes", CHANGES)
        self.base = next(self.backups.glob("*.bak"))
        self.base_rows = base_file(trnkit, self.backups)
        self.changes = changes_file(trnkit, self.backups)
        self.lines = self.changes.read_text().splitlines(keepends=True)
        self.final_totals = totals_after(self.base_rows, self.lines)

    def load(self, url: str) -> float:
        return seconds_of([self.trnkit, "replay", self.base, "--to", url])

    def replay_rate(self, target: Target) -> float:
        target.reset()
        seconds = seconds_of([self.trnkit, "replay", self.backups, "--to", target.url])
        require(f"replay to {target.url}", target.totals(), self.final_totals)
        return len(self.lines) / seconds

    def validated_replay_rate(self, target: Target) -> float:
        rate = median_of(self.runs, lambda: self.replay_rate(target))
        output_of([self.trnkit, "validate", self.backups, "--to", target.url])
        return rate

    def bulk_peer_rate(self, method: str, target: Target) -> float:
        def run() -> float:
            target.reset()
            _, rate = run_peer(self.trnkit, method, target.url, target.table, self.changes,
                               len(self.lines))
            require(method, target.totals(), self.final_totals)
            return rate
        return median_of(self.runs, run)

    def one_by_one_peer_rate(self, method: str, target: Target) -> float:
        """Each run goes on where the last one stopped."""
        target.reset()
        stretch, applied, rates = self.scratch / "stretch.tsv", 0, []
        for _ in range(self.runs):
            stretch.write_text("".join(self.lines[applied:applied + 2 * CHANGES_ONE_BY_ONE]))
            done, rate = run_peer(self.trnkit, method, target.url, target.table, stretch,
                                  CHANGES_ONE_BY_ONE)
            applied += done
            rates.append(rate)
        require(method, target.totals(), totals_after(self.base_rows, self.lines[:applied]))
        return statistics.median(rates)

    def load_ratio(self, target: Postgresql) -> Ratio:
        """psql creates the table, copies, and builds the same indexes, as the dry run has it."""
        target.reset()
        expected, rows = target.totals(), self.scratch / "rows.copy"
        target.running.sql(f"\\c orders\n\\copy {target.table} TO '{rows}' (FORMAT binary)")
        target.reset("template1")
        plan = output_of([self.trnkit, "replay", self.base, "--to", target.url, "--dry-run"])
        script = self.scratch / "load.sql"
        script.write_text(plan.replace(
            "-- After the load", f"\\copy {target.table} FROM '{rows}' (FORMAT binary)"))

        def rate(*command: str | Path) -> float:
            target.reset("template1")
            seconds = seconds_of(command)
            require(f"the load by {command[0]}", target.totals(), expected)
            return expected[0] / seconds

        replay = (self.trnkit, "replay", self.base, "--to", target.url)
        psql = max(Path("/usr/lib/postgresql").glob("*/bin/psql"))
        pairs = [(rate(*replay), rate(psql, "-X", "-f", script, target.url))
                 for _ in range(self.runs)]
        ours, peer = (statistics.median(pair[side] for pair in pairs) for side in (0, 1))
        return Ratio("load into PostgreSQL, beside \\copy", ours, peer, "rows/s", 0.9)


def postgresql_ratios(work: Work) -> list[Ratio]:
    with server("postgresql", work.scratch / "postgresql", "--shared_buffers=512MB") as running:
        target = Postgresql(work, running)
        ours = work.validated_replay_rate(target)
        return [Ratio("replay to PostgreSQL, beside prepared statements", ours,
                      work.one_by_one_peer_rate("postgresql-prepared", target), "changes/s", 35),
                Ratio("replay to PostgreSQL, beside netted COPY", ours,
                      work.bulk_peer_rate("postgresql-netted", target), "changes/s", 1),
                work.load_ratio(target)]


def mariadb_ratios(work: Work) -> list[Ratio]:
    with server("mariadb", work.scratch / "mariadb", "--innodb-buffer-pool-size=512M") as running:
        target = Mariadb(work, running)
        return [Ratio("replay to MariaDB, beside prepared statements",
                      work.validated_replay_rate(target),
                      work.one_by_one_peer_rate("mysql-prepared", target), "changes/s", 15)]


def sqlite_ratios(work: Work) -> list[Ratio]:
    target = Sqlite(work)
    return [Ratio("replay to SQLite, beside a prepared loop", work.validated_replay_rate(target),
                  work.bulk_peer_rate("sqlite", target), "changes/s", 1)]


def kafka_ratios(work: Work) -> list[Ratio]:
    """kcat sends the same keys and values from a ready file, with a header of the same size."""
    lines = (output_of([work.trnkit, "rows", work.base, "--table", "orders", "--with-keys"])
             + output_of([work.trnkit, "changes", work.backups, "--with-keys"])).splitlines()
    topic, messages = json.loads(lines[0])["topic"], work.scratch / "messages.tsv"
    messages.write_text("".join(line.split(',"key":', 1)[1][:-1].replace(',"value":', "\t", 1)
                                + "\n" for line in lines))

    def seconds(command: Callable[[MockCluster], Command]) -> float:
        with MockCluster() as cluster:
            took = seconds_of(command(cluster))
            ends = output_of(["kcat", "-Q", "-b", cluster.brokers,
                              *(f"-t{topic}:{partition}:-1" for partition in range(PARTITIONS))])
            # trnkit also describes the table, in each partition.
            sent = sum(int(end.split()[-1]) for end in ends.splitlines())
            require("messages beyond the rows", sent - len(lines) in (0, PARTITIONS), True)
            return took

    def kcat(cluster: MockCluster) -> Command:
        return ["kcat", "-P", "-b", cluster.brokers, "-t", topic, "-K", "\t", "-z", "lz4",
                "-H", "trnkit.position=" + "0" * POSITION_SIZE, "-Xtransactional.id=peer",
                "-Xlinger.ms=20", "-l", messages]

    ours, peer = medians_in_turn(
        work.runs,
        lambda: seconds(lambda cluster: [work.trnkit, "replay", work.backups, "--to", cluster.url]),
        lambda: seconds(kcat))
    return [Ratio("replay to Kafka, beside kcat", len(lines) / ours, len(lines) / peer,
                  "messages/s", 1)]


def measure(trnkit: Path, work: Path, runs: int) -> list[Ratio]:
    with tempfile.TemporaryDirectory(prefix="targets-", dir=work) as scratch:
        Path(scratch).chmod(0o711)
        prepared = Work(trnkit, work, Path(scratch), runs)
        parts = (postgresql_ratios, mariadb_ratios, sqlite_ratios, kafka_ratios)
        return [ratio for part in parts for ratio in part(prepared)]
