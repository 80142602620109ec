# Fork C: input noise instead of pushforward. Give the prefix's checkpoint as --init.
include: prefix.yaml

state:
  gas: {noise: gas_unit}
  wall: {noise: wall_unit}

training:
  steps: 80000
  rate: 5e-4
  pushforward_after: 1
  noise: 0.1
