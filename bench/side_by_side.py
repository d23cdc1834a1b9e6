"""Measures trnkit beside its peers, and prints the ratios with the worst gap first."""
import argparse
import os
import random
import tempfile
from pathlib import Path
from typing import Callable

import chart
import log_ratios
import scale
import stage_shares
import survey
import target_ratios
from harness import ROOT, Ratio


def print_ratios(ratios: list[Ratio]) -> None:
    print("\n| Work / peer | trnkit | Peer | Unit | Ratio | Target | |")
    print("|---|--:|--:|---|--:|--:|---|")
    for ratio in sorted(ratios, key=lambda ratio: ratio.value / ratio.target):
        rates = (f"{rate:,.{0 if rate > 100 else 2}f}" for rate in (ratio.ours, ratio.peer))
        print(f"| {ratio.name} | {' | '.join(rates)} | {ratio.unit} | {ratio.value:.2f} | "
              f"{ratio.target:.3g} | {'met' if ratio.value >= ratio.target else 'MISSED'} |")


def measure(arguments: argparse.Namespace, work: Path) -> list[Ratio]:
    common = (arguments.trnkit.resolve(), work, arguments.runs)
    parts: dict[str, Callable[[], list[Ratio]]] = {
        "log": lambda: log_ratios.measure(*common),
        "targets": lambda: target_ratios.measure(*common),
        "stages": lambda: stage_shares.measure(*common),
        "survey": lambda: survey.measure(*common, arguments.seed),
        "scale": lambda: scale.measure(*common, arguments.share),
    }
    if unknown := set(arguments.parts) - set(parts):
        raise SystemExit(f"There is no part {unknown.pop()}")
    ratios = []
    for name in arguments.parts or parts:
        print(f"\n== {name}", flush=True)
        found = parts[name]()
        print(*(f"{ratio.name}: {ratio.value:.2f}" for ratio in found), sep="\n", flush=True)
        ratios += found
    return ratios


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART",
                        help="log, targets, stages, survey or scale (default: all)")
    parser.add_argument("--trnkit", type=Path, default=ROOT / "build/trnkit")
    parser.add_argument("--work", type=Path, help="keep generated inputs here for the next run")
    parser.add_argument("--runs", type=int, default=5, help="the median of so many counts")
    parser.add_argument("--seed", type=int, default=random.randrange(2, 10**6),
                        help="of the survey's inputs (default: a new one)")
    parser.add_argument("--share", type=float, default=1, help="of the full size, for `scale`")
    parser.add_argument("--chart", type=Path, help="draw the ratios to other tools in this SVG")
    arguments = parser.parse_args()
    print(f"Seed {arguments.seed}, median of {arguments.runs}, {os.cpu_count()} cores")
    with tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")) as temporary:
        work = (arguments.work or Path(temporary)).resolve()
        work.mkdir(exist_ok=True)
        work.chmod(0o755)  # PostgreSQL may run as another user
        os.environ["XDG_CACHE_HOME"] = str(work / "cache")
        ratios = measure(arguments, work)
    print_ratios(ratios)
    if arguments.chart:
        arguments.chart.write_text(chart.draw([r for r in ratios if r.unit in chart.UNITS]))
    return 0 if all(ratio.value >= ratio.target for ratio in ratios) else 1


if __name__ == "__main__":
    raise SystemExit(main())
