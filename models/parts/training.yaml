# A recipe for short runs. docs/training.md explains each entry, and ../recipes/ has the long ones.
settings:
  use_penalty: false

training:
  steps: 10000
  window: 2
  rate: 1.5e-3
  warmup: 100
  final_rate: 0.02 # of `rate`
  beta1: 0.9
  beta2: 0.98
  decay: 0.01
  clip: 1
  pushforward_after: 0.2 # of the steps
  pushforward_steps: 8
  pushforward_rate: 0.5
  ramps:
    # Once gas_error falls by less than 1% in 2000 windows, the weight rises over 2000 more.
    penalty_weight:
      enabled: use_penalty
      plateau: {gas_error: 0.01}
      period: 2000
      to: 0.1
      windows: 2000

# The controls in pushforward windows: FDS's own spread between repeats.
pushforward:
  tau_cells: 0.24
  tau_domain: 0.10
