# FireNet's fields and observations, with no network.
include: [../../../models/parts/fields.yaml, ../../../models/parts/observe.yaml]
next: {gas: gas, wall: wall, memory: memory}
loss: 0
