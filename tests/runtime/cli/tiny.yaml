# Few kernels, but one of each thing that training handles: a convolution, two states, nested
# averages, a control, a report and pushforward.
settings:
  width: 4

state:
  air:
    space: corners
    valid: open
    fields:
      T: {data: TEMPERATURE, transform: asinh((x - 20) / 50)}
  skin:
    space: faces
    fields:
      T: {data: WALL TEMPERATURE, transform: x / 500}

controls:
  skin_weight: 1

values:
  open: scene('phi', corners) > 0
  centre: average(air, open)
  spread: sqrt(average((air - centre)^2, open))
  hidden: tanh(conv((air - centre) / spread, width))
  air_error: mean((next.air - target.air)^2, weight=open)

next:
  air: (air + linear(hidden, 1)) * open
  skin: skin + parameter(1, start=0.25)

loss: air_error + skin_weight * mean((next.skin - target.skin)^2)
report: [air_error]

training:
  steps: 12
  rate: 0.02
  pushforward_after: 0.5
