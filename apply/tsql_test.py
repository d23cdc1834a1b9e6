"""sqlglot translates the scripts' statements, which must turn one SQLite replica into another.

It needs the Python that has sqlglot. SQLite gets no help with text, bytes and numbers beyond what
SQL Server's implicit conversions give; shapes and sql_variants, which it holds in another form,
are left out.
"""

from __future__ import annotations

import itertools
import json
import re
import shutil
import sqlite3
import unittest
from contextlib import closing
from pathlib import Path
from typing import Any, Iterator

import sqlglot
from sqlglot import exp

from output_support import (SHAPES, Database, Json, generated_databases, json_lines, kind_of,
                            new_folder, quoted, real_databases, real_histories)

Node = Any
Columns = dict[str, Json]


def is_compared(column: Json) -> bool:
    set_by_server = column["type"] in ("rowversion", "timestamp") or any(
        column.get(flag) for flag in ("computed", "generated"))
    return not set_by_server and kind_of(column) not in (*SHAPES, "variant")


def replica_name(schema: str, table: str) -> str:
    return table if schema == "dbo" else f"{schema}.{table}"


def plain(node: Node) -> Node:
    """Without casts and collations: SQLite has one kind of text, and compares it exactly."""
    while isinstance(node, (exp.Cast, exp.Collate, exp.Convert)):
        node = node.expression if isinstance(node, exp.Convert) else node.this
    return node.transform(lambda each: exp.Literal.string(each.name)
                          if isinstance(each, exp.National) else each)


def value_for(column: Json, node: Node) -> str:
    node = plain(node)
    if isinstance(node, exp.Concat):  # as one call, for SQLite limits the depth of ||
        return f"joined({', '.join(value_for(column, piece) for piece in node.expressions)})"
    if isinstance(node, exp.Column) and node.name == "0x":  # sqlglot takes no bytes for a name
        return "x''"
    text = str(node.sql("sqlite"))
    return f"'{text}'" if kind_of(column) == "decimal" and text != "NULL" else text


def equations(nodes: list[Node], columns: Columns) -> Iterator[str]:
    for node in nodes:
        left = plain(node.this)
        if isinstance(left, exp.Column) and is_compared(columns[left.name]):
            right = value_for(columns[left.name], node.expression)
            yield f"{quoted(left.name)} {'IS' if isinstance(node, exp.Is) else '='} {right}"


def translate(line: str, tables: dict[str, Columns]) -> str:
    """sqlglot cannot read TOP (1) here, so that becomes a limit on the row ids."""
    line, tops = re.subn(r"^(UPDATE|DELETE) TOP \(1\)", r"\1", line)
    statement: Node = sqlglot.parse_one(line, read="tsql")
    source = statement.find(exp.Table)
    name = replica_name(source.db, source.name)
    table, columns = quoted(name), tables[name]
    if isinstance(statement, exp.TruncateTable):
        return f"DELETE FROM {table}"
    if isinstance(statement, exp.Insert):
        row = statement.expression.expressions[0].expressions
        values = {each.name: value_for(columns[each.name], value)
                  for each, value in zip(statement.this.expressions, row, strict=True)
                  if is_compared(columns[each.name])}
        listed = ", ".join(map(quoted, values))
        return f"INSERT INTO {table} ({listed}) VALUES ({', '.join(values.values())})"
    condition = statement.args["where"].this
    parts = list(condition.flatten()) if isinstance(condition, exp.And) else [condition]
    where = " AND ".join(equations(parts, columns)) or "1"
    if tops:
        where = f"_rowid_ = (SELECT _rowid_ FROM {table} WHERE {where} LIMIT 1)"
    if isinstance(statement, exp.Delete):
        return f"DELETE FROM {table} WHERE {where}"
    assignments = ", ".join(equations(statement.expressions, columns)) or "_rowid_ = _rowid_"
    return f"UPDATE {table} SET {assignments} WHERE {where}"


def contents(replica: sqlite3.Connection, tables: dict[str, Columns]) -> dict[str, list[str]]:
    found = {}
    for name, columns in tables.items():
        listed = ", ".join(quoted(each) for each in columns if is_compared(columns[each]))
        found[name] = sorted(map(repr, replica.execute(f"SELECT {listed} FROM {quoted(name)}")))
    return found


def columns_by_table(database: Database, *options: str) -> dict[str, Columns]:
    tables = json.loads(database.run("tables", "--json", *options, *database.selection))
    return {replica_name(table["schema"], table["table"]):
            {column["name"]: column for column in table["columns"]} for table in tables}


def windows_between_ddl(database: Database) -> Iterator[tuple[str, str]]:
    """The first and last commit of each run of transactions that alter no table."""
    events = json_lines(database.run("changes", *database.selection, *database.start))
    altering = {event["commit_lsn"] for event in events if event["op"] == "ddl"}
    commits = sorted({event["commit_lsn"] for event in events})
    for alters, group in itertools.groupby(commits, altering.__contains__):
        if not alters:
            window = list(group)
            yield window[0], window[-1]


class Scripts(unittest.TestCase):
    statements = 0

    def check_script(self, script: str, start: Path, end: Path, tables: dict[str, Columns]) -> None:
        with closing(sqlite3.connect(start)) as replica, closing(sqlite3.connect(end)) as expected:
            wanted = contents(expected, tables)
            replica.create_function("joined", -1, lambda *pieces: "".join(pieces))
            replica.create_function("nchar", 1, chr)
            for line in script.split("\n"):
                if line.startswith(("INSERT", "UPDATE", "DELETE", "TRUNCATE")):
                    changed = replica.execute(translate(line, tables)).rowcount
                    self.assertTrue(changed == 1 or line.startswith("TRUNCATE"), line[:2000])
                    self.statements += 1
            self.assertEqual(contents(replica, tables), wanted)
            replica.rollback()

    def check_database(self, database: Database) -> None:
        earlier, later = new_folder() / "earlier.db", new_folder() / "later.db"
        for first, last in windows_between_ddl(database):
            database.replay(f"sqlite:{later}", "--until", f"trnkit:v1:{first}")
            shutil.copy(later, earlier)
            database.replay(f"sqlite:{later}", "--until", last)
            tables = columns_by_table(database, "--until", last)
            window = ("--from", first, "--until", last, *database.selection)
            self.check_script(database.run("changes", "--format", "tsql", *window), earlier, later,
                              tables)
            self.check_script(database.run("undo", *window), later, earlier, tables)

    def check_databases(self, databases: list[Database]) -> None:
        for database in databases:
            with self.subTest(database):
                self.check_database(database)
        self.assertGreater(self.statements, 0)
        print(f"{self.statements} statements ran")

    def test_scripts_lead_from_the_earlier_rows_to_the_later_and_back(self) -> None:
        self.check_databases(generated_databases())

    def test_scripts_of_real_files_lead_there_and_back(self) -> None:
        self.check_databases(real_databases())

    def test_the_history_in_a_real_log_file_is_undone_and_done_again(self) -> None:
        for history in real_histories():
            events = json_lines(history.run("changes", *history.selection, *history.start))
            altered = max((each["commit_lsn"] for each in events
                           if each["op"] in ("ddl", "truncate")), default="")
            commits = [each["commit_lsn"] for each in events if each["commit_lsn"] > altered]
            if not commits:
                continue
            with self.subTest(history):
                replica, window = new_folder() / "replica.db", ("--from", commits[0])
                history.run("replay", *history.selection, "--to", f"sqlite:{replica}")
                script = history.run("undo", *history.selection, *window) + history.run(
                    "changes", "--format", "tsql", *history.selection, *window)
                self.check_script(script, replica, replica, columns_by_table(history))
        self.assertGreater(self.statements, 0)
        print(f"{self.statements} statements ran")


if __name__ == "__main__":
    unittest.main()
