"""Properties that the twin must have, in float64 on the CPU: python3 check.py"""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch

import scene as geo
from bench import random_window
from firenet import FireNet
from networks import DESIGNS

DECKS = Path(__file__).resolve().parent.parent / "decks"


def check_operators(scene: geo.Scene) -> None:
    halo = scene.halo(scene.blocks, scene.blocks, [], scene.phi)
    assert np.allclose(halo.sum(axis=1), 1), "every slot is a mean"
    slots = np.concatenate([b.origin + (geo.lattice((geo.PADDED,) * 3) - 1) * b.h for b in scene.blocks])
    own_h = np.repeat([b.h for b in scene.blocks], geo.PADDED**3)
    inner = halo[:, : scene.n]
    miss = np.abs(inner @ scene.points - slots).max(axis=1)
    inside, from_finer = inner.sum(axis=1) > 0, inner @ scene.h < own_h - 1e-9
    assert miss[inside & ~from_finer].max() < 1e-9, "interpolation is exact on a linear field"
    assert (miss / own_h)[inside & from_finer].max() <= 0.5, "an average stays inside its box"
    solid = (scene.solids[0].hi - scene.solids[0].lo).prod()
    gas = sum((b.hi - b.lo).prod() for b in scene.blocks) - solid
    assert np.isclose(scene.totals(16).sum(), gas), "phi V sums to the gas volume"
    x, y, z = scene.solids[0].hi - scene.solids[0].lo
    assert np.isclose(scene.face_area.sum(), x * y + 2 * z * (x + y)), "faces cover the house"


def check_gradient(scene: geo.Scene, design: str) -> None:
    torch.manual_seed(0)
    model = FireNet(design, scene, "cpu", torch.float64)
    model.gas.floor.fill_(-np.inf)  # a straight-through clamp has no finite-difference gradient
    model.wall.floor.fill_(-np.inf)
    window = random_window(scene, 2, "cpu", torch.float64)
    model.window_loss(*window, 0.1, (0.0, 0.0)).backward()
    params = list(model.parameters())
    direction = [torch.randn_like(p) for p in params]
    losses, eps = [], 1e-7
    with torch.no_grad():
        for move in (eps, -2 * eps):
            torch._foreach_add_(params, direction, alpha=move)
            losses.append(model.window_loss(*window, 0.1, (0.0, 0.0)).item())
    numeric = (losses[0] - losses[1]) / (2 * eps)
    exact = sum((p.grad * d).sum().item() for p, d in zip(params, direction))
    print(f"  {design}: {sum(p.numel() for p in params)} parameters, slope {exact:.6f} against {numeric:.6f}")
    assert abs(exact - numeric) < 1e-4 * abs(exact)


if __name__ == "__main__":
    for name in ("ragged", "small"):
        deck = geo.read_deck(DECKS / f"{name}.fds")
        print(f"{name}: {deck.n} corners, {len(deck.face_area)} faces")
        check_operators(deck)
        for network in DESIGNS:
            check_gradient(deck, network)
