"""Write runs for advection.yaml: puffs of dye that drift and spread, solved exactly.

    python3 advection.py a.h5 b.h5 c.h5 d.h5    # needs h5py; each file gets another flow
"""

import sys

import h5py
import numpy as np

DIFFUSIVITY = 0.05  # m2/s
TIMES = np.arange(16) * 0.5
# Each block's lowest corner, cell size and cells, finest first. They fill 40 x 8 x 8 m.
ORIGINS = np.array([[0.0, 0, 0], [8, 0, 0], [24, 0, 0]])
SIZES = np.array([0.5, 1, 2])
CELLS = np.array([[16, 16, 16], [16, 8, 8], [8, 4, 4]])


def write(path: str, seed: int) -> None:
    random = np.random.default_rng(seed)
    flow = np.array([random.uniform(0.3, 0.9), random.uniform(-0.3, 0.3), 0])
    # A block is always stored as 17^3 corners, [z][y][x]; those past its cells hold 0.
    steps = np.stack(np.indices((17, 17, 17))[::-1], axis=-1)
    corners = ORIGINS[:, None, None, None] + SIZES[:, None, None, None, None] * steps
    used = (steps <= CELLS[:, None, None, None]).all(axis=-1)
    dye = np.zeros((len(TIMES), *used.shape), np.float32)
    for start in random.uniform([2, 3, 3], [30, 5, 5], (6, 3)):
        for frame, time in enumerate(TIMES):
            variance = 2 + 2 * DIFFUSIVITY * time
            distance = ((corners - start - flow * time) ** 2).sum(axis=-1)
            dye[frame] += used * 100 * (2 / variance) ** 1.5 * np.exp(-distance / (2 * variance))

    with h5py.File(path, "w") as file:
        file.attrs.update(format="fnc run", version=1)
        file["time"] = TIMES
        file["blocks/origin"], file["blocks/h"], file["blocks/cells"] = ORIGINS, SIZES, CELLS
        file["blocks/solid"] = np.zeros((len(SIZES), 16, 16, 16), np.uint8)
        for name in ("block", "side", "emissivity", "tags"):  # no solids, so no faces
            file[f"faces/{name}"] = np.zeros(0)
        file["faces/cell"] = np.zeros((0, 3))
        file["on_corners/DYE"] = dye
        file["series/FLOW X"] = np.full(len(TIMES), flow[0])
        file["series/FLOW Y"] = np.full(len(TIMES), flow[1])


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for number, argument in enumerate(sys.argv[1:]):
        write(argument, number)
