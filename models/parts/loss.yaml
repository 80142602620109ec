# The loss of one step; a window takes the mean over its steps.
# `gas` and `next.gas` are the model's, before and after the step; `truth` and `target` are FDS's.
loss: gas_error + wall_error + penalty_weight * penalty

report: [gas_error, wall_error, penalty]

# Numbers that training can change without compiling.
controls:
  penalty_weight: 0
  tau_cells: 0
  tau_domain: 0

layers:
  # Sensible heat (kJ), each vapour's mass (kg) and heat release (kW) in each 16 m cell.
  totals(gas):
    now: physical(gas)
    rho: 1.2 * 293.15 / (now.T + 273.15)
    density: concat(rho * concat(now.T - 20, now.Z1, now.Z2, now.Z3), now.HRRPUV)
    totals: integrate(density, cells(4 * trunk_size))

  # The same over the domain, and the fuel that the walls release (kg/s).
  domain(gas, wall): concat(sum(totals(gas)), sum(scene('area', faces) * physical(wall).burn))

  # Compares totals in level, and in their change over the step.
  mismatch(ours, theirs, ours_before, theirs_before, tau):
    scale: abs(theirs) + 0.01 * sum(abs(theirs)) + 0.001
    miss: ours - theirs
    level: huber(relu(abs(miss) / scale - tau))
    change: huber(relu(abs(miss - (ours_before - theirs_before)) / scale - tau))
    both: mean(level + change)

values:
  gas_error: mean(((next.gas - target.gas) / gas_unit)^2, weight=in_gas)
  wall_error: mean(((next.wall - target.wall) / wall_unit)^2)
  penalty: >-
    mismatch(totals(next.gas), totals(target.gas), totals(gas), totals(truth.gas), tau_cells)
    + mismatch(domain(next.gas, next.wall), domain(target.gas, target.wall),
               domain(gas, wall), domain(truth.gas, truth.wall), tau_domain)
