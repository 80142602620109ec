layers:
  # Two convolutions, added to their input. The second starts at 0, so the block starts as x.
  residual(x):
    first: gelu(norm(conv(x, width(x))))
    second: conv(first, width(x), init=0)
    out: x + second
