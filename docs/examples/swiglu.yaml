layers:
  # A gated MLP on each row, as wide as x.
  swiglu(x, hidden):
    gate: silu(linear(x, hidden))
    up: linear(x, hidden)
    down: linear(gate * up, width(x))
