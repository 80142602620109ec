"""y = A x with backward A^T g: a Triton CSR kernel on a GPU, SciPy on a CPU and for float64. No atomics."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

LONG_ROW = 64
CHUNK = 32

if torch.cuda.is_available():
    import triton
    import triton.language as tl

    @triton.jit
    def _short_rows(ptr, col, val, x, y, n, C: tl.constexpr, WIDTH: tl.constexpr, ROWS: tl.constexpr):
        row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
        start = tl.load(ptr + row, row < n, 0)
        count = tl.load(ptr + row + 1, row < n, 0) - start
        c = tl.arange(0, WIDTH)[None, :]
        acc = tl.zeros((ROWS, WIDTH), tl.float32)
        for k in range(tl.max(count)):
            live = k < count
            source = tl.load(col + start + k, live, 0)
            weight = tl.load(val + start + k, live, 0.0)
            acc += weight[:, None] * tl.load(x + source[:, None] * C + c, live[:, None] & (c < C), 0.0)
        tl.store(y + row[:, None] * C + c, acc, (row < n)[:, None] & (c < C))


class _GpuCsr:
    """Long rows are cut into chunks, whose sums a second product adds."""

    def __init__(self, a: sp.csr_array) -> None:
        lengths = np.diff(a.indptr)
        long = np.flatnonzero(lengths > LONG_ROW)
        self.long = None
        if len(long):
            part, counts = a[long], -(-lengths[long] // CHUNK)
            starts = np.concatenate([np.arange(s, e, CHUNK) for s, e in zip(part.indptr, part.indptr[1:])])
            n = len(starts)
            chunks = sp.csr_array((part.data, part.indices, np.append(starts, part.nnz)), (n, a.shape[1]))
            sums = sp.csr_array((np.ones(n), np.arange(n), np.append(0, counts.cumsum())), (len(long), n))
            self.long = torch.as_tensor(long, device="cuda"), _GpuCsr(chunks), _GpuCsr(sums)
            a = sp.csr_array(sp.diags_array((lengths <= LONG_ROW).astype(float)) @ a)
            a.eliminate_zeros()
        self.n = a.shape[0]
        arrays = a.indptr.astype(np.int32), a.indices.astype(np.int32), a.data.astype(np.float32)
        self.arrays = [torch.as_tensor(v, device="cuda") for v in arrays]

    def __call__(self, x: Tensor, dtype: torch.dtype | None = None) -> Tensor:
        y = x.new_empty(self.n, x.shape[1], dtype=dtype)
        if self.n:
            width = triton.next_power_of_2(x.shape[1])
            _short_rows[(triton.cdiv(self.n, 64),)](*self.arrays, x, y, self.n, x.shape[1], width, 64)
        if self.long:
            rows, chunks, sums = self.long
            y[rows] = sums(chunks(x, torch.float32)).to(y.dtype)
        return y


class _CpuCsr:
    def __init__(self, a: sp.csr_array) -> None:
        self.a = a

    def __call__(self, x: Tensor) -> Tensor:
        return torch.as_tensor(self.a @ x.detach().cpu().double().numpy()).to(x)


class _Csr:
    """The Triton kernel sums in float32, so float64 goes through the host even on a GPU."""

    def __init__(self, a: sp.csr_array, device: str) -> None:
        self.n, self.exact = a.shape[0], _CpuCsr(a)
        self.fast = _GpuCsr(a) if device == "cuda" else self.exact

    def __call__(self, x: Tensor) -> Tensor:
        return self.exact(x) if x.dtype == torch.float64 else self.fast(x)


_matrices: list[_Csr] = []  # A at 2k, its transpose at 2k + 1


@torch.library.custom_op("firenet::spmm", mutates_args=())
def _spmm(x: Tensor, which: int) -> Tensor:
    return _matrices[which](x.contiguous())


@_spmm.register_fake
def _(x: Tensor, which: int) -> Tensor:
    return x.new_empty(_matrices[which].n, x.shape[1])


_spmm.register_autograd(
    lambda ctx, g: (_spmm(g, ctx.which ^ 1), None),
    setup_context=lambda ctx, inputs, output: setattr(ctx, "which", inputs[1]),
)


class Operator:
    def __init__(self, a: sp.sparray, device: str) -> None:
        self.which = len(_matrices)
        _matrices.extend([_Csr(sp.csr_array(a), device), _Csr(sp.csr_array(a.T), device)])

    def __call__(self, x: Tensor) -> Tensor:
        return _spmm(x, self.which)
