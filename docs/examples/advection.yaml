# A model that is not about fire: dye that a steady flow carries and spreads, on blocks of mixed cell
# size. advection.py writes its data.
state:
  dye:
    space: corners
    fields:
      c: {data: DYE, transform: x / 100}

forcing:
  flow: concat(data('FLOW X'), data('FLOW Y'))
  dt: data('DT')

values:
  # How far the flow and the diffusion reach in a step, in cells. Each has a stencil to learn.
  h: scene('h', corners)
  drift: flow * dt / h
  numbers: concat(drift, drift^2, 0.1 * dt / h^2)
  stencils: conv(dye, width(numbers), outside=dye, init=0)

next:
  dye: dye + channel_sum(numbers * stencils)

loss: 1000 * mean((next.dye - target.dye)^2)

training:
  steps: 1000
  window: 1
  rate: 0.03
  fp32: 1 # differences of neighbours would be lost in bf16
