"""What the side-by-side measurements share: timing, inputs, servers and the result."""
import contextlib
import functools
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator, Sequence

ROOT = Path(__file__).resolve().parent.parent
Command = Sequence[str | Path | int]


@dataclass(frozen=True)
class Ratio:
    """Two rates on the same work, where more is better, and the least `ours / peer` wanted."""
    name: str
    ours: float
    peer: float
    unit: str
    target: float

    @property
    def value(self) -> float:
        return self.ours / self.peer


def output_of(command: Command, stdin: str | None = None) -> str:
    done = subprocess.run([str(word) for word in command], input=stdin, text=True,
                          capture_output=True)
    if done.returncode != 0:
        raise RuntimeError(f"{command} exited with {done.returncode}: {done.stderr}")
    return done.stdout


def seconds_of(command: Command) -> float:
    """Times a whole process whose output goes to /dev/null."""
    words = [str(word) for word in command]
    # `subprocess` would add a fifth to the shortest runs.
    with tempfile.TemporaryFile("w+") as errors:
        streams = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
                   (os.POSIX_SPAWN_DUP2, errors.fileno(), 2)]
        environment = dict(os.environ)
        start = time.perf_counter()
        process = os.posix_spawnp(words[0], words, environment, file_actions=streams)
        _, status = os.waitpid(process, 0)
        took = time.perf_counter() - start
        if status != 0:
            errors.seek(0)
            raise RuntimeError(f"{command} ended with wait status {status}: {errors.read()}")
    return took


def median_of(runs: int, measure: Callable[[], float]) -> float:
    return statistics.median(measure() for _ in range(runs))


def median_seconds(runs: int, command: Command) -> float:
    return median_of(runs, lambda: seconds_of(command))


def medians_in_turn(runs: int, *measures: Callable[[], float]) -> list[float]:
    """Taking turns spreads the machine's slow spells over all of them."""
    rounds = [[measure() for measure in measures] for _ in range(runs)]
    return [statistics.median(times) for times in zip(*rounds)]


def warm_seconds_of(command: Command) -> float:
    """A virtual machine's host can take back memory within seconds of its last use, and is slow to
    return it. So a timed run comes straight after an untimed one."""
    seconds_of(command)
    return seconds_of(command)


def median_seconds_in_turn(runs: int, *commands: Command) -> list[float]:
    return medians_in_turn(runs, *(functools.partial(warm_seconds_of, one) for one in commands))


def require(what: str, got: object, expected: object) -> None:
    """A fast wrong answer must not count."""
    if got != expected:
        raise RuntimeError(f"{what}: got {got}, expected {expected}")


def generated(trnkit: Path, work: Path, workload: str, *options: str | Path | int) -> Path:
    """The folder of a generated database, which is made once for each set of options."""
    folder = work / "".join([workload, *map(str, options)]).replace("--", "_")
    if not folder.exists():
        unfinished = folder.with_name(f"{folder.name}.{os.getpid()}")
        output_of([trnkit, "generate", unfinished, "--workload", workload, *options])
        unfinished.rename(folder)
    return folder


@dataclass(frozen=True)
class Server:
    kind: str
    home: Path
    url: str

    def sql(self, text: str) -> str:
        return output_of([ROOT / "scripts/servers", "sql", self.kind, self.home], text)


@contextlib.contextmanager
def server(kind: str, home: Path, options: str = "") -> Iterator[Server]:
    """Runs `postgresql`, `mariadb` or `mysql` on loopback."""
    script = ROOT / "scripts/servers"
    url = output_of(["env", f"TRNKIT_SERVER_OPTIONS={options}", script, "start", kind, home])
    try:
        yield Server(kind, home, url.strip())
    finally:
        output_of([script, "stop", kind, home])
