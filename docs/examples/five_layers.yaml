# A small model of the wind, made of five layers that FireNet does not use.
#   build/fnc check docs/examples/five_layers.yaml --plugin build/examples/squeeze_excite.so
include: [residual.yaml, swiglu.yaml]

settings:
  width: 8

state:
  wind:
    space: corners
    valid: open
    fields:
      u: {data: U-VELOCITY, transform: x / 5}
      v: {data: V-VELOCITY, transform: x / 5}
      w: {data: W-VELOCITY, transform: x / 5}

layers:
  # How far a velocity is from conserving volume, away from solids and the domain's sides.
  divergence_penalty(velocity, open): mean(divergence(velocity, open)^2, weight=open)

values:
  open: scene('phi', corners) > 0
  near: residual(linear(wind, width))
  gated: squeeze_excite(near)
  mixed: gated + swiglu(rms_norm(gated), 2 * width)
  error: mean((next.wind - target.wind)^2, weight=open)
  penalty: divergence_penalty(physical(next.wind), open)

next:
  wind: (wind + linear(mixed, 3, init=0)) * open

loss: error + 0.001 * penalty
report: [error, penalty]

training:
  window: 1
