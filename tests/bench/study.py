"""Halo or M3? Times both, and M3's literal and wide variants, on 80 seeded decks.

python3 tests/bench/study.py time build/study      # on the GPU
python3 tests/bench/study.py report build/study    # anywhere; needs Matplotlib

`time` saves its results after each batch of decks, and leaves out the decks that the folder already has.
`report` counts each deck's work, and writes study.md, study.csv and study.svg in the folder.
"""

import json
import sys
import tempfile
from pathlib import Path

import decks
from common import fnc_bench, new_parser, run

MODELS = ["halo", "m3", "m3-literal", "m3-wide"]
BATCH = 20


def parse_arguments():
    parser = new_parser(__doc__)
    parser.add_argument("stage", choices=["time", "report"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--first", type=int, default=0, help="the first deck to time")
    parser.add_argument("--count", type=int, default=decks.STUDY_DECKS, help="how many decks to time")
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--blocks", type=int, default=decks.MEDIAN_BLOCKS, help="the meshes of a median deck")
    args = parser.parse_args()
    if args.first not in range(decks.STUDY_DECKS) or args.count < 1:
        parser.error(f"--first must be from 0 to {decks.STUDY_DECKS - 1}, and --count positive")
    return args


class Saved:
    """The results in a folder. A file records the seed and size that its decks were made from."""

    def __init__(self, args):
        self.folder, self.decks = args.folder, {"seed": args.seed, "blocks": args.blocks}

    def read(self, kind):
        """By deck, then by model."""
        found = {}
        for path in sorted(self.folder.glob(f"{kind}-*.json")):
            saved = json.loads(path.read_text())
            if saved["decks"] != self.decks:
                sys.exit(f"{path} is for other decks: {saved['decks']}")
            for result in saved["results"]:
                found.setdefault(result["deck"], {})[result["model"]] = result
        return found

    def add(self, kind, results):
        for result in results:
            result["deck"] = Path(result["deck"]).stem
        self.folder.mkdir(parents=True, exist_ok=True)
        draft = self.folder / "draft"
        draft.write_text(json.dumps({"decks": self.decks, "results": results}))
        draft.replace(self.folder / f"{kind}-{results[0]['deck']}.json")


def fill_in(args, saved, kind, paths, *options):
    known = saved.read(kind)
    paths = [path for path in paths if path.stem not in known]
    for first in range(0, len(paths), BATCH):
        saved.add(kind, fnc_bench(args.fnc, MODELS, paths[first : first + BATCH], *options))


def time_decks(args, saved, scratch):
    paths = decks.study_decks(scratch, args.seed, args.blocks)[args.first : args.first + args.count]
    if args.first == 0 and not saved.read("profile"):
        # The estimate starts from halo's profile on deck 0, which has the median size and share.
        saved.add("profile", fnc_bench(args.fnc, MODELS[:1], paths[:1], f"--repeats={args.repeats}"))
    fill_in(args, saved, "times", paths, "--quick", f"--repeats={args.repeats}")


def report(args, saved, scratch):
    import study_report  # here, so that timing needs no Matplotlib

    times, profiles = saved.read("times"), saved.read("profile")
    if not times or not profiles:
        sys.exit(f"{args.folder} lacks the first deck's times; run the `time` stage")
    paths = decks.study_decks(scratch, args.seed, args.blocks)
    (profile,) = (by_model["halo"] for by_model in profiles.values())
    fill_in(args, saved, "counts", [p for p in paths if p.stem in times or p.stem in profiles], "--estimate")
    print(study_report.write(args.folder, times, saved.read("counts"), profile))


def main():
    args = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        (time_decks if args.stage == "time" else report)(args, Saved(args), Path(scratch))


if __name__ == "__main__":
    run(main)
