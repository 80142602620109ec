# What fnc predict and fnc eval report. The same graph observes the model's frames and FDS's.
observe:
  # The flux-time product for piloted ignition of wood, over its threshold. Put your own here.
  point_fer:
    total: relu(pool(physical(wall).q_inc, points) - 13.1)^1.828 * dt / 11501
    note: >-
      FER and PLF rest on an assumption: a point's FER is the integral of
      max(0, q_inc - 13.1 kW/m2)^1.828 dt / 11501. Yours may differ.
  fer: {now: mean(point_fer)}
  plf: {now: "min(fer, 1.5) / 1.5"}

  first_ignition: {first: sum(memory.ignited) > 0, units: s}
  ignited_share: {now: "mean(memory.ignited, weight=pmma * scene('area', faces))"}

  heat_release: {now: gas_total(physical(gas).HRRPUV), units: kW, column: HRR}
  peak_heat_release: {peak: heat_release, units: kW}
  fuel_mass: {now: gas_total(vapour_density(physical(gas))), units: kg}

layers:
  gas_total(density): sum(phi * scene('volume', corners) * density)
  vapour_density(now): 1.2 * 293.15 / (now.T + 273.15) * (now.Z1 + now.Z2 + now.Z3)
