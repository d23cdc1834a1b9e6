"""The `orders` and `inserts` workloads as other databases can take them."""
import json
import subprocess
from pathlib import Path
from typing import Any, Iterator

from harness import Command, Server, output_of

COLUMNS = {
    "postgresql": "id bigint PRIMARY KEY, cust int, qty int, price numeric(12,2), "
                  "at timestamp(6), status varchar(20), note varchar(100)",
    "mariadb": "id bigint PRIMARY KEY, cust int, qty int, price decimal(12,2), "
               "at datetime(6), status varchar(20), note varchar(100) CHARACTER SET utf8mb4",
}


def json_lines(command: Command) -> Iterator[Any]:
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE) as process:
        yield from map(json.loads, process.stdout or ())
    if process.returncode != 0:
        raise RuntimeError(f"{command} exited with {process.returncode}")


def tabbed(row: dict[str, Any]) -> str:
    return "\t".join(map(str, row.values())) + "\n"


def base_file(trnkit: Path, backups: Path) -> Path:
    """The rows of the base, a line each, with tabs between the values."""
    path = backups.with_name(backups.name + ".base.tsv")
    if not path.exists():
        rows = json_lines([trnkit, "rows", *backups.glob("*.bak"), "--table", "orders"])
        path.write_text("".join(map(tabbed, rows)))
    return path


def changes_file(trnkit: Path, backups: Path) -> Path:
    """The changes after the base, as bench_peer reads them."""
    path = backups.with_name(backups.name + ".changes.tsv")
    if not path.exists():
        events = [(event["op"][0].upper(), event["commit_lsn"],
                   tabbed(event.get("after") or event["before"]))
                  for event in json_lines([trnkit, "changes", backups])]
        next_commits = [event[1] for event in events[1:]] + [None]
        path.write_text("".join(f"{op}\t{int(commit != later)}\t{row}"
                                for (op, commit, row), later in zip(events, next_commits)))
    return path


def load_base(server: Server, table: str, rows: Path) -> None:
    load = (f"\\copy {table} FROM '{rows}'\nVACUUM ANALYZE {table}" if server.kind == "postgresql"
            else f"LOAD DATA LOCAL INFILE '{rows}' INTO TABLE {table}")
    server.sql(f"DROP TABLE IF EXISTS {table}; CREATE TABLE {table} ({COLUMNS[server.kind]});\n"
               + load)


def run_peer(trnkit: Path, method: str, url: str, table: str, changes: Path,
             count: int) -> tuple[int, float]:
    """Applies changes with bench_peer. Gives how many, and their rate."""
    address = url.removeprefix("sqlite:")
    if address.startswith("mysql://"):
        address = address.removeprefix("mysql://").replace("@", ":@")
    done, seconds = output_of([trnkit.with_name("bench_peer"), method, address, table, changes,
                               count]).split()
    return int(done), int(done) / float(seconds)
