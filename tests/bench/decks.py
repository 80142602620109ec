"""Write seeded decks for benchmarks: a house in 16^3 meshes of 0.25, 0.5, 1 and 2 m cells.

python3 tests/bench/decks.py study build/decks    # 80 of production size, with 10% to 70% of corners at 0.25 m
python3 tests/bench/decks.py sizes build/decks    # from 20 to 4,000 meshes
"""

import argparse
import itertools
import math
import random
from pathlib import Path
from typing import NamedTuple

SIZES = (20, 50, 150, 436, 1300, 4000)
STUDY_DECKS, MEDIAN_BLOCKS = 80, 434
ROOT_SIDE = 32  # m: a mesh of 2 m cells


class Block(NamedTuple):
    """Its low corner and its side, in metres."""

    x: int
    y: int
    z: int
    side: int

    def eighths(self):
        half = self.side // 2
        steps = itertools.product((0, half), repeat=3)
        return [Block(self.x + i, self.y + j, self.z + k, half) for i, j, k in steps]


def slide_pair(blocks, rng):
    """Trade two neighbours for one between them and finer blocks at both ends, so pooled tiles are part full."""
    known = set(blocks)
    pairs = [(a, b) for a in blocks if a.side in (8, 16) and (b := a._replace(x=a.x + a.side)) in known]
    if not pairs:
        return blocks
    a, b = rng.choice(pairs)
    ends = [e for e in a.eighths() if e.x == a.x] + [e for e in b.eighths() if e.x > b.x]
    return [c for c in blocks if c not in (a, b)] + [a._replace(x=a.x + a.side // 2), *ends]


def lay_out(count, fine_share, rng):
    """About `count` blocks in random order, finest around the house; and the house's centre."""
    # Of production's other corners, about a tenth are at 0.5 m, and there are four at 1 m for one at 2 m.
    rest = count * (1 - fine_share)
    fine_splits = max(1, round(count * fine_share / 8))
    middle_splits = math.ceil((rest * rng.uniform(0.06, 0.12) + fine_splits) / 8)
    roots = rest * rng.uniform(0.16, 0.21) + (rest * 0.72 + middle_splits) / 8
    nz = max(1, round(roots ** (1 / 3)))
    ny = max(1, round(math.sqrt(roots / nz)))
    nx = max(1, round(roots / nz / ny))
    slides = rng.randint(0, count // 150)
    # A split and a slide each add seven blocks.
    root_splits = max(1, math.ceil((count - nx * ny * nz) / 7) - fine_splits - middle_splits - slides)

    house = [16 * n + 8 * rng.randint(-1, 1) * (n > 2) for n in (nx, ny)]
    stretch = rng.uniform(0.7, 1.4)

    def distance(block):
        x, y, z = (low + block.side / 2 for low in block[:3])
        return math.hypot((x - house[0]) / stretch, y - house[1], 2 * z)

    places = itertools.product(range(nx), range(ny), range(nz))
    blocks = [Block(*(ROOT_SIDE * i for i in place), ROOT_SIDE) for place in places]
    for side, splits in ((32, root_splits), (16, middle_splits), (8, fine_splits)):
        nearest = sorted((b for b in blocks if b.side == side), key=distance)[:splits]
        blocks = [b for b in blocks if b not in nearest] + [e for b in nearest for e in b.eighths()]
    for _ in range(slides):
        blocks = slide_pair(blocks, rng)
    # Production's meshes leave a little of their bounding box empty.
    blocks = sorted(blocks, key=distance)[: max(count, len(blocks) - 3)]
    rng.shuffle(blocks)
    return blocks, house


def write_deck(path, count, fine_share, rng):
    blocks, (x, y) = lay_out(count, fine_share, rng)
    dx, dy, height = (2 * rng.randint(2, most) for most in (4, 3, 3))
    walls = f"{y - dy},{y + dy},0,{height}"
    lines = [
        f"&HEAD CHID='{path.stem}' /",
        *(f"&MESH IJK=16,16,16, XB={b.x},{b.x + b.side},{b.y},{b.y + b.side},{b.z},{b.z + b.side} /" for b in blocks),
        "&SURF ID='SIDING' /",
        "&SURF ID='PMMA', IGNITION_TEMPERATURE=371., HRRPUA=500. /",
        f"&OBST XB={x - dx},{x + dx},{walls}, SURF_ID='SIDING' /",
        f"&OBST XB={x - dx},{x - dx + 2},{walls}, SURF_ID='PMMA' /",
        *(f"&VENT DB='{side}', SURF_ID='OPEN' /" for side in ("XMIN", "XMAX", "YMIN", "YMAX", "ZMAX")),
        "&TAIL /",
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")
    return path


def study_decks(folder, seed=0, median_blocks=MEDIAN_BLOCKS):
    """Shares step by the golden ratio, so that any run of decks covers their whole range. The first is median."""
    paths = []
    for i in range(STUDY_DECKS):
        rng = random.Random(f"study {seed} {i}")
        share = 0.1 + 0.6 * ((0.5 + i * (math.sqrt(5) - 1) / 2) % 1)
        blocks = max(SIZES[0], round(median_blocks * math.exp(rng.uniform(-0.35, 0.35) if i else 0)))
        paths.append(write_deck(folder / f"study-{i:02}.fds", blocks, share, rng))
    return paths


def sized_decks(folder, seed=0):
    paths = []
    for blocks in SIZES:
        rng = random.Random(f"sizes {seed} {blocks}")
        paths.append(write_deck(folder / f"size-{blocks:04}.fds", blocks, rng.uniform(0.25, 0.55), rng))
    return paths


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=["study", "sizes"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    print(*(study_decks if args.kind == "study" else sized_decks)(args.folder, args.seed), sep="\n")


if __name__ == "__main__":
    main()
