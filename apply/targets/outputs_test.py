"""Independent readers fold what the Kafka, CSV and Parquet targets wrote, and must get `rows`.

Usage: outputs_test.py TRNKIT [unittest arguments]. OUTPUT_SEEDS sets the number of random databases.
"""

from __future__ import annotations

import base64
import ctypes
import gzip
import json
import os
import random
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import time
import unittest
from decimal import Decimal
from pathlib import Path
from typing import Any, Iterable
from urllib.parse import unquote

Json = Any
Row = dict[str, Json]

TRNKIT = Path(sys.argv.pop(1)).resolve()
TOOLS = Path(os.environ.get("TRNKIT_TOOLS", "/nonexistent"))
SEEDS = range(1, 1 + int(os.environ.get("OUTPUT_SEEDS", "2")))
BYTES = ("binary", "opaque")
SHAPES = ("geometry", "geography")


def run(*words: object, text: str | None = None) -> str:
    done = subprocess.run([str(word) for word in words], input=text and text.encode(),
                          capture_output=True, check=False, timeout=300)
    if done.returncode != 0:
        raise AssertionError(f"{words} gave {done.returncode}: {done.stderr.decode()}")
    return done.stdout.decode()


def json_lines(text: str) -> list[Json]:
    return [json.loads(line) for line in text.split("\n") if line]


def need(name: str) -> str:
    found = shutil.which(name, path=f"{TRNKIT.parent}:{os.environ['PATH']}:{TOOLS}/bin")
    if found is None and os.environ.get("CI") != "true":
        raise unittest.SkipTest(f"needs {name}")
    assert found, f"needs {name}"
    return found


def kind_of(column: Json) -> str:
    return str(column["neutral_type"]).split("(")[0]


def from_json(kind: str, value: Json) -> Json:
    """A value of `rows` as the text that a CSV file has for it."""
    if value is None:
        return None
    if kind in BYTES:
        return "\\x" + base64.b64decode(value if kind == "binary" else value["base64"]).hex()
    if kind in ("variant", "vector"):
        return "not compared"
    return comparable(kind, str(int(value) if kind == "boolean" else value))


def comparable(kind: str, text: str | None) -> Json:
    if text is None:
        return None
    if kind in ("float32", "float64"):
        return struct.pack("f" if kind == "float32" else "d", float(text) + 0.0).hex()
    if kind in ("time", "timestamp"):
        return text.replace("T", " ").rstrip("0").rstrip(".") if "." in text else text.replace("T", " ")
    if kind == "decimal":
        return Decimal(text).as_integer_ratio()
    if kind in BYTES:
        return text.lower()
    if kind in ("variant", "vector"):
        return "not compared"
    return text.replace("T", " ") if kind == "timestamp_offset" else text


def bag(rows: Iterable[Json]) -> list[str]:
    return sorted(json.dumps(row, sort_keys=True) for row in rows)


class Database:
    """Generated backups, and each table's final rows."""

    def __init__(self, folder: Path, *options: object) -> None:
        self.path = folder
        run(TRNKIT, "generate", folder, *options)
        self.tables = json.loads(run(TRNKIT, "tables", folder, "--json"))
        self.rows = {name_of(table): json_lines(run(TRNKIT, "rows", folder, "--table", name_of(table)))
                     for table in self.tables}

    def texts(self, table: Json, columns: list[Json]) -> list[str]:
        return bag([from_json(kind_of(column), row[column["name"]]) for column in columns]
                   for row in self.rows[name_of(table)])

    def replay(self, url: str, *options: object, kills: int = 0) -> None:
        words = [str(word) for word in (TRNKIT, "replay", self.path, "--to", url, *options)]
        chance = random.Random(kills)
        for attempt in range(kills):
            with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
                time.sleep(chance.uniform(0.01, 0.04 * (attempt + 1)))
                child.kill()
        run(*words)


def name_of(table: Json) -> str:
    return f"{table['schema']}.{table['table']}"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def folder_of(root: Path, table: Json) -> Path | None:
    found = [path for path in root.glob("[!_]*/*")
             if (unquote(path.parent.name), unquote(path.name)) == (table["schema"], table["table"])]
    return found[0] if found else None


def fold(events: Iterable[tuple[str, Json, Json]]) -> list[Json]:
    """Takes (Op, key, row) in order. The key is None for a table without one."""
    rows: dict[str, list[Json]] = {}
    for op, key, row in events:
        identity = json.dumps(row if key is None else key, sort_keys=True)
        if op == "T":
            rows.clear()
        elif op == "D":
            rows[identity].pop()
        else:
            held = rows.setdefault(identity, [])
            assert key is None or len(held) == (op == "U"), f"{op} of {key} finds {len(held)} rows"
            held[:] = held + [row] if key is None else [row]
    return [row for held in rows.values() for row in held]


class MockCluster:
    """librdkafka's built-in brokers, on loopback."""

    def __enter__(self) -> str:
        self.library = ctypes.CDLL("librdkafka.so.1")
        for name in ("conf_new", "new", "mock_cluster_new"):
            getattr(self.library, f"rd_kafka_{name}").restype = ctypes.c_void_p
        self.library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        settings = ctypes.c_void_p(self.library.rd_kafka_conf_new())
        self.library.rd_kafka_conf_set(settings, b"log_level", b"3", None, 0)
        self.client = ctypes.c_void_p(self.library.rd_kafka_new(0, settings, None, 0))
        self.cluster = ctypes.c_void_p(self.library.rd_kafka_mock_cluster_new(self.client, 2))
        return str(self.library.rd_kafka_mock_cluster_bootstraps(self.cluster).decode())

    def __exit__(self, *ignored: object) -> None:
        self.library.rd_kafka_mock_cluster_destroy(self.cluster)
        self.library.rd_kafka_destroy(self.client)


def consume(brokers: str, topic: str) -> list[Json]:
    """Each partition's messages in turn, without those whose position was seen there before."""
    text = run(need("kcat"), "-C", "-b", brokers, "-t", topic, "-e", "-q", "-J",
               "-X", "fetch.wait.max.ms=5")
    messages, seen = [], set()
    for message in sorted(json_lines(text), key=lambda each: (each["partition"], each["offset"])):
        headers = message.get("headers", [])
        message["position"] = dict(zip(headers[::2], headers[1::2])).get("trnkit.position", "")
        mark = (message["partition"], message["position"], message["payload"] is None)
        if not message["position"] or mark not in seen:
            seen.add(mark)
            message["value"] = message["payload"] and json.loads(message["payload"])
            messages.append(message)
    return messages


def fold_partition(events: list[Json]) -> list[Row]:
    rows: list[Row] = []
    for event in events:
        if event["op"] == "truncate" or event.get("ddl", {}).get("action") == "drop":
            rows = []
        for change in event.get("ddl", {}).get("columns", []):
            for row in rows:
                if change["action"] == "add":
                    row[change["name"]] = change.get("default")
                elif change["action"] == "rename":
                    row[change["name"]] = row.pop(change["previous_name"])
                elif change["action"] == "drop":
                    del row[change["name"]]
        if "before" in event:
            rows.remove(event["before"])
        if "after" in event:
            rows.append(event["after"])
    return rows


class Outputs(unittest.TestCase):
    root: Path
    shop: Database
    databases: list[Database]

    @classmethod
    def setUpClass(cls) -> None:
        cls.root = Path(tempfile.mkdtemp(prefix="trnkit-outputs-"))
        cls.addClassCleanup(shutil.rmtree, cls.root)
        cls.shop = Database(cls.root / "shop", "--workload", "shop", "--changes", 600)
        cls.databases = [cls.shop] + [
            Database(cls.root / f"random{seed}", "--workload", "random", "--seed", seed)
            for seed in SEEDS]

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.root))

    def check_files(self, database: Database, table: Json, columns: list[Json],
                    records: list[Row]) -> None:
        """Records have a text for each column that their file has, and a change file's stamp."""
        positions = [record["trnkit_position"] for record in records if record.get("Op")]
        self.assertEqual(len(positions), len(set(positions)))
        records.sort(key=lambda record: record.get("trnkit_position") or "")
        last_emptied = max([i for i, record in enumerate(records) if record.get("Op") == "T"], default=0)
        events = []
        for record in records[last_emptied:]:
            row = {column["name"]: comparable(kind_of(column), record.get(column["name"]))
                   for column in columns}
            key = [row[name] for name in table["key"]] or None
            events.append((record.get("Op") or "I", key, list(row.values())))
        self.assertEqual(bag(fold(events)), database.texts(table, columns), name_of(table))

    def test_csv_files_fold_to_the_rows_after_kills(self) -> None:
        for database in self.databases:
            out = self.new_folder()
            database.replay(f"csv:{out}", "--csv-header", "--file-size", "64K", "--file-interval", 0,
                            "--batch-changes", 40, "--date-folders", "YYYY/MM/DD", kills=5)
            for table in database.tables:
                folder = folder_of(out, table)
                records = [record for path in (folder.rglob("*.csv") if folder else [])
                           for record in read_csv(path)]
                self.check_files(database, table, table["columns"], records)

    def test_duckdb_folds_parquet_files_to_the_rows_after_kills(self) -> None:
        need("trnkit-parquet")
        for database in self.databases:
            out = self.new_folder()
            database.replay(f"parquet:{out}", "--file-interval", 0, "--batch-changes", 200, kills=5)
            for table in database.tables:
                columns = [column for column in table["columns"] if kind_of(column) not in SHAPES]
                self.check_files(database, table, columns, read_parquet(folder_of(out, table)))

    def test_parquet_has_logical_types_and_shapes(self) -> None:
        need("trnkit-parquet")
        seen = ""
        for table in self.shop.tables:
            path = self.new_folder() / "rows.parquet"
            run(TRNKIT, "rows", self.shop.path, "--table", name_of(table), "--format", "parquet",
                "--output", path)
            seen += run(need("duckdb"), "-csv", "-c", f"DESCRIBE FROM '{path}'")
            for name in [column["name"] for column in table["columns"] if kind_of(column) in SHAPES]:
                ewkt = f"'SRID=' || {quoted(name + '_srid')} || ';' || {quoted(name)}::VARCHAR"
                shapes = json.loads(run(need("duckdb"), "-json", "-c", f"SELECT {ewkt} v FROM '{path}'"))
                self.assertEqual(bag(shape["v"] for shape in shapes),
                                 bag(row[name] for row in self.shop.rows[name_of(table)]))
        for logical in ("DECIMAL(", "TIMESTAMP", "DATE", "BOOLEAN", "GEOMETRY"):
            self.assertIn(logical, seen)

    def test_postgresql_copies_the_csv_and_gets_the_rows(self) -> None:
        types = {"boolean": "boolean", "int32": "int", "int64": "bigint", "decimal": "numeric",
                 "date": "date", "timestamp": "timestamp", "binary": "bytea", "uuid": "uuid"}
        out = self.new_folder()
        self.shop.replay(f"csv:{out}", "--csv-header")
        script, expected = "", []
        for number, table in enumerate(self.shop.tables):
            columns = [f"{quoted(c['name'])} {types.get(kind_of(c), 'text')}" for c in table["columns"]]
            script += f'CREATE TABLE t{number} ("Op" text, trnkit_commit_time timestamp, ' \
                      f"trnkit_position text, {', '.join(columns)});\n"
            for path in out.glob(f"{table['schema']}/{table['table']}/*.csv"):
                names = path.read_text(encoding="utf-8").split("\n")[0].replace("Op,", '"Op",', 1)
                script += f"\\copy t{number} ({names}) FROM '{path}' (FORMAT csv, HEADER)\n"
            texts = [c["name"] for c in table["columns"] if kind_of(c) in ("string", "int32", "int64")]
            script += f"""SELECT coalesce(json_agg(json_build_array({', '.join(map(quoted, texts))})), '[]')
                FROM (SELECT DISTINCT ON ({', '.join(map(quoted, table['key']))}) * FROM t{number}
                      WHERE coalesce(trnkit_position, '') >= (SELECT coalesce(max(trnkit_position), '')
                                                              FROM t{number} WHERE "Op" = 'T')
                      ORDER BY {', '.join(map(quoted, table['key']))},
                               trnkit_position COLLATE "C" DESC NULLS LAST) latest
                WHERE coalesce("Op", 'I') IN ('I', 'U');\n"""
            expected.append(bag([row[name] for name in texts] for row in self.shop.rows[name_of(table)]))
        text = run(need("pg_virtualenv"), "-t", "-c", "--encoding=UTF8 --locale=C", "psql", "-qAt",
                   "-v", "ON_ERROR_STOP=1", text=script)
        self.assertEqual([bag(json.loads(line)) for line in text.split("\n") if line.startswith("[")],
                         expected)

    def test_runs_over_disjoint_tables_add_up_to_one_run(self) -> None:
        whole, parts = self.new_folder(), self.new_folder()
        self.shop.replay(f"csv:{whole}")
        for number, table in enumerate(self.shop.tables):
            self.shop.replay(f"csv:{parts}", "--table", name_of(table), "--task", f"part{number}")

        def contents(root: Path) -> list[bytes]:
            return [b"".join(path.read_bytes() for path in sorted(folder.iterdir()))
                    for folder in sorted(root.glob("[!_]*/*"))]

        self.assertEqual(len(contents(whole)), len(self.shop.tables))
        self.assertEqual(contents(parts), contents(whole))

    def test_kafka_topics_fold_to_the_rows_after_kills(self) -> None:
        for database in self.databases:
            with MockCluster() as brokers:
                database.replay(f"kafka://{brokers}", "--lob", "limit:2K", kills=4)
                for table in database.tables:
                    topic = run(TRNKIT, "rows", database.path, "--table", name_of(table), "--lob",
                                "limit:2K", "--with-keys")
                    expected = json_lines(topic)
                    messages = consume(brokers, expected[0]["topic"]) if expected else []
                    rows = [row for partition in range(4) for row in fold_partition(
                        [each["value"] for each in messages if each["partition"] == partition])]
                    self.assertEqual(bag(rows), bag(each["value"]["after"] for each in expected))

    def test_a_compacted_debezium_topic_keeps_exactly_the_live_keys(self) -> None:
        with MockCluster() as brokers:
            self.shop.replay(f"kafka://{brokers}", "--format", "debezium", "--transaction-metadata",
                             "--time-precision", "isostring")
            for table in self.shop.tables:
                database = json.loads(run(TRNKIT, "info", self.shop.path, "--json"))["sets"][0]["database"]
                last = {each["key"]: each["value"]
                        for each in consume(brokers, f"trnkit.{database}.{name_of(table)}")}
                self.assertEqual(bag(json.loads(key) for key, value in last.items() if value),
                                 bag({name: row[name] for name in table["key"]}
                                     for row in self.shop.rows[name_of(table)]))
            statuses = [each["value"]["status"] for each in consume(brokers, "trnkit.transaction")]
            self.assertEqual(statuses, ["BEGIN", "END"] * max(1, len(statuses) // 2))

    def test_an_oversized_message_names_its_row_and_no_secret_is_shown(self) -> None:
        properties = self.new_folder() / "kafka.properties"
        properties.write_bytes(b"\xef\xbb\xbf# limits\r\nmessage.max.bytes = 3000\r\n")
        with MockCluster() as brokers:
            options = (f"kafka://{brokers}", "--kafka-properties", properties)
            with self.assertRaisesRegex(AssertionError, r'the row \{"schema".*"payload":\{"\w+":\d+'):
                self.shop.replay(*options, "--format", "debezium", "--connect-schemas")
            properties.write_text("security.protocol=hunter2\n")
            with self.assertRaisesRegex(AssertionError, "gave 2: .* value of security.protocol\n$"):
                self.shop.replay(*options)

    def test_output_is_compressed_by_its_ending_and_never_replaces_a_backup(self) -> None:
        plain, out = run(TRNKIT, "changes", self.shop.path), self.new_folder()
        for name in ("events.gz", "events.zst"):
            run(TRNKIT, "changes", self.shop.path, "--output", out / name)
        self.assertEqual(gzip.decompress((out / "events.gz").read_bytes()).decode(), plain)
        self.assertEqual(run("zstd", "-dc", out / "events.zst"), plain)
        with self.assertRaisesRegex(AssertionError, "would replace a backup"):
            run(TRNKIT, "changes", self.shop.path, "--output", next(self.shop.path.rglob("*.trn")))


def read_csv(path: Path) -> list[Row]:
    """By RFC 4180's grammar, since Python's reader cannot tell "" from NULL."""
    rows: list[list[str | None]] = [[]]
    for text, bare, end in re.findall(r'(?:("(?:[^"]|"")*+")|([^,"\n]*))([,\n])', path.read_bytes().decode()):
        rows[-1].append(text[1:-1].replace('""', '"') if text else bare or None)
        if end == "\n":
            rows.append([])
    return [dict(zip(map(str, rows[0]), row, strict=True)) for row in rows[1:-1]]


def read_parquet(folder: Path | None) -> list[Row]:
    """Each file alone, since those before a row of Op T can have other types."""
    script = """SET enable_geoparquet_conversion = false;
        CREATE MACRO shown(v) AS CASE typeof(v) WHEN 'BLOB' THEN '\\x' || hex(TRY_CAST(v::VARCHAR AS BLOB))
            WHEN 'BOOLEAN' THEN (v::VARCHAR = 'true')::INT::VARCHAR ELSE v::VARCHAR END;\n"""
    for path in folder.rglob("*.parquet") if folder else []:
        script += f"SELECT to_json(t) FROM (SELECT shown(COLUMNS(*)) FROM '{path}') t;\n"
    return json_lines(run(need("duckdb"), "-list", "-noheader", "-bail", text=script))


if __name__ == "__main__":
    unittest.main()
