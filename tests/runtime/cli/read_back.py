"""Reads what fnc predict wrote of the tests' fake run with fdsreader and vtk, and checks its values.

Usage: read_back.py SMOKEVIEW_FOLDER VTKHDF_FOLDER
"""

import sys

import fdsreader
import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersCore import vtkCellCenters
from vtkmodules.vtkIOHDF import vtkHDFReader

TIMES = [0, 1.0625, 2]


def gas(x, y, z, time):
    return 20 + 31 * x + 7 * y * y + z + 100 * time


def wall(x, y, z, time):
    return 300 + 200 * np.sin(17 * x + 5 * y + 11 * z + time)


def check_smokeview(folder):
    fdsreader.settings.ENABLE_CACHING = False
    run = fdsreader.Simulation(folder)
    assert not run.load_errors, run.load_errors
    assert len(run.meshes) == 3
    (volume,) = run.slices
    assert (volume.quantity.name, volume.quantity.unit) == ("TEMPERATURE", "C")
    np.testing.assert_allclose(volume.times, TIMES)
    for part in volume.subslices:
        nodes = np.meshgrid(*(part.mesh.coordinates[axis] for axis in "xyz"), indexing="ij")
        np.testing.assert_allclose(part.data[1], gas(*nodes, TIMES[1]), rtol=1e-6)

    # The roof is 4 by 4 faces of 0.5 m, and a corner is the mean of the faces around it.
    patches = [
        boundary.data
        for box in run.obstructions
        for part in box.filter_by_orientation(3)
        for boundary in [part.get_data("WALL TEMPERATURE")]
    ]
    (roof,) = [by_side[3] for by_side in patches]
    x, y = np.meshgrid(8.25 + 0.5 * np.arange(4), 1.25 + 0.5 * np.arange(4), indexing="ij")
    faces = wall(x, y, 2, TIMES[2])
    inner = (faces[1:, 1:] + faces[1:, :-1] + faces[:-1, 1:] + faces[:-1, :-1]) / 4
    np.testing.assert_allclose(roof.data[2][1:-1, 1:-1], inner, rtol=1e-4)
    assert len(run.hrr["Time"]) == 5
    assert run.hrr["HRR"][4] > run.hrr["HRR"][0] > 0


def grids(path):
    reader = vtkHDFReader()
    reader.SetFileName(path)
    reader.UpdateInformation()
    assert reader.GetNumberOfSteps() == len(TIMES)
    for step, time in enumerate(TIMES):
        reader.SetStep(step)
        reader.Update()
        assert reader.GetTimeValue() == time
        yield reader.GetOutput(), time


def check_vtkhdf(folder):
    for grid, time in grids(f"{folder}/fake_gas.vtkhdf"):
        assert grid.GetNumberOfCells() == 4 * 4 * 4 + 20 * 8 * 8 - 4 * 4 * 4
        points = vtk_to_numpy(grid.GetPoints().GetData()).T
        values = vtk_to_numpy(grid.GetPointData().GetArray("air_T"))
        np.testing.assert_allclose(values, gas(*points, time), rtol=1e-6)
    for grid, time in grids(f"{folder}/fake_faces.vtkhdf"):
        centres = vtkCellCenters()
        centres.SetInputData(grid)
        centres.Update()
        points = vtk_to_numpy(centres.GetOutput().GetPoints().GetData()).T
        values = vtk_to_numpy(grid.GetCellData().GetArray("skin_T"))
        np.testing.assert_allclose(values, wall(*points, time), rtol=1e-4)


if __name__ == "__main__":
    check_smokeview(sys.argv[1])
    check_vtkhdf(sys.argv[2])
