"""`replay` and `changes --follow` as processes, while files arrive and things fail around them.

Usage: replay_test.py TRNKIT [unittest arguments]. With TRNKIT_SERVERS set, servers live in that
folder and are left running.
"""

import contextlib
import json
import os
import resource
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from pathlib import Path
from urllib.parse import urlsplit

TRNKIT = Path(sys.argv.pop(1)).resolve()
SERVERS = Path(__file__).resolve().parent.parent / "scripts/servers"


def run(*words, status=0, **more):
    done = subprocess.run([TRNKIT, *map(str, words)], capture_output=True, text=True, timeout=200,
                          **more)
    assert done.returncode == status, f"{words} gave {done.returncode}: {done.stderr}{done.stdout}"
    return done


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


class Scenario(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="trnkit-replay-"))
        self.addCleanup(shutil.rmtree, self.folder)
        self.made, self.inbox = self.folder / "made", self.folder / "inbox"
        self.inbox.mkdir()
        self.state = self.folder / "state"
        self.target = f"sqlite:{self.folder}/copy.db"

    def generate(self, *options):
        """Gives the backup sets in the order in which they were taken."""
        run("generate", self.made, *options)
        sets = json.loads(run("info", self.made, "--json").stdout)["sets"]
        return sorted(sets, key=lambda each: each["files"][0])

    def deliver(self, *sets):
        for each in sets:
            for file in each["files"]:
                shutil.copy(file, self.inbox)

    def expire(self, *sets):
        for each in sets:
            for file in each["files"]:
                (self.inbox / Path(file).name).unlink()

    def start(self, *words):
        self.out, self.err = self.folder / "out", self.folder / "err"
        with open(self.out, "a") as out, open(self.err, "w") as err:
            process = subprocess.Popen([TRNKIT, *words, "--follow", "--poll", "0.02"], stdout=out,
                                       stderr=err)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def interrupt(self, process, status=0):
        for _ in range(2):  # as `timeout` does
            process.send_signal(signal.SIGINT)
            time.sleep(0.002)
        self.assertEqual(process.wait(120), status, self.err.read_text())

    def await_warning(self, text):
        wait_until(lambda: text in self.err.read_text())

    def await_position(self, process, backup):
        def arrived():
            self.assertIsNone(process.poll(), self.err.read_text())
            status = subprocess.run([TRNKIT, "status", "--json", "--to", self.target],
                                    capture_output=True)
            return status.returncode == 0 and json.loads(status.stdout)["loaded"] \
                and json.loads(status.stdout)["position"] >= backup["last_lsn"]
        wait_until(arrived)

    def validate(self):
        run("validate", self.made, "--to", self.target)


class Following(Scenario):
    def test_waits_for_half_copied_files_late_stripes_and_gaps(self):
        full, *logs = self.generate("--workload", "random", "--changes", 400, "--stripes", 2)
        stripes = [Path(file) for file in (full["files"][1], logs[0]["files"][1])]
        shutil.copy(full["files"][0], self.inbox)
        process = self.start("replay", self.inbox, "--to", self.target)
        self.await_warning("stripe")
        shutil.copy(stripes[0], self.inbox)
        self.await_position(process, full)

        shutil.copy(logs[0]["files"][0], self.inbox)
        (self.inbox / stripes[1].name).write_bytes(stripes[1].read_bytes()[:9000])
        os.truncate(self.inbox / stripes[1].name, stripes[1].stat().st_size)  # as Windows copies
        self.await_warning(stripes[1].name)
        self.deliver(logs[0], logs[2])
        self.await_position(process, logs[0])
        self.await_warning(f"from {logs[1]['first_lsn']} to {logs[1]['last_lsn']} is missing")
        self.interrupt(process, 3)
        self.validate()

        process = self.start("replay", self.inbox, "--to", self.target)
        self.deliver(logs[1], logs[3])
        self.await_position(process, logs[3])
        self.interrupt(process)
        self.validate()

    def test_goes_on_while_retention_deletes_what_it_has_read(self):
        full, *logs = self.generate("--workload", "uniform", "--rows", 3000, "--changes", 40)
        self.deliver(full, logs[0])
        process = self.start("replay", self.inbox, "--to", self.target, "--state", self.state)
        for log, later in zip(logs, logs[1:]):
            self.await_position(process, log)
            self.expire(log)
            self.deliver(later)
        self.expire(full)
        self.await_position(process, logs[-1])
        self.interrupt(process)
        self.validate()

    def test_changes_gives_each_event_once_across_restarts_without_the_old_log(self):
        full, *logs = self.generate("--workload", "random", "--changes", 600, "--seed", 3)
        self.deliver(full)
        for log in logs:
            process = self.start("changes", self.inbox, "--state", self.state)
            self.deliver(log)
            expected = run("changes", self.made, "--until", f"trnkit:v1:{log['last_lsn']}").stdout
            wait_until(lambda: self.out.stat().st_size >= len(expected.encode())
                       or process.poll() is not None)
            self.interrupt(process)
            self.assertIn("stopped at trnkit:v1:", self.err.read_text())
            self.assertEqual(self.out.read_text(), expected)
            self.assertEqual(run("changes", self.inbox, "--state", self.state).stdout, "")
            self.expire(log)
        self.assertIn("other tables", run("changes", self.inbox, "--state", self.state, "--table",
                                          "*1*", status=2).stderr)


class StateFolder(Scenario):
    def replay(self, status=0):
        return run("replay", self.inbox, "--to", self.target, "--state", self.state, status=status)

    def test_a_restart_needs_only_the_new_log_and_the_newest_base(self):
        for seed in range(1, 1 + int(os.environ.get("STATE_SEEDS", "2"))):
            with self.subTest(seed=seed):
                self.setUp()
                for backup in self.generate("--workload", "random", "--seed", seed, "--changes",
                                            600, "--log-backups", 8, "--later-bases"):
                    self.deliver(backup)
                    if backup["type"] == "log":
                        self.replay()
                        run("validate", self.inbox, "--to", self.target, "--state", self.state)
                        self.expire(backup)
                self.validate()

    def replay_the_first_log(self):
        full, *logs = self.generate("--workload", "orders", "--rows", 100, "--changes", 400)
        self.deliver(full, logs[0])
        self.replay()
        return logs

    def test_only_its_owner_can_read_it(self):
        self.replay_the_first_log()
        modes = [path.stat().st_mode & 0o777 for path in (self.state, *self.state.iterdir())]
        self.assertEqual(modes, [0o700, 0o600])

    def test_without_it_the_old_log_is_missed(self):
        logs = self.replay_the_first_log()
        self.expire(logs[0])
        self.deliver(logs[1])
        self.assertIn("missing", run("replay", self.inbox, "--to", self.target, status=3).stderr)

    def test_one_of_a_later_format_is_refused(self):
        self.replay_the_first_log()
        with contextlib.closing(sqlite3.connect(self.state / "state.sqlite")) as database:
            database.execute("PRAGMA user_version = 99")
        self.assertIn("format 99", self.replay(status=1).stderr)


class FullDisk(Scenario):
    def run_with_small_files(self, limit, *words):
        return run(*words, status=1, restore_signals=False,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))

    def test_under_sqlite_it_stops_the_run_and_the_next_resumes(self):
        self.generate("--workload", "orders", "--rows", 5000, "--changes", 20000)
        words = ["replay", self.made, "--to", self.target, "--batch-changes", 2000]
        for limit in (300_000, 1_200_000):
            self.assertRegex(self.run_with_small_files(limit, *words).stderr, "copy.db: disk")
        run(*words)
        self.validate()

    def test_under_the_state_folder_it_stops_the_run_and_the_next_resumes(self):
        self.generate("--workload", "orders", "--rows", 5000, "--changes", 5000)
        words = ["replay", self.made, "--to", self.target, "--state", self.state]
        run(*words[:4])
        self.assertRegex(self.run_with_small_files(100_000, *words).stderr,
                         "state.sqlite: disk")
        run(*words)
        self.validate()


class Passwords(Scenario):
    def test_no_mistake_shows_one(self):
        self.generate("--changes", 10)
        with socket.socket() as unheard:
            unheard.bind(("127.0.0.1", 0))
            host = f"127.0.0.1:{unheard.getsockname()[1]}"
            for scheme in ("postgresql", "mysql", "postgress"):
                for rest in (f"u:s3cret@{host}/d", f"u:s3cret/x@{host}/d", f"u:%s3cret@{host}/d",
                             f"u:a@s3cret@{host}/d", f"u@{host}/d?password=s3cret"):
                    url = f"{scheme}://{rest}"
                    for words in (["--to", url], ["--too", url], [url, "--to", self.target],
                                  [f"--apply={url}", "--to", self.target]):
                        done = subprocess.run([TRNKIT, "replay", self.made, *words],
                                              capture_output=True, text=True)
                        self.assertNotEqual(done.returncode, 0)
                        self.assertNotIn("s3cret", done.stdout + done.stderr)


class Relay:
    """Stands between trnkit and a server. `judge` sees what trnkit sends, and may answer with a
    fault: "drop" closes the connection instead, "mute" passes it on and then closes, and "hang"
    passes on nothing more in any connection."""

    def __init__(self, url, judge):
        self.judge, self.hangs = judge, False
        self.server = ("127.0.0.1", urlsplit(url).port)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{self.server[1]}/", f":{self.listener.getsockname()[1]}/")
        self.acceptor = threading.Thread(target=self.accept, daemon=True)
        self.acceptor.start()

    def close(self):
        # Closing alone would leave accept() waiting on a descriptor that the next relay gets.
        self.listener.shutdown(socket.SHUT_RDWR)
        self.acceptor.join()
        self.listener.close()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                client = self.listener.accept()[0]
                server, muted = socket.create_connection(self.server), threading.Event()
                for ends in ((client, server, muted, self.judge), (server, client, muted, None)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self.pump, args=ends, daemon=True).start()

    def pump(self, source, sink, muted, judge):
        with source, contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                fault = judge(data) if judge else None
                if fault == "drop" or muted.is_set():
                    break
                if fault == "mute":
                    muted.set()
                self.hangs |= fault == "hang"
                if not self.hangs:
                    sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


class ServerFaults:
    kind = ""

    @classmethod
    def setUpClass(cls):
        kept = os.environ.get("TRNKIT_SERVERS")
        cls.home = Path(kept or tempfile.mkdtemp(prefix="trnkit-server-"), cls.kind)
        if not kept:
            cls.home.parent.chmod(0o711)
            cls.addClassCleanup(shutil.rmtree, cls.home.parent)
            cls.addClassCleanup(subprocess.run, [SERVERS, "crash", cls.kind, cls.home])
        started = subprocess.run([SERVERS, "start", cls.kind, cls.home], stdout=subprocess.PIPE,
                                 text=True)
        if started.returncode == 77 and "CI" not in os.environ:
            raise unittest.SkipTest(f"needs {cls.kind}")
        started.check_returncode()
        cls.url = started.stdout.strip()

    def sql(self, text, database="test"):
        return subprocess.run([SERVERS, "sql", self.kind, self.home, database], input=text,
                              text=True, stdout=subprocess.PIPE, check=True).stdout.strip()

    def setUp(self):
        super().setUp()
        self.database = f"t{time.monotonic_ns()}"
        self.sql(f"CREATE DATABASE {self.database}")
        self.target = self.url.replace("/test", f"/{self.database}")
        self.generate("--workload", "orders", "--rows", 200, "--changes", 1000)
        self.commits = 0

    def replay_through(self, faults, *options, status=0):
        """`faults` says what happens to which COMMIT."""
        def judge(data):
            self.commits += b"COMMIT" in data
            return faults.get(self.commits) if b"COMMIT" in data else None
        relay = Relay(self.target, judge)
        with contextlib.closing(relay):
            return run("replay", self.made, "--to", relay.url, "--batch-changes", 100, *options,
                       status=status)

    def test_a_commit_without_an_answer_is_neither_repeated_nor_skipped(self):
        done = self.replay_through({3: "mute", 8: "mute", 10: "drop", 12: "mute"})
        self.assertEqual(done.stderr.count("trying again"), 4, done.stderr)
        self.assertIn(" 1000 changes applied", done.stdout)
        self.validate()

    def test_a_server_that_hangs_ends_the_run(self):
        done = self.replay_through({9: "hang"}, "--timeout", 1, "--retry", 0, status=1)
        self.assertIn("the server hangs", done.stderr)
        self.assertIn(" 1000 changes applied", run("replay", self.made, "--to", self.target).stdout)
        self.validate()

    def test_a_slow_statement_is_waited_for(self):
        run("replay", next(self.made.glob("*.bak")), "--to", self.target)
        self.sql(self.slow_trigger, self.database)
        done = run("replay", self.made, "--to", self.target, "--timeout", 2, "--retry", 0)
        self.assertEqual(done.stderr, "")
        self.validate()


class Postgresql(ServerFaults, Scenario):
    kind = "postgresql"
    slow_trigger = """
        CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_sleep(3.5); RETURN NULL; END';
        CREATE TRIGGER t AFTER INSERT ON dbo.orders EXECUTE FUNCTION f();
        ALTER TABLE dbo.orders ENABLE REPLICA TRIGGER t"""


class Mariadb(ServerFaults, Scenario):
    kind = "mariadb"
    slow_trigger = """CREATE TRIGGER t AFTER INSERT ON orders FOR EACH ROW
        SET @slept = coalesce(@slept, sleep(3.5 * @trnkit))"""

    def test_triggers_that_the_user_cannot_see_are_asked_about(self):
        user = f"{self.database}@'127.0.0.1'"
        self.sql(f"CREATE USER {user} IDENTIFIED BY 's3cret';"
                 f"GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, ALTER, INDEX ON "
                 f"{self.database}.* TO {user};"
                 "CREATE TABLE orders (id bigint PRIMARY KEY, cust int, qty int, price "
                 "decimal(12,2), at datetime(6), status text, note text)", self.database)
        url = self.target.replace("root@", f"{self.database}:s3cret@")
        words = ["replay", self.made, "--to", url]
        self.assertIn("GRANT TRIGGER", run(*words, status=2).stderr)
        self.sql(f"GRANT TRIGGER ON {self.database}.* TO {user}")
        run(*words)
        self.assertNotIn("s3cret", self.sql("SELECT * FROM trnkit_state", self.database))


if __name__ == "__main__":
    unittest.main()
