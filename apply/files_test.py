"""Independent readers fold what the CSV and Parquet targets wrote, and must get `rows`."""

from __future__ import annotations

import csv
import io
import json
import re
import resource
import signal
import subprocess
import unittest
from pathlib import Path
from typing import Callable

from output_support import (SHAPES, Database, Row, bag, fold_records, folder_of, generated,
                            generated_databases, join_companions, json_lines, kind_of, name_of,
                            need, new_folder, quoted, real_databases, run, shop)

SMALL_COMMITS = ("--file-size", "64K", "--file-interval", 0, "--batch-changes", 100)


def read_csv(folder: Path) -> list[Row]:
    """By RFC 4180's grammar, since Python's reader cannot tell "" from NULL."""
    records: list[Row] = []
    for path in folder.rglob("*.csv"):
        rows: list[list[str | None]] = [[]]
        fields = re.findall(r'(?:("(?:[^"]|"")*+")|([^,"\n]*))([,\n])', path.read_bytes().decode())
        for text, bare, end in fields:
            rows[-1].append(text[1:-1].replace('""', '"') if text else bare or None)
            if end == "\n":
                rows.append([])
        records += [dict(zip(map(str, rows[0]), row, strict=True)) for row in rows[1:-1]]
    return records


def duckdb(script: str) -> list[Row]:
    return json_lines(run(need("duckdb"), "-list", "-noheader", "-bail", text=script))


def read_parquet(folder: Path) -> list[Row]:
    """Each file alone, since those before a row of Op T can have other types."""
    script = """SET enable_geoparquet_conversion = false; SET TimeZone = 'UTC';
        CREATE MACRO shown(v) AS CASE typeof(v)
            WHEN 'BLOB' THEN '\\x' || hex(TRY_CAST(v::VARCHAR AS BLOB))
            WHEN 'BOOLEAN' THEN (v::VARCHAR = 'true')::INT::VARCHAR ELSE v::VARCHAR END;\n"""
    for path in folder.rglob("*.parquet"):
        script += f"SELECT to_json(t) FROM (SELECT shown(COLUMNS(*)) FROM '{path}') t;\n"
    return duckdb(script)


def limit_file_size(size: int) -> Callable[[], None]:
    """Makes writes fail as on a full disk."""
    def limit() -> None:
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    return limit


class Files(unittest.TestCase):
    def check_folder(self, database: Database, form: str, out: Path) -> None:
        for table in database.tables:
            columns = [column for column in table["columns"]
                       if form == "csv" or kind_of(column) not in SHAPES]
            folder = folder_of(out, table)
            records = read_csv(folder) if form == "csv" else [
                join_companions(record, columns) for record in read_parquet(folder)]
            self.assertEqual(fold_records(table, columns, records), database.texts(table, columns),
                             name_of(table))

    def check_databases(self, databases: list[Database], form: str, kills: bool = False) -> None:
        for database in databases:
            with self.subTest(database):
                out = new_folder()
                database.replay(f"{form}:{out}", "--csv-header", "--date-folders", "YYYY/MM/DD",
                                *SMALL_COMMITS, kills=kills)
                self.check_folder(database, form, out)

    def test_csv_files_fold_to_the_rows_after_kills(self) -> None:
        self.check_databases(generated_databases(), "csv", kills=True)

    def test_duckdb_folds_parquet_files_to_the_rows_after_kills(self) -> None:
        need("trnkit-parquet")
        self.check_databases(generated_databases(), "parquet", kills=True)

    def test_real_files_fold_to_their_rows(self) -> None:
        self.check_databases(real_databases(), "csv")
        need("trnkit-parquet")
        self.check_databases(real_databases(), "parquet")

    def test_a_full_disk_stops_the_run_and_the_next_resumes(self) -> None:
        database = generated("--workload", "orders", "--rows", 300, "--changes", 4000)
        for form in ("csv", "parquet"):
            need("trnkit-parquet" if form == "parquet" else "trnkit")
            out = new_folder()
            for size in (200, 4000, 60000):
                done = subprocess.run(database.replay_words(f"{form}:{out}", "--csv-header"),
                                      preexec_fn=limit_file_size(size), capture_output=True,
                                      text=True, check=False)
                self.assertEqual(done.returncode, 1)
                self.assertRegex(done.stderr, "error: cannot write .*: File too large")
            database.replay(f"{form}:{out}", "--csv-header")
            self.check_folder(database, form, out)

    def test_parquet_has_logical_types_and_shapes(self) -> None:
        need("trnkit-parquet")
        seen = ""
        for table in shop().tables:
            path = new_folder() / "rows.parquet"
            shop().run("rows", "--table", name_of(table), "--format", "parquet", "--output", path)
            seen += str(duckdb(f"SELECT to_json(t) FROM (DESCRIBE FROM '{path}') t"))
            for name in [each["name"] for each in table["columns"] if kind_of(each) in SHAPES]:
                ewkt = f"'SRID=' || {quoted(name + '_srid')} || ';' || {quoted(name)}::VARCHAR"
                self.assertEqual(bag(duckdb(f"SELECT json_array({ewkt}) FROM '{path}'")),
                                 bag([row[name]] for row in shop().rows(table)))
        for logical in ("DECIMAL(19,4)", "TIMESTAMP'", "TIMESTAMP WITH TIME ZONE", "DATE", "TIME'",
                        "BOOLEAN", "GEOMETRY"):
            self.assertIn(logical, seen)

    def test_csv_for_people_has_a_heading_and_each_row(self) -> None:
        table = next(table for table in shop().tables if table["table"] == "Customers")
        text = shop().run("rows", "--table", name_of(table), "--format", "csv")
        self.assertEqual(text[0], "\ufeff")
        records = csv.DictReader(io.StringIO(text[1:]))
        self.assertEqual([(row["Id"], row["Name"]) for row in records],
                         [(str(row["Id"]), row["Name"]) for row in shop().rows(table)])

    def check_postgresql(self, databases: list[Database]) -> None:
        """COPY reads every file into typed columns, and the rows come back as texts to fold."""
        types = {"boolean": "boolean", "uint8": "int", "int16": "smallint", "int32": "int",
                 "int64": "bigint", "decimal": "numeric", "float32": "real", "float64": "float8",
                 "date": "date", "binary": "bytea", "opaque": "bytea"}
        script, tables = "", []
        for database in databases:
            out = new_folder()
            database.replay(f"csv:{out}", "--csv-header")
            for table in database.tables:
                records = read_csv(folder_of(out, table))
                if any("\0" in (text or "") for record in records for text in record.values()):
                    continue  # PostgreSQL's text cannot hold it
                tables.append((database, table))
                emptied = any(record.get("Op") == "T" for record in records)
                typed = {column["name"]: types.get(kind_of(column), "text")
                         for column in ([] if emptied else table["columns"])}
                names = {"Op", *(each["name"] for each in table["columns"])}.union(*records)
                typed = {name: typed.get(name, "text") for name in names}
                script += "CREATE TABLE t ({});\n".format(
                    ", ".join(f"{quoted(name)} {kind}" for name, kind in typed.items()))
                for path in folder_of(out, table).glob("*.csv"):
                    heading = path.read_text(encoding="utf-8").split("\n")[0]
                    listed = ", ".join(map(quoted, next(csv.reader([heading]))))
                    script += f"\\copy t ({listed}) FROM '{path}' (FORMAT csv, HEADER)\n"
                shown = ", ".join(f"{quoted(name)}{'::int' * (kind == 'boolean')}::text"
                                  for name, kind in typed.items())
                script += f"SELECT coalesce(jsonb_agg(t.*), '[]') FROM (SELECT {shown} FROM t) t;\n"
                script += "DROP TABLE t;\n"
        text = run(need("pg_virtualenv"), "-t", "-c", "--encoding=UTF8 --locale=C", "-o",
                   "fsync=off", "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", text=script)
        results = [json.loads(line) for line in text.split("\n") if line.startswith("[")]
        self.assertGreater(len(tables), 0)
        for (database, table), records in zip(tables, results, strict=True):
            self.assertEqual(fold_records(table, table["columns"], records),
                             database.texts(table, table["columns"]), name_of(table))

    def test_postgresql_copies_the_csv_and_gets_the_rows(self) -> None:
        self.check_postgresql(generated_databases())

    def test_postgresql_copies_the_csv_of_real_files(self) -> None:
        self.check_postgresql(real_databases())

    def test_runs_over_disjoint_tables_add_up_to_one_run(self) -> None:
        whole, parts = new_folder(), new_folder()
        shop().replay(f"csv:{whole}")
        runs = [subprocess.Popen(shop().replay_words(f"csv:{parts}", "--table", f"{schema}.*",
                                                     "--task", schema), stdout=subprocess.DEVNULL)
                for schema in ("dbo", "sales")]
        self.assertEqual([each.wait() for each in runs], [0, 0])

        def contents(root: Path) -> list[bytes]:
            return [b"".join(path.read_bytes() for path in sorted(folder.iterdir()))
                    for folder in sorted(root.glob("[!_]*/*"))]

        self.assertEqual(len(contents(whole)), len(shop().tables))
        self.assertEqual(contents(parts), contents(whole))


if __name__ == "__main__":
    unittest.main()
