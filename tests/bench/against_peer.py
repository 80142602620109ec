"""Time fnc and the compiled PyTorch twin side by side, on one GPU in one run.

python3 tests/bench/against_peer.py tests/decks/median.fds
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def output_of(*command):
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True).stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("deck", type=Path)
    parser.add_argument("--design", nargs="+", default=["halo", "m3"], choices=["halo", "m3"])
    parser.add_argument("--fnc", type=Path, default=ROOT / "build/fnc", help="the program to time")
    parser.add_argument("--peer", type=Path, default=ROOT / "tests/peer/bench.py", help="the script to time it against")
    args = parser.parse_args()

    print("| Model | Work | fnc, ms | PyTorch, ms | Ratio | fnc, GiB | PyTorch, GiB | Card |\n" + "|---" * 8 + "|")
    for design in args.design:
        bench = [sys.executable, args.peer, args.deck, "--design", design, "--mode", "compile"]
        peer = json.loads(output_of(*bench).splitlines()[-1])
        print(json.dumps(peer), file=sys.stderr)
        bench = [args.fnc.resolve(), "bench", ROOT / f"models/{design}.yaml", "--deck", args.deck, "--json"]
        (ours,) = json.loads(output_of(*bench))["results"]
        for work in ("window", "step"):
            best = min(peer[f"{work}_ms"], peer[f"{work}_graph_ms"])
            memory = f"{ours['peak_bytes'] / 2**30:.2f} | {peer['peak_gib']}" if work == "window" else " | "
            times = f"{ours[f'{work}_ms']:.2f} | {best} | {best / ours[f'{work}_ms']:.2f}"
            print(f"| {design} | {work} | {times} | {memory} | {ours['device']} |", flush=True)


if __name__ == "__main__":
    main()
