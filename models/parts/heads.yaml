# From the features to the next state.
settings:
  wall_width: 64

layers:
  # The floor holds the value and lets the gradient through.
  advance(now, out, mean, unit):
    free: where(now.change, now, mean) + unit * out
    floored: straight_through(max(free, now.floor), free)

values:
  gas_head: linear(features, width(gas), init=0)

  wall_inputs: >-
    concat(pool(features, faces), (wall - wall_mean) / wall_spread,
           memory.ignited, asinh(concat(memory.energy, memory.dose) / 1000),
           scene('normal_x', faces), scene('normal_y', faces), scene('normal_z', faces),
           pmma, log2(scene('h', faces)), clock)
  wall_hidden[0]: gelu(linear(wall_inputs, wall_width))
  wall_hidden[i]: gelu(linear(wall_hidden[i - 1], wall_width))
  wall_head: linear(wall_hidden[1], width(wall), init=0)
  surface: advance(wall, wall_head, wall_mean, wall_unit)

next:
  gas: advance(gas, gas_head, gas_mean, gas_unit) * in_gas
  memory: remember(surface)
  wall: replace(surface, burn=surface.burn * next.memory.ignited) # the ignition gate
