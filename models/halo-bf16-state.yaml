# The halo design with its fields rounded to bf16 after each step, which loses small changes.
include: halo.yaml

layers:
  rounded(x): straight_through(round_bf16(x), x)

next:
  gas: rounded(advance(gas, gas_head, gas_mean, gas_unit) * in_gas)
  wall: rounded(replace(surface, burn=surface.burn * next.memory.ignited))
