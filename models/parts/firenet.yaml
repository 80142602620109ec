# Everything that the FireNet designs share. A design reads `inputs` and defines `features`.
include: [fields.yaml, trunk.yaml, heads.yaml, loss.yaml, observe.yaml, training.yaml]

settings:
  width: 32 # features on each corner
  finest: 0.25 # m: the smallest cell
  levels: 4 # cell sizes, each twice the one before
  trunk_size: finest * 2^levels

layers:
  layer(x, width, outside=none): gelu(norm(conv(x, width, outside=outside)))

values:
  clock: dt / 0.5
  weather: concat(transform(gas.u, wind), clock)
  walls_nearby: pool(concat(wall.T, wall.burn), corners)
  statics: >-
    concat(phi, log2(scene('h', corners)), asinh(scene('height', corners) / 4),
           pool(pmma, corners) > 0)
  inputs: concat((gas - gas_mean) / gas_spread, walls_nearby, sources, weather, statics)

  # Ambient gas in the wind, with no walls and no sources.
  wind_only: replace(gas.zero, u=slice(weather, 0), v=slice(weather, 1))
  free_stream: >-
    concat((wind_only - gas_mean) / gas_spread, zeros(width(walls_nearby) + width(sources)), weather)
