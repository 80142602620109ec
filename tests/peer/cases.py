"""A random model and window that exercise every term, with no face on the edge of igniting.

Numbers are drawn on the CPU as float32, so a saved case holds exactly what the twin computed with.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from torch import Tensor

import scene as geo
from firenet import IGNITION_C, FireNet, Forcing, State

STEPS = 2
# Lowest and highest values, transformed. They reach to the floors or below, so that the floors bite.
#            T            u        v        w        Z1      Z2      Z3      HRRPUV  G
GAS_RANGE = [(-0.7, 2.0), (-1, 2), (-1, 1), (-1, 1), (0, 2), (0, 1), (0, 2), (0, 1), (0, 2)]
#             Tw           q_inc   q_conv   burn
WALL_RANGE = [(-1.0, 3.6), (0, 2), (-1, 1), (0, 2)]
IGNITION = math.asinh((IGNITION_C - 20) / 50)
CLEARANCE = 0.04  # from IGNITION; bf16 moves a predicted wall temperature by under 0.01


class Window(NamedTuple):
    """The arguments of FireNet.window_loss."""

    state: State
    forcings: list[Forcing]
    targets: list[State]
    weight: float
    tau: tuple[float, float]
    true_start: State | None


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return low + (high - low) * torch.rand(shape)


def short(low: float, high: float, count: int) -> Tensor:
    """Numbers with few enough bits that float32 holds their squares."""
    return (256 * uniform(low, high, count)).round() / 256


def random_model(design: str, scene: geo.Scene, device: str, dtype: torch.dtype, width: int) -> FireNet:
    model = FireNet(design, scene, device, dtype, width)  # PyTorch's default weights, drawn before the cast
    ranges = {"scale": (0.6, 1.4), "shift": (-0.3, 0.3), "fill": (-1.0, 1.0)}
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if bounds := ranges.get(name.rpartition(".")[2]):
                parameter.copy_(uniform(*bounds, *parameter.shape))
        for fields in (model.gas, model.wall):
            count = len(fields.mean)
            fields.mean.copy_(uniform(0.05, 0.5, count))
            fields.spread.copy_(short(0.5, 1.2, count))
            fields.unit.copy_(short(0.9, 1.5, count))
        model.wall_head[-1].bias[0] = 0.4  # walls warm, so that faces ignite at both steps
        model.gas.mean[7] = model.wall.mean[1] = 2**-6  # HRRPUV and q_inc straddle their floors
    return model


def random_fields(points: Tensor, ranges: list[tuple[float, float]]) -> Tensor:
    """Noise on waves: pooling would flatten noise alone, and leave the coarse levels untested."""
    count = len(ranges)
    waves = torch.sin(points @ uniform(-0.25, 0.25, 3, count) + uniform(0, 2 * math.pi, count))
    mix = 0.3 * (1 + waves) + uniform(0, 0.4, len(points), count)
    low, high = torch.tensor(ranges).T
    return low + (high - low) * mix


def random_state(scene: geo.Scene, strength: float = 1.0) -> State:
    faces = len(scene.face_area)
    gas = strength * random_fields(torch.as_tensor(scene.points).float(), GAS_RANGE)
    gas[torch.as_tensor(scene.phi == 0)] = 0
    wall = torch.stack([uniform(*bounds, faces) for bounds in WALL_RANGE], 1)
    ignited = torch.as_tensor(scene.face_pmma > 0) & (torch.rand(faces) < 0.3)
    wall[:, 3] *= ignited
    return State(gas, wall, torch.stack([ignited, ignited * uniform(0, 3000, faces), uniform(-500, 3000, faces)], 1))


def random_forcing(scene: geo.Scene) -> Forcing:
    sources = random_fields(torch.as_tensor(scene.points).float(), [(-1, 2), (-2, 2)]).relu()
    return Forcing(sources, uniform(-8, 8, 2), uniform(0.4, 0.6, 1))


@torch.no_grad()
def rollout(model: FireNet, window: Window) -> list[State]:
    """The state after each step."""
    states = [window.state]
    for forcing in window.forcings:
        states.append(model.step(states[-1], forcing))
    return states[1:]


def clear_of_ignition(model: FireNet, window: Window) -> list[State]:
    """Move start temperatures until rounding cannot decide if a face ignites. Returns the rollout."""
    start = window.state.wall[:, 0]
    shifts = start.new_tensor([0.1, -0.1, 0.2, -0.2, 0.4, -0.4])
    for _ in range(20):
        states = rollout(model, window)
        gap = torch.stack([state.wall[:, 0] for state in states], 1) - IGNITION
        close = model.pmma & (gap.abs().amin(1) < CLEARANCE)
        if not close.any():
            return states
        best = (gap[close, :, None] + shifts).abs().amin(1).clamp(max=2 * CLEARANCE).argmax(1)
        start[close] = (start[close] + shifts[best]).float().to(start)
    raise RuntimeError("some faces stay at the ignition temperature; try another --seed")


def random_window(model: FireNet, scene: geo.Scene, pushforward: bool) -> Window:
    def placed(group):
        return type(group)(*(tensor.to(model.area) for tensor in group))

    # FDS's fire dies down and the model's does not, so the totals part and the penalty counts.
    frames = [placed(random_state(scene, 0.9 - 0.25 * i)) for i in range(STEPS + 1)]
    forcings = [placed(random_forcing(scene)) for _ in range(STEPS)]
    weight, *tau = torch.cat([torch.tensor([0.1]), uniform(0.1, 0.24, 1), uniform(0.04, 0.1, 1)]).tolist()
    start, true_start = (placed(random_state(scene)), frames[0]) if pushforward else (frames[0], None)
    return Window(start, forcings, frames[1:], weight, tuple(tau), true_start)
