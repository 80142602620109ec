"""Time the PyTorch peer: an H=2 training window (forward, backward, clip, AdamW) and a no-grad step.

python3 bench.py ../decks/median.fds --design halo m3 --mode fp32 bf16 compile
"""

from __future__ import annotations

import argparse
import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import torch

import scene as geo
from firenet import FireNet, Forcing, State
from networks import NETWORKS


def random_window(scene: geo.Scene, steps: int, device: str, dtype: torch.dtype = torch.float32):
    """A start state, and the forcing and target of each step."""

    def rand(*shape: int) -> torch.Tensor:
        return torch.rand(*shape, device=device, dtype=dtype)

    def state() -> State:
        faces = len(scene.face_area)
        return State(rand(scene.n, 9), 3 * rand(faces, 4), rand(faces, 3).new_zeros(faces, 3))

    forcings = [Forcing(rand(scene.n, 2), 5 * rand(2), 0.5 + rand(1) / 50) for _ in range(steps)]
    return state(), forcings, [state() for _ in range(steps)]


def median_ms(work: Callable[[], object], repeats: int = 10) -> float:
    times = []
    for _ in range(repeats + 2):
        start, end = torch.cuda.Event(True), torch.cuda.Event(True)
        start.record()
        work()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end))
    return round(statistics.median(times[2:]), 2)


def graphed(work: Callable[[], object]) -> Callable[[], None]:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return graph.replay


def measure(model: FireNet, scene: geo.Scene, mode: str, profile: bool) -> dict[str, object]:
    state, forcings, targets = random_window(scene, 2, "cuda")
    optimiser = torch.optim.AdamW(model.parameters(), 1e-5, fused=True, capturable=True)
    wrap = (lambda f: torch.compile(f, fullgraph=True, dynamic=False)) if mode == "compile" else (lambda f: f)
    window_loss, step = wrap(model.window_loss), wrap(model.step)
    autocast = lambda: torch.autocast("cuda", torch.bfloat16, mode != "fp32", cache_enabled=False)  # noqa: E731

    def train() -> None:
        optimiser.zero_grad()
        with autocast():
            loss = window_loss(state, forcings, targets, 0.1, (0.0, 0.0))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()

    def rollout() -> None:
        with torch.no_grad(), autocast():
            step(state, forcings[0])

    torch.cuda.empty_cache()
    started = time.perf_counter()
    train()
    torch.cuda.synchronize()
    result: dict[str, object] = {"first_window_s": round(time.perf_counter() - started, 1)}
    torch.cuda.reset_peak_memory_stats()
    result |= {"window_ms": median_ms(train), "peak_gib": round(torch.cuda.max_memory_allocated() / 2**30, 2)}
    result["step_ms"] = median_ms(rollout)
    if profile:
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
            train()
            torch.cuda.synchronize()
        events = sorted(profiler.key_averages(), key=lambda e: -e.device_time_total)
        result["kernels"] = [(e.key[:90], e.count, round(e.device_time_total / 1e3, 2)) for e in events[:30]]
    if mode == "compile":
        result |= {"window_graph_ms": median_ms(graphed(train)), "step_graph_ms": median_ms(graphed(rollout))}
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("deck", type=Path)
    parser.add_argument("--design", nargs="+", default=list(NETWORKS), choices=list(NETWORKS))
    parser.add_argument("--mode", nargs="+", default=["bf16"], choices=["fp32", "bf16", "compile"])
    parser.add_argument("--profile", action="store_true", help="list the longest kernels of a window")
    args = parser.parse_args()
    torch.backends.cudnn.benchmark = True
    torch.set_float32_matmul_precision("high")
    scene = geo.read_deck(args.deck)
    for design in args.design:
        model = FireNet(design, scene, "cuda")
        for mode in args.mode:
            head = {"design": design, "mode": mode, "corners": scene.n, "gpu": torch.cuda.get_device_name()}
            print(json.dumps(head | measure(model, scene, mode, args.profile)), flush=True)


if __name__ == "__main__":
    main()
