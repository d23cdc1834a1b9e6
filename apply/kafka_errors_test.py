"""What stops a replay to Kafka, with which status, and what the run then says."""

from __future__ import annotations

import json
import subprocess
import unittest

from mock_cluster import END_TRANSACTION, FETCH, INIT_PRODUCER_ID, LIST_OFFSETS, MockCluster
from output_support import TRNKIT, Json, need, new_folder, properties_file, run, shop

POSITION_TOPIC = "trnkit.position.default"
ORDERS_TOPIC = "trnkit.shop.sales.Orders"

# Errors of Kafka's protocol.
UNKNOWN_TOPIC = 3
REQUEST_TIMED_OUT = 7
TOPIC_AUTHORIZATION_FAILED = 29
INVALID_PRODUCER_EPOCH = 47
INVALID_TXN_STATE = 48
TRANSACTIONAL_ID_AUTHORIZATION_FAILED = 53
PRODUCER_FENCED = 90


def renaming(names: dict[str, str]) -> list[object]:
    """The options that select every table, and give some of them new names."""
    rules: list[Json] = [{"rule-type": "selection", "rule-action": "include",
                          "object-locator": {"schema-name": "%", "table-name": "%"}}]
    rules += [{"rule-type": "transformation", "rule-target": "table", "rule-action": "rename",
               "object-locator": {"schema-name": "%", "table-name": old}, "value": new}
              for old, new in names.items()]
    path = new_folder() / "mappings.json"
    path.write_text(json.dumps({"rules": rules}), encoding="utf-8")
    return ["--table-mappings", path]


def idle_rules(count: int) -> list[object]:
    """The position holds the rules, so each of these adds some 200 bytes to it."""
    return renaming({f"absent{number}": "other" for number in range(count)})


class KafkaErrors(unittest.TestCase):
    def setUp(self) -> None:
        self.cluster = self.enterContext(MockCluster())

    def assert_stops(self, status: int, reason: str, *options: object, url: str = "") -> str:
        """Gives all that the run printed."""
        done = subprocess.run(shop().replay_words(url or self.cluster.url, *options),
                              capture_output=True, text=True, check=False, timeout=300)
        self.assertRegex(done.stderr, f"error: .*{reason}")
        self.assertEqual(done.returncode, status)
        return done.stdout + done.stderr

    def store_as_position(self, text: str) -> None:
        run(need("kcat"), "-P", "-b", self.cluster.brokers, "-t", POSITION_TOPIC, "-p", 0,
            text=text)

    def test_a_url_with_more_than_brokers_is_refused_and_shows_no_password(self) -> None:
        for url in (f"kafka://ana:hunter2@{self.cluster.brokers}", f"{self.cluster.url}/topic"):
            self.assertNotIn("hunter2", self.assert_stops(2, "kafka://HOST:PORT", url=url))

    def test_a_missing_file_of_properties_is_named(self) -> None:
        self.assert_stops(2, "cannot read .*absent: No such file",
                          "--kafka-properties", new_folder() / "absent")

    def test_an_unknown_property_is_named(self) -> None:
        self.assert_stops(2, "has no property lingr.ms", *properties_file(b"lingr.ms=5"))

    def test_properties_that_rule_out_transactions_are_refused(self) -> None:
        self.assert_stops(2, "refuses its settings: .*acks", *properties_file(b"acks=1"))

    def test_a_login_that_fails_says_why_and_shows_no_password(self) -> None:
        sasl = b"sasl.mechanism=PLAIN\nsasl.username=ana\nsasl.password=hunter2\ndebug=all\n"
        for text, status, reason in (
                (b"security.protocol=hunter2", 2, "value of security.protocol"),
                (b"sasl.password hunter2", 2, "line 1 of"),
                (b"sasl.jaas.config=password=hunter2", 2, "sasl.jaas.config"),
                (sasl + b"security.protocol=sasl_plaintext", 1, "cannot log in: .*SASL")):
            with self.subTest(text):
                said = self.assert_stops(status, reason, *properties_file(text), "-v")
                self.assertNotIn("hunter2", said)

    def test_an_account_that_may_not_use_transactions_is_told_so(self) -> None:
        self.cluster.fail_requests(INIT_PRODUCER_ID, TRANSACTIONAL_ID_AUTHORIZATION_FAILED)
        self.assert_stops(1, "cannot start transactions: .*authorization failed")

    def test_a_run_that_is_shut_out_does_not_try_again(self) -> None:
        for error in (PRODUCER_FENCED, INVALID_PRODUCER_EPOCH):
            self.cluster.fail_requests(END_TRANSACTION, error)
            said = self.assert_stops(1, "another process has taken over", "--task", f"t{error}")
            self.assertNotIn("trying again", said)

    def test_a_refused_commit_stops_the_run(self) -> None:
        self.cluster.fail_requests(END_TRANSACTION, INVALID_TXN_STATE)
        self.assert_stops(1, "cannot commit: .*invalid state")

    def test_a_forbidden_topic_is_named_and_not_tried_again(self) -> None:
        self.cluster.fail_topic(ORDERS_TOPIC, TOPIC_AUTHORIZATION_FAILED)
        said = self.assert_stops(1, f"look up the topic {ORDERS_TOPIC}: .*authorization failed")
        self.assertNotIn("trying again", said)

    def test_a_look_up_that_times_out_is_tried_again_before_the_run_stops(self) -> None:
        self.cluster.fail_topic(ORDERS_TOPIC, REQUEST_TIMED_OUT)
        said = self.assert_stops(1, f"look up the topic {ORDERS_TOPIC}: .*timed out", "--retry", 1)
        self.assertIn("trying again", said)

    def test_a_topic_that_the_broker_will_not_create_is_named(self) -> None:
        self.cluster.fail_topic(ORDERS_TOPIC, UNKNOWN_TOPIC)
        self.assert_stops(1, f"{ORDERS_TOPIC} does not exist, and the broker will not create it: .")

    def test_two_tables_never_share_a_topic(self) -> None:
        self.assert_stops(2, r"\[a.b\] and .*\[a.b\] would share the topic trnkit.shop.dbo.a_b",
                          *renaming({"Products": "a b", "Stores": "a_b"}))

    def test_an_oversized_message_names_its_row(self) -> None:
        for limit in (b"\xef\xbb\xbf# limits\r\nmessage.max.bytes = 3000\r\n",
                      b"queue.buffering.max.kbytes=3"):
            self.assert_stops(1, r'the row \{"schema".*"payload":\{"\w+":\d+',
                              *properties_file(limit), "--format", "debezium", "--connect-schemas")

    def test_a_run_that_stops_aborts_its_transaction(self) -> None:
        self.cluster.fail_topic(ORDERS_TOPIC, TOPIC_AUTHORIZATION_FAILED)
        said = self.assert_stops(1, "look up the topic", *properties_file(b"debug=eos"), "-v")
        self.assertIn("-> AbortingTransaction", said)

    def test_an_oversized_position_names_the_limit(self) -> None:
        self.assert_stops(1, r"position takes \d+ bytes; raise message.max.bytes", *idle_rules(500),
                          *properties_file(b"message.max.bytes=50000"), "--lob", "limit:2K")

    def test_a_position_beyond_the_usual_limit_is_packed_and_read_back(self) -> None:
        options = [*idle_rules(6000), "--table", "dbo.Stores"]
        shop().replay(self.cluster.url, *options)
        status = json.loads(run(TRNKIT, "status", "--json", "--to", self.cluster.url))
        self.assertEqual([table["table"] for table in status["tables"]], ["dbo.Stores"])

    def test_a_task_keeps_its_format(self) -> None:
        shop().replay(self.cluster.url, "--format", "dms")
        self.assert_stops(2, "this task sends --format dms", "--format", "debezium")

    def test_a_position_of_another_version_is_refused(self) -> None:
        self.store_as_position('{"version":2}')
        self.assert_stops(1, f"{POSITION_TOPIC} was written by another version")

    def test_a_foreign_message_does_not_pass_for_a_new_task(self) -> None:
        for text in ("hello", '{"version":1}'):
            self.store_as_position(text)
            self.assert_stops(1, f"the last message of the topic {POSITION_TOPIC} is no position")

    def test_an_unreadable_position_does_not_pass_for_a_new_task(self) -> None:
        shop().replay(self.cluster.url)
        for request, count in ((FETCH, 1), (LIST_OFFSETS, 2)):  # one for each end of the topic
            self.cluster.fail_requests(request, *[TOPIC_AUTHORIZATION_FAILED] * count)
            self.assert_stops(1, f"cannot read the topic {POSITION_TOPIC}: .*authorization failed")

    def test_one_refused_offset_neither_loses_the_position_nor_starts_again(self) -> None:
        shop().replay(self.cluster.url)
        ends = ["kcat", "-Q", "-b", self.cluster.brokers, f"-t{ORDERS_TOPIC}:0:-1"]
        before = run(*ends)
        for errors in [(TOPIC_AUTHORIZATION_FAILED,), (0, TOPIC_AUTHORIZATION_FAILED)] * 4:
            self.cluster.fail_requests(LIST_OFFSETS, *errors)
            done = subprocess.run(shop().replay_words(self.cluster.url), capture_output=True)
            self.assertNotIn(b"has lost", done.stderr)
        self.assertEqual(run(*ends), before)


if __name__ == "__main__":
    unittest.main()
