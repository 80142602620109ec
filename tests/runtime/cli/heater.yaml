# A model whose rollout can be worked out by hand: the air stores what the fireline releases, and
# every face warms by 100 C a second.
settings:
  growth: 0

state:
  air:
    space: corners
    initial: 0
    fields:
      T: {data: TEMPERATURE, units: C}
  skin:
    space: faces
    initial: 20
    fields:
      T: {data: WALL TEMPERATURE, units: C}

controls:
  gain: 1 + growth

forcing:
  dt: data('DT')
  wind: data('WIND V')
  source: data('fireline SOURCE', corners)

next:
  air: air + dt * source * parameter(1, start=1)
  skin: gain * skin + 100 * dt

loss: mean((next.air - target.air)^2)

training: {window: 1}

observe:
  dose: {total: "pool(skin, points) * dt", note: "The dose is <b>assumed</b>."}
  fer: {now: mean(dose)}
  exposed: {now: "mean(pool(skin * 0 + 1, points))"}
  stored: {now: "sum(air * scene('h', corners)^2)", units: kJ, column: HRR}
  warm: {first: mean(skin) > 110, units: s}
  run_of_wind: {total: wind * dt, units: m}
  coolest: {peak: -mean(skin)}
  panel: {now: "sum(scene('area', faces) * scene('pmma', faces))", units: m2}
