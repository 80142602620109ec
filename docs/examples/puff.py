"""libfnc through ctypes: release a puff of dye in a trained advection.yaml, and watch it drift.

    python3 puff.py LIBFNC.so CHECKPOINT SCENE
"""

import ctypes
import math
import sys
from collections.abc import Sequence
from ctypes import c_bool, c_char_p, c_float, c_int64, c_void_p


class Sim:
    """One simulation. A call that fails raises RuntimeError."""

    def __init__(self, library: str) -> None:
        self.lib = ctypes.CDLL(library)
        self.lib.fnc_sim_new.restype = c_void_p
        self.lib.fnc_sim_error.restype = c_char_p
        self.lib.fnc_sim_rows.restype = c_int64
        self.lib.fnc_sim_free.restype = None
        self.handle = c_void_p(self.lib.fnc_sim_new())

    def failure(self) -> RuntimeError:
        return RuntimeError(self.lib.fnc_sim_error(self.handle).decode(errors="replace"))

    def call(self, name: str, *arguments: object) -> None:
        """Call one of the functions that return a bool."""
        function = getattr(self.lib, f"fnc_sim_{name}")
        function.restype = c_bool
        if not function(self.handle, *(a.encode() if isinstance(a, str) else a for a in arguments)):
            raise self.failure()

    def set(self, name: str, values: Sequence[float]) -> None:
        self.call("set_input", name, (c_float * len(values))(*values), c_int64(len(values)))

    def get(self, function: str, name: str, *what: str) -> list[float]:
        rows = self.lib.fnc_sim_rows(self.handle, name.encode())
        if rows < 0:
            raise self.failure()
        values = (c_float * rows)()
        self.call(function, name, *what, values, c_int64(rows))
        return list(values)

    def close(self) -> None:
        self.lib.fnc_sim_free(self.handle)


def main(library: str, checkpoint: str, scene: str) -> None:
    sim = Sim(library)
    sim.call("load_model", checkpoint)
    sim.call("set_scene", scene)
    x, y, z, valid = (sim.get("get_geometry", "DYE", what) for what in ("x", "y", "z", "valid"))
    squares = (math.dist(point, (4, 4, 4)) ** 2 for point in zip(x, y, z))
    sim.set("DYE", [100 * math.exp(-square / 4) for square in squares])
    for name, value in (("FLOW X", 0.6), ("FLOW Y", 0), ("DT", 0.5)):
        sim.set(name, [value])
    sim.call("start")
    for step in range(1, 11):
        sim.call("step")
        dye = sim.get("get_field", "dye.c")
        peak, where = max((c, at) for c, at, used in zip(dye, x, valid) if used)
        print(f"{step * 0.5:.1f} s: the peak is {peak:.0f} at x = {where:.1f} m")
    sim.close()


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
