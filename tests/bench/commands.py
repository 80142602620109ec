"""Time each command, and libfnc, on a generated deck and on one of ten times the size. Needs h5py.

python3 tests/bench/commands.py               # 45 and 450 blocks
python3 tests/bench/commands.py --blocks 20   # enough for a CPU

Times are medians, of the whole process, with the kernels in the cache.
"""

import random
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import decks
from common import heading, new_parser, row, run
from runs import write_run

FRAMES = 5
CHECKPOINT = "trained/checkpoint.safetensors"
COMMANDS = [
    "fnc doctor",
    "fnc layers",
    "fnc compile m3",
    "fnc check m3",
    "fnc inspect deck.fds",
    "fnc inspect run.h5",
    "fnc prep run.h5 --compact -o compact.h5",
    "fnc bench m3 --deck deck.fds --estimate",
    "fnc bench m3 --deck deck.fds --quick --repeats 1",
    "fnc run m3.fnc run.h5 --steps 1 --out trained",
    f"fnc inspect {CHECKPOINT}",
    f"fnc eval {CHECKPOINT} run.h5",
    f"fnc eval {CHECKPOINT} run.h5 --report eval.html",
    f"fnc predict {CHECKPOINT} deck.fds --until 2",
    f"fnc predict {CHECKPOINT} deck.fds --until 2 --out smokeview",
    f"fnc predict {CHECKPOINT} deck.fds --until 2 --out vtk --format vtkhdf",
    f"rollout {CHECKPOINT} run.h5 gas.T",
]


def seconds(fnc, command, folder):
    program, *words = shlex.split(command)
    path = fnc if program == "fnc" else fnc.parent / "examples" / program
    started = time.perf_counter()
    done = subprocess.run([path, *words], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr}")
    return time.perf_counter() - started


def make_folders(root, blocks, args):
    """One for each repeat, because a command may skip or refuse work whose result is already there."""
    root.mkdir()
    decks.write_deck(root / "deck.fds", blocks, 0.4, random.Random(args.seed))
    write_run(root / "run.h5", root / "deck.fds", FRAMES, False, args.seed)
    folders = [root / str(repeat) for repeat in range(args.repeats)]
    for folder in folders:
        folder.mkdir()
        for name in ("deck.fds", "run.h5"):
            (folder / name).hardlink_to(root / name)
    return folders


def main():
    parser = new_parser(__doc__)
    parser.add_argument("--blocks", type=int, default=45, help="of the smaller deck")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    fnc, sizes = args.fnc.resolve(), (args.blocks, 10 * args.blocks)
    with tempfile.TemporaryDirectory() as scratch:
        groups = [make_folders(Path(scratch, str(blocks)), blocks, args) for blocks in sizes]
        for command in ("fnc doctor", "fnc compile m3", "fnc check m3"):
            seconds(fnc, command, scratch)
        print(heading("Command", *(f"{blocks} blocks, s" for blocks in sizes), "Factor"))
        for command in COMMANDS:
            small, large = (statistics.median(seconds(fnc, command, each) for each in group) for group in groups)
            shown = command.replace(CHECKPOINT, "CHECKPOINT")
            print(row(f"`{shown}`", f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f}"), flush=True)


if __name__ == "__main__":
    run(main)
