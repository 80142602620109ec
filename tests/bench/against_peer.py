"""Time fnc and the PyTorch twin on one device in one run, and print a table.

python3 tests/bench/against_peer.py tests/decks/median.fds
python3 tests/bench/against_peer.py tests/decks/median.fds --design halo:48 m3-wide halo-residual --jobs 3

On a GPU the twin is compiled, and its better time with and without a CUDA graph counts. On a CPU it is eager fp32.
"""

import itertools
import json
import subprocess
import sys
from pathlib import Path

from common import ROOT, fnc_bench, gibibytes, heading, new_parser, row, run


def parse_arguments():
    parser = new_parser(__doc__)
    parser.add_argument("decks", nargs="+", type=Path, metavar="DECK")
    parser.add_argument("--design", nargs="+", default=["halo", "m3"], metavar="NAME[:WIDTH]")
    parser.add_argument(
        "--also", action="append", default=[], metavar="OPTIONS", help="more rows for fnc, as in --also='--conv cudnn'"
    )
    parser.add_argument("--device", default="cuda", choices=["cpu", "cuda"])
    parser.add_argument("--threads", type=int, help="for both, on a CPU")
    parser.add_argument("--repeats", type=int)
    parser.add_argument("--jobs", type=int, help="how many of the twin's cases compile at once")
    parser.add_argument("--peer", type=Path, default=ROOT / "tests/peer/bench.py", help="the script to time against")
    return parser.parse_args()


def given(args, *names):
    return [f"--{name}={getattr(args, name)}" for name in names if getattr(args, name) is not None]


def time_fnc(args):
    """By deck, design and options. Designs of one width share a process."""
    results, by_width = {}, {}
    for design in args.design:
        by_width.setdefault(design.partition(":")[2], []).append(design)
    for (width, designs), options in itertools.product(by_width.items(), ["", *args.also]):
        words = [f"--target={args.device}", *given(args, "threads", "repeats"), *options.split()]
        words += [f"--set=width={width}"] * bool(width)
        found = fnc_bench(args.fnc, [d.partition(":")[0] for d in designs], args.decks, *words)
        results |= zip(itertools.product(args.decks, designs, [options]), found)
    return results


def table_row(deck, name, ours, peer):
    cells = [deck.stem, f"{ours['corners']:,}", name]
    for work in ("window", "step"):
        best = min(peer[f"{work}_ms"], peer.get(f"{work}_graph_ms", float("inf")))
        cells += [f"{ours[f'{work}_ms']:.2f}", f"{best:.2f}", f"{best / ours[f'{work}_ms']:.2f}"]
    return row(*cells, gibibytes(ours), peer["peak_gib"] or "-")


def main():
    args = parse_arguments()
    ours = time_fnc(args)  # first, as it is quick to fail
    mode = ["--mode=compile"] if args.device == "cuda" else ["--mode=fp32", "--device=cpu"]
    command = [sys.executable, args.peer, *args.decks, "--design", *args.design, *mode]
    print(f"On {next(iter(ours.values()))['device']}:\n")
    times = [f"{work}: {title}" for work in ("Window", "Step") for title in ("fnc, ms", "PyTorch, ms", "ratio")]
    print(heading("Deck", "Corners", "Model", *times, "fnc, GiB", "PyTorch, GiB"), flush=True)
    # Rows are printed as they come, so that a run that is cut short keeps them.
    cases = itertools.product(args.decks, args.design)
    with subprocess.Popen(
        command + given(args, "threads", "repeats", "jobs"), stdout=subprocess.PIPE, text=True
    ) as peer:
        for line, (deck, design) in zip((line for line in peer.stdout if line.startswith("{")), cases):
            print(line, end="", file=sys.stderr)
            for options in ["", *args.also]:
                name = f"{design} {options}".strip()
                print(table_row(deck, name, ours[deck, design, options], json.loads(line)), flush=True)
    if peer.returncode:
        sys.exit(f"{args.peer} failed with status {peer.returncode}")


if __name__ == "__main__":
    run(main)
