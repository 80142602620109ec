# The state, and what drives it. State is held transformed; a transform takes ambient gas to 0.
# `change: 1` predicts a field as a change over the step. A floor is in physical units.
state:
  gas:
    space: corners
    valid: in_gas
    initial: replace(gas.zero, u=transform(gas.u, slice(wind, 0)), v=transform(gas.v, slice(wind, 1)))
    fields:
      T: {data: TEMPERATURE, units: C, transform: asinh((x - 20) / 50), change: 1, floor: 0}
      u: {data: U-VELOCITY, units: m/s, transform: asinh(x / 5), change: 1}
      v: {data: V-VELOCITY, units: m/s, transform: asinh(x / 5), change: 1}
      w: {data: W-VELOCITY, units: m/s, transform: asinh(x / 5), change: 1}
      Z1: {data: fireline MASS FRACTION, units: kg/kg, transform: asinh(x / 0.001), change: 1, floor: 0}
      Z2: {data: ignitor MASS FRACTION, units: kg/kg, transform: asinh(x / 0.001), change: 1, floor: 0}
      Z3: {data: pmma MASS FRACTION, units: kg/kg, transform: asinh(x / 0.001), change: 1, floor: 0}
      HRRPUV: {data: HRRPUV, units: kW/m3, transform: asinh(x / 100), floor: 0}
      G: {data: INTEGRATED INTENSITY, units: kW/m2, transform: "log(max(x, 0.001) / (4 * sigma * 293.15^4))"}
  wall:
    space: faces
    initial: replace(wall.zero, q_inc=transform(wall.q_inc, sigma * 293.15^4))
    fields:
      T: {data: WALL TEMPERATURE, units: C, transform: asinh((x - 20) / 50), change: 1, floor: 0}
      q_inc: {data: INCIDENT HEAT FLUX, units: kW/m2, transform: asinh(x / 5), floor: 0}
      q_conv: {data: CONVECTIVE HEAT FLUX, units: kW/m2, transform: asinh(x / 5)}
      # What a ground vent releases is forcing, so only PMMA's burning is predicted.
      burn: {data: BURNING RATE, units: kg/m2/s, only: pmma, transform: asinh(x / 0.001), floor: 0}
  # What FDS keeps but does not write, rebuilt from its history. A face can light between frames.
  memory:
    space: faces
    fields: [ignited, energy, dose]
    initial: 0
    replay: remember(target.wall, lit=target.wall.burn > 0)

# Read at the frame that ends the step.
forcing:
  sources: asinh(concat(data('fireline SOURCE', corners), data('ignitor SOURCE', corners)) / 100)
  wind: concat(data('WIND U'), data('WIND V'))
  dt: data('DT')

settings:
  sigma: 5.670374419e-11 # kW/m2/K4
  ignition: 371 # C

layers:
  remember(surface, lit=0):
    now: physical(surface)
    q_net: scene('emissivity', faces) * (now.q_inc - sigma * (now.T + 273.15)^4) + now.q_conv
    ignited: max(memory.ignited, pmma * max(now.T >= ignition, lit))
    after: >-
      replace(memory, ignited=ignited, energy=memory.energy + ignited * now.q_inc * dt,
              dose=memory.dose + q_net * dt)

  # A field that never varies on the training runs keeps a spread of 1.
  spread(x, weight=1):
    mean: average(x, weight)
    variance: average((x - mean)^2, weight)
    spread: where(variance > 1e-10, sqrt(variance), 1)

values:
  phi: scene('phi', corners)
  in_gas: phi > 0
  pmma: scene('pmma', faces)

  # Statistics of the training runs. A unit is the spread of what a head predicts.
  gas_mean: average(gas, in_gas)
  gas_spread: spread(gas, in_gas)
  gas_unit: spread(target.gas - gas.change * gas, in_gas)
  wall_mean: average(wall)
  wall_spread: spread(wall)
  wall_unit: spread(target.wall - wall.change * wall)
