"""What each optimisation is worth: time the models with each left out in turn, and print a table.

python3 tests/bench/passes.py tests/decks/median.fds
"""

import re
import subprocess
import sys
from pathlib import Path

from common import FncError, fnc_bench, gibibytes, heading, model_path, new_parser, row, run


def optimisations(fnc, model):
    """fnc lists them when it is given one that it lacks."""
    command = [fnc.resolve(), "compile", model_path(model), "--disable", "?"]
    refusal = subprocess.run(command, stderr=subprocess.PIPE, text=True).stderr
    listed = re.search(r"choose from ([-\w, ]+)$", refusal)
    if not listed or listed[1].endswith(" and more"):
        raise FncError(f"cannot list the optimisations; name them with --passes. fnc said: {refusal}")
    return listed[1].split(", ")


def table_row(name, result, base):
    cells = [name, result["model"]]
    for key in ("window_ms", "step_ms"):
        cells += [f"{result[key]:.2f}", f"{result[key] / base[key]:.2f}"]
    return row(*cells, gibibytes(result), sum(kind["kernels"] for kind in result["window_by_kind"]))


def main():
    parser = new_parser(__doc__)
    parser.add_argument("deck", type=Path)
    parser.add_argument("--models", nargs="+", default=["halo", "m3"])
    parser.add_argument("--passes", nargs="+", help="default: every optimisation")
    args = parser.parse_args()
    passes = args.passes or optimisations(args.fnc, args.models[0])

    bases = fnc_bench(args.fnc, args.models, [args.deck])
    print(f"On {bases[0]['device']}, for {args.deck.name}:\n")
    print(heading("Left out", "Model", "Window, ms", "Factor", "Step, ms", "Factor", "Peak, GiB", "Kernels a window"))
    print(*(table_row("nothing", base, base) for base in bases), sep="\n", flush=True)
    failed = []
    for name in passes:
        try:
            results = fnc_bench(args.fnc, args.models, [args.deck], "--disable", name)
        except FncError:
            failed.append(name)
            continue
        print(*(table_row(f"`{name}`", *pair) for pair in zip(results, bases)), sep="\n", flush=True)
    if failed:
        sys.exit(f"fnc failed without {', '.join(failed)}")


if __name__ == "__main__":
    run(main)
