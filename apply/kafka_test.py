"""kcat reads what the Kafka target sent, and folding that must give `rows`."""

from __future__ import annotations

import json
import subprocess
import unittest

from mock_cluster import END_TRANSACTION, PRODUCE, MockCluster
from output_support import (Database, Json, Row, bag, generated_databases, json_lines, name_of,
                            need, properties_file, real_databases, run, shop)

PARTITIONS = 4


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


class Kafka(unittest.TestCase):
    def check_topics(self, database: Database, cluster: MockCluster) -> None:
        for table in database.tables:
            expected = database.rows(table, "--lob", "limit:2K", "--with-keys")
            known = expected or json_lines(database.run(
                "changes", "--table", name_of(table), "--with-keys", *database.start))
            messages = consume(cluster.brokers, known[0]["topic"]) if known else []
            rows = [row for partition in range(PARTITIONS) for row in fold_partition(
                [each["value"] for each in messages if each["partition"] == partition])]
            self.assertEqual(bag(rows), bag(each["value"]["after"] for each in expected),
                             name_of(table))

    def check_databases(self, databases: list[Database], kills: bool) -> None:
        for database in databases:
            with self.subTest(database), MockCluster() as cluster:
                database.replay(cluster.url, "--lob", "limit:2K", kills=kills)
                self.check_topics(database, cluster)

    def test_topics_fold_to_the_rows_after_kills(self) -> None:
        self.check_databases(generated_databases(), kills=True)

    def test_topics_of_real_files_fold_to_the_rows(self) -> None:
        self.check_databases(real_databases(), kills=False)

    def test_errors_that_pass_lose_nothing(self) -> None:
        not_enough_replicas, unknown_producer, not_coordinator = 19, 59, 16
        with MockCluster() as cluster:
            cluster.fail_requests(PRODUCE, 0, not_enough_replicas, 0, unknown_producer)
            cluster.fail_requests(END_TRANSACTION, 0, not_coordinator)
            shop().replay(cluster.url, "--lob", "limit:2K")
            self.check_topics(shop(), cluster)

    def test_a_commit_that_times_out_is_tried_again_and_loses_nothing(self) -> None:
        request_timed_out = 7
        with MockCluster() as cluster:
            cluster.fail_requests(END_TRANSACTION, request_timed_out)
            words = shop().replay_words(cluster.url, "--lob", "limit:2K")
            log = subprocess.run(words, capture_output=True, text=True, check=True).stderr
            self.assertRegex(log, "cannot commit: .*trying again")
            self.check_topics(shop(), cluster)

    def test_a_refused_message_stops_the_run_and_the_next_resumes(self) -> None:
        too_large = 10
        with MockCluster() as cluster:
            cluster.fail_requests(PRODUCE, too_large)
            with self.assertRaisesRegex(AssertionError, "gave 1: .* send the row .*too large"):
                shop().replay(cluster.url, "--lob", "limit:2K")
            shop().replay(cluster.url, "--lob", "limit:2K")
            self.check_topics(shop(), cluster)

    def test_a_compacted_debezium_topic_keeps_exactly_the_live_keys(self) -> None:
        with MockCluster() as cluster:
            shop().replay(cluster.url, "--format", "debezium", "--transaction-metadata")
            for table in shop().tables:
                last = {each["key"]: each["value"]
                        for each in consume(cluster.brokers, f"trnkit.shop.{name_of(table)}")}
                self.assertEqual(bag(json.loads(key) for key, value in last.items() if value),
                                 bag({name: row[name] for name in table["key"]}
                                     for row in shop().rows(table)))
            statuses = [each["value"]["status"]
                        for each in consume(cluster.brokers, "trnkit.transaction")]
            self.assertEqual(statuses, ["BEGIN", "END"] * max(1, len(statuses) // 2))

    def test_a_property_overrides_a_default_under_its_other_name(self) -> None:
        codec = properties_file(b"compression.codec=gzip\ndebug=conf\n")
        with MockCluster() as cluster:
            words = shop().replay_words(cluster.url, *codec, "-v")
            log = subprocess.run(words, capture_output=True, text=True, check=True).stderr
        self.assertIn("compression.codec = gzip", log)
        self.assertNotIn("= lz4", log)


if __name__ == "__main__":
    unittest.main()
