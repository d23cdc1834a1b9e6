"""A Kafka cluster for the tests and benchmarks."""

from __future__ import annotations

import contextlib
import ctypes
import os
import socket
import stat

# Kinds of request, by their numbers in Kafka's protocol.
PRODUCE, FETCH, LIST_OFFSETS, INIT_PRODUCER_ID, END_TRANSACTION = 0, 1, 2, 22, 26


def answer_at_once(brokers: str) -> None:
    """Sets TCP_NODELAY, as Kafka does. Without it, an answer that follows another waits 40 ms."""
    addresses = [("127.0.0.1", int(broker.split(":")[1])) for broker in brokers.split(",")]
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):
            if stat.S_ISSOCK(os.fstat(descriptor).st_mode):
                with socket.socket(fileno=os.dup(descriptor)) as listener:
                    if listener.getsockname() in addresses:
                        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


class MockCluster:
    """librdkafka's built-in brokers, on loopback."""

    def __enter__(self) -> MockCluster:
        self.library = ctypes.CDLL("librdkafka.so.1")
        for name in ("conf_new", "new", "mock_cluster_new"):
            getattr(self.library, f"rd_kafka_{name}").restype = ctypes.c_void_p
        self.library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        settings = ctypes.c_void_p(self.library.rd_kafka_conf_new())
        self.library.rd_kafka_conf_set(settings, b"log_level", b"3", None, 0)
        self.client = ctypes.c_void_p(self.library.rd_kafka_new(0, settings, None, 0))
        self.cluster = ctypes.c_void_p(self.library.rd_kafka_mock_cluster_new(self.client, 2))
        self.brokers = str(self.library.rd_kafka_mock_cluster_bootstraps(self.cluster).decode())
        self.url = f"kafka://{self.brokers}"
        answer_at_once(self.brokers)
        return self

    def __exit__(self, *ignored: object) -> None:
        self.library.rd_kafka_mock_cluster_destroy(self.cluster)
        self.library.rd_kafka_destroy(self.client)

    def fail_requests(self, api_key: int, *errors: int) -> None:
        """Answers the next requests of one kind with these errors of Kafka's protocol."""
        self.library.rd_kafka_mock_push_request_errors_array(
            self.cluster, api_key, ctypes.c_size_t(len(errors)),
            (ctypes.c_int * len(errors))(*errors))

    def fail_topic(self, topic: str, error: int) -> None:
        """Answers every look-up of a topic with this error, until it is set to 0."""
        self.library.rd_kafka_mock_topic_set_error(self.cluster, topic.encode(), error)
