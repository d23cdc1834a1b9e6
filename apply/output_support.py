"""What the tests of the program's outputs share: inputs, and readers that are not ours.

Each test takes the program as its first argument. OUTPUT_SEEDS sets the number of random databases,
and OUTPUT_CASES names the real ones in ../shared/corpus, as a regular expression.
"""

from __future__ import annotations

import atexit
import base64
import contextlib
import functools
import json
import os
import re
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import unittest
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any, Iterable, Sequence
from urllib.parse import unquote

Json = Any
Row = dict[str, Json]

TRNKIT = Path(sys.argv.pop(1)).resolve()
SCRATCH = Path(tempfile.mkdtemp(prefix="trnkit-outputs-"))
atexit.register(shutil.rmtree, SCRATCH)
os.environ["XDG_CACHE_HOME"] = str(SCRATCH / "cache")

CASES = Path(__file__).resolve().parents[2] / "shared/corpus/cases"
CASE_NAMES = os.environ.get("OUTPUT_CASES", "halloween|stopat")
BYTES = ("binary", "opaque")
TIMES = ("time", "timestamp", "timestamp_offset")
SHAPES = ("geometry", "geography")


def run(*words: object, text: str | None = None) -> str:
    done = subprocess.run([str(word) for word in words], input=text and text.encode(),
                          capture_output=True, check=False, timeout=300)
    if done.returncode != 0:
        raise AssertionError(f"{words} gave {done.returncode}: {done.stderr.decode()}")
    return bytes(done.stdout).decode()


def json_lines(text: str) -> list[Json]:
    return [json.loads(line) for line in text.split("\n") if line]


def new_folder() -> Path:
    return Path(tempfile.mkdtemp(dir=SCRATCH))


def properties_file(text: bytes) -> list[object]:
    path = new_folder() / "kafka.properties"
    path.write_bytes(text)
    return ["--kafka-properties", path]


def need(name: str) -> str:
    tools = os.environ.get("TRNKIT_TOOLS", "/nonexistent")
    found = shutil.which(name, path=f"{TRNKIT.parent}:{os.environ['PATH']}:{tools}/checkers/bin")
    if found is None and os.environ.get("CI") != "true":
        raise unittest.SkipTest(f"needs {name}")
    assert found, f"needs {name}"
    return found


def kind_of(column: Json) -> str:
    return str(column["neutral_type"]).split("(")[0]


def name_of(table: Json) -> str:
    return f"{table['schema']}.{table['table']}"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def bag(rows: Iterable[Json]) -> list[str]:
    return sorted(json.dumps(row, sort_keys=True) for row in rows)


def from_json(kind: str, value: Json) -> Json:
    """A value of `rows`, as `comparable` gives it for the text of a file."""
    if value is None:
        return None
    if kind in BYTES:
        return "\\x" + base64.b64decode(value if kind == "binary" else value["base64"]).hex()
    if kind == "vector":
        return comparable(kind, json.dumps(value))
    return comparable(kind, str(int(value) if kind == "boolean" else value))


def comparable(kind: str, text: str | None) -> Json:
    if text is None:
        return None
    if kind in ("float32", "float64"):
        return struct.pack("f" if kind == "float32" else "d", float(text) + 0.0).hex()
    if kind in TIMES:
        return re.sub(r"\.0*(?!\d)|(\.\d*[1-9])0*", r"\1", text).replace("T", " ")
    if kind == "decimal":
        return Decimal(text).as_integer_ratio()
    if kind in BYTES:
        return text.lower()
    if kind == "vector":
        return [float(number) for number in json.loads(text)]
    if kind == "variant":
        return "not NULL"
    return text


def join_companions(record: Row, columns: list[Json]) -> Row:
    """Puts the texts of a Parquet time, its seventh digit and its offset together again."""
    for name in [column["name"] for column in columns if kind_of(column) in TIMES]:
        if record.get(name) is not None:
            if record[name].isdigit():  # Spark has no time of day
                since_midnight = timedelta(microseconds=int(record[name]))
                record[name] = str((datetime.min + since_midnight).time())
            whole, _, fraction = record[name].removesuffix("+00").partition(".")
            zone = ""
            if (offset := record.get(f"{name}_offset")) is not None:
                whole = str(datetime.fromisoformat(whole) + timedelta(minutes=int(offset)))
                zone = "{}{:02}:{:02}".format("+-"[int(offset) < 0], *divmod(abs(int(offset)), 60))
            record[name] = f"{whole}.{fraction:0<6}{record.get(f'{name}_100ns') or ''}{zone}"
    return record


class Database:
    """Backups, or one table of them, whose changes begin at `start`."""

    def __init__(self, paths: Sequence[object], table: str = "", start: str = "") -> None:
        self.paths = [str(path) for path in paths]
        self.selection = ["--table", table] if table else []
        self.start = ["--from", start] if start else []

    def __repr__(self) -> str:
        return " ".join(self.paths + self.selection + self.start)

    def run(self, command: str, *options: object) -> str:
        return run(TRNKIT, command, *self.paths, *options)

    @functools.cached_property
    def tables(self) -> list[Json]:
        return list(json.loads(self.run("tables", "--json", *self.selection)))

    def rows(self, table: Json, *options: object) -> list[Row]:
        return json_lines(self.run("rows", "--table", name_of(table), *options))

    def texts(self, table: Json, columns: list[Json]) -> list[str]:
        return bag([from_json(kind_of(column), row[column["name"]]) for column in columns]
                   for row in self.rows(table))

    def replay_words(self, url: str, *options: object) -> list[str]:
        return [str(TRNKIT), "replay", *self.paths, *self.selection, *self.start, "--to", url,
                *map(str, options)]

    def replay(self, url: str, *options: object, kills: bool = False) -> None:
        """With `kills`, each run is killed later than the one before, until one ends by itself."""
        words = self.replay_words(url, *options)
        statuses: list[int] = []
        while kills and set(statuses) <= {-signal.SIGKILL}:
            with subprocess.Popen(words, stdout=subprocess.DEVNULL,
                                  stderr=subprocess.DEVNULL) as child:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(0.002 * 1.3 ** len(statuses))
                child.kill()
            statuses.append(child.returncode)
        assert set(statuses) <= {0, -signal.SIGKILL}, f"a run failed by itself: {statuses}"
        assert not kills or -signal.SIGKILL in statuses, "every run ended before its kill"
        run(*words)


@functools.cache
def generated(*options: object) -> Database:
    folder = new_folder()
    run(TRNKIT, "generate", folder, "--no-expected", *options)
    return Database([folder])


def shop() -> Database:
    return generated("--workload", "shop", "--changes", 600)


def generated_databases() -> list[Database]:
    seeds = range(1, 1 + int(os.environ.get("OUTPUT_SEEDS", "1")))
    return [shop()] + [generated("--workload", "random", "--seed", seed) for seed in seeds]


@functools.cache
def corpus_checks() -> list[tuple[str, Database]]:
    """The kind and the input of each check of the corpus that reads tables."""
    found = []
    keys = CASES.glob("*.json")
    for key in sorted(key for key in keys if re.fullmatch(CASE_NAMES, key.stem)):
        folder = new_folder()
        run("tar", "--zstd", "-xf", key.with_suffix(".tar.zst"), "-C", folder)
        for check in json.loads(key.read_text(encoding="utf-8"))["checks"]:
            words = check.get("command", [])
            options = {word: words[i + 1] for i, word in enumerate(words[:-1]) if word[0] == "-"}
            if check["kind"] in ("tables", "events") and set(options) <= {"--table", "--from"}:
                paths = [folder / word[1:] for word in words if word[0] == "@"]
                found.append((check["group"], Database(paths, options.get("--table", ""),
                                                       options.get("--from", ""))))
    if not found:
        raise unittest.SkipTest("needs the real files in ../shared")
    return found


def real_histories() -> list[Database]:
    """Tables whose changes lie in an .ldf, before the checkpoint of its .mdf."""
    return [database for group, database in corpus_checks() if group == "history"]


@functools.cache
def real_databases() -> list[Database]:
    """Bases, and chains from their first change on."""
    found = {repr(database): database for group, database in corpus_checks() if group != "history"}
    for database in found.values():
        events = json_lines(database.run("changes", *database.selection, *database.start))
        database.start = ["--from", events[0]["commit_lsn"]] if events else database.start
    return list(found.values())


def folder_of(root: Path, table: Json) -> Path:
    """It need not exist: a table that was created empty has none."""
    for path in root.glob("[!_]*/*"):
        if (unquote(path.parent.name), unquote(path.name)) == (table["schema"], table["table"]):
            return path
    return root / "absent"


def fold_records(table: Json, columns: list[Json], records: list[Row]) -> list[str]:
    """Records have a text for each column that their file has, and a change file's stamp."""
    positions = [record["trnkit_position"] for record in records if record.get("Op")]
    assert len(positions) == len(set(positions)), "a change is repeated"
    records = sorted(records, key=lambda record: record.get("trnkit_position") or "")
    emptied = [i for i, record in enumerate(records) if record.get("Op") == "T"]
    rows: dict[str, list[Json]] = {}
    for record in records[emptied[-1] + 1 if emptied else 0:]:
        row = {column["name"]: comparable(kind_of(column), record.get(column["name"]))
               for column in columns}
        key = [row[name] for name in table["key"]]
        held = rows.setdefault(json.dumps(key or row), [])
        if record.get("Op") in ("D", "U"):
            held.pop()
        if record.get("Op") != "D":
            assert not (key and held), f"the key {key} is inserted twice"
            held.append(list(row.values()))
    return bag(row for held in rows.values() for row in held)
