"""The twin's parameters under the names, and in the layouts, that the model files give them."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from torch import Tensor, nn

from firenet import FireNet
from networks import Halo, Layer, MixedDepth, Norm, Trunk

# A name, the parameter that holds it, and the part of that parameter (or of its gradient) it means.
Entry = tuple[str, nn.Parameter, Callable[[Tensor], Tensor]]


def _row(index: int) -> Callable[[Tensor], Tensor]:
    return lambda t: t[index]


def _whole(t: Tensor) -> Tensor:
    return t


def _linear(path: str, linear: nn.Linear) -> Iterator[Entry]:
    yield f"{path}.weight", linear.weight, _whole
    yield f"{path}.bias", linear.bias, _whole


def _merge(path: str, linear: nn.Linear) -> Iterator[Entry]:
    yield f"{path}.weight.0", linear.weight, lambda t: t.chunk(2, 1)[0]
    yield f"{path}.weight.1", linear.weight, lambda t: t.chunk(2, 1)[1]
    yield f"{path}.bias", linear.bias, _whole


def _norm(path: str, norm: Norm, level: int = 0) -> Iterator[Entry]:
    yield f"{path}.norm.scale", norm.scale, _row(level)
    yield f"{path}.norm.shift", norm.shift, _row(level)


def _conv(path: str, layer: Layer) -> Iterator[Entry]:
    yield f"{path}.weight", layer.conv.weight, lambda t: t.permute(0, 2, 3, 4, 1).flatten(1)  # [out][z][y][x][in]
    yield f"{path}.bias", layer.conv.bias, _whole
    if layer.fill is not None:
        yield f"{path}.open", layer.fill, _row(0)
        yield f"{path}.ground", layer.fill, _row(1)


def _layer(path: str, layer: Layer) -> Iterator[Entry]:
    yield from _conv(f"{path}.conv", layer)
    yield from _norm(path, layer.norm)


def _trunk(trunk: Trunk) -> Iterator[Entry]:
    for name in ("enc4", "enc16", "mid64", "dec16", "dec4"):
        for half, layer in zip("ab", getattr(trunk, name)):
            yield from _layer(f"trunk.{name}.{half}", layer)
    for size in (16, 4):
        yield from _merge(f"trunk.merge{size}", getattr(trunk, f"merge{size}"))
        yield from _linear(f"trunk.up{size}", getattr(trunk, f"up{size}"))


def _halo(net: Halo) -> Iterator[Entry]:
    for name in ("enc1", "enc2", "dec1", "dec2"):
        yield from _layer(name, getattr(net, name))
    yield from _merge("merge", net.merge)


def _mixed_depth(net: MixedDepth) -> Iterator[Entry]:
    yield from _linear("embed.linear", net.embed)
    yield from _norm("embed", net.embed_norm)
    yield from _conv("enc", net.enc)
    yield from _conv("dec", net.dec)
    for level, junction in enumerate(net.junction, 1):
        yield from _linear(f"junction.{level}", junction)
    for level, merge in enumerate(net.merge):
        yield from _merge(f"merge.{level}", merge)
        yield from _norm("enc.3.shared" if level == 3 else f"enc.{level}", net.enc.norm, level)
        yield from _norm(f"dec.{level}", net.dec.norm, level)
    yield from _layer("enc.3", net.enc2m)
    yield from _layer("dec.3.layer", net.dec2m)


def _entries(model: FireNet) -> Iterator[Entry]:
    yield from _halo(model.net) if isinstance(model.net, Halo) else _mixed_depth(model.net)
    yield from _trunk(model.net.trunk)
    yield from _linear("gas_head", model.gas_head)
    for i, hidden in enumerate(model.wall_head[:-1]):
        yield from _linear(f"wall_hidden.{i}.linear", hidden)
    yield from _linear("wall_head", model.wall_head[-1])


def parameters(model: FireNet) -> dict[str, Tensor]:
    named = {name: part(p.detach()) for name, p, part in _entries(model)}
    assert sum(t.numel() for t in named.values()) == sum(p.numel() for p in model.parameters()), "one name each"
    return named


def gradients(model: FireNet) -> dict[str, Tensor]:
    """Zeros for a parameter that the loss did not reach."""
    return {name: part(p.new_zeros(p.shape) if p.grad is None else p.grad) for name, p, part in _entries(model)}
