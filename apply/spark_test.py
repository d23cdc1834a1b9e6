"""Spark folds the Parquet changes onto the load, and must get `rows`.

It takes minutes and needs Java, so CTest does not run it:

    micromamba create -p /tmp/spark -c conda-forge pyspark openjdk=17
    micromamba run -p /tmp/spark python apply/spark_test.py build/trnkit
"""

from __future__ import annotations

import unittest
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession, Window, functions

from output_support import (SHAPES, Database, Json, bag, comparable, folder_of, generated_databases,
                            join_companions, kind_of, name_of, new_folder, real_databases)

Frame = Any


def column_named(name: str) -> Any:
    return functions.col("`" + name.replace("`", "``") + "`")


def as_text(name: str, kind: str) -> Any:
    value = column_named(name)
    if kind == "binary":
        return functions.concat(functions.lit("\\x"), functions.hex(value)).alias(name)
    return (value.cast("int") if kind == "boolean" else value).cast("string").alias(name)


def events_since_emptied(spark: SparkSession, folder: Path, table: Json) -> Frame:
    """A row of Op T ends its file where types change, so the files from there on fit together."""
    files = sorted(folder.glob("LOAD*")) + sorted(folder.glob("2*"))
    events: Frame = None
    for path in reversed(files):
        more = spark.read.parquet(str(path))
        emptied = "Op" in more.columns and more.where("Op = 'T'").agg(
            functions.max("trnkit_position")).first()[0]
        if emptied:
            more = more.where(more.trnkit_position > emptied)
        if not (emptied and more.isEmpty()):
            events = more if events is None else events.unionByName(more, allowMissingColumns=True)
        if emptied:
            break
    events = events or spark.range(0)
    for name in {"Op", "trnkit_position", *(each["name"] for each in table["columns"])}:
        if name not in events.columns:
            events = events.withColumn(name, functions.lit(None).cast("string"))
    return events


def fold(events: Frame, table: Json, columns: list[Json]) -> list[Json]:
    names = {each["name"] + end for each in columns for end in ("", "_100ns", "_offset")}
    texts = [as_text(name, kind) for name, kind in events.dtypes if name in names]
    is_delete = functions.coalesce(events.Op, functions.lit("I")) == "D"
    if not table["key"]:
        deleted = events.where(is_delete).select(texts)
        return list(events.where(~is_delete).select(texts).exceptAll(deleted).collect())
    newest_first = Window.partitionBy([column_named(name) for name in table["key"]]).orderBy(
        events.trnkit_position.desc_nulls_last())
    latest = events.withColumn("trnkit_rank", functions.row_number().over(newest_first))
    return list(latest.where((latest.trnkit_rank == 1) & ~is_delete).select(texts).collect())


class Spark(unittest.TestCase):
    spark: SparkSession

    @classmethod
    def setUpClass(cls) -> None:
        settings = {"spark.master": "local[1]", "spark.ui.enabled": "false",
                    "spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1",
                    "spark.sql.shuffle.partitions": "1", "spark.sql.codegen.wholeStage": "false",
                    "spark.sql.session.timeZone": "UTC", "spark.log.level": "ERROR"}
        cls.spark = SparkSession.builder.config(map=settings).getOrCreate()
        cls.addClassCleanup(cls.spark.stop)

    def check_databases(self, databases: list[Database]) -> None:
        for database in databases:
            out = new_folder()
            database.replay(f"parquet:{out}", kills=True)
            for table in database.tables:
                with self.subTest(database, table=name_of(table)):
                    columns = [each for each in table["columns"] if kind_of(each) not in SHAPES]
                    events = events_since_emptied(self.spark, folder_of(out, table), table)
                    rows = [join_companions(row.asDict(), columns)
                            for row in fold(events, table, columns)]
                    self.assertEqual(bag([comparable(kind_of(each), row[each["name"]])
                                          for each in columns] for row in rows),
                                     database.texts(table, columns))

    def test_generated_databases_fold_to_their_rows(self) -> None:
        self.check_databases(generated_databases())

    def test_real_files_fold_to_their_rows(self) -> None:
        self.check_databases(real_databases())


if __name__ == "__main__":
    unittest.main()
