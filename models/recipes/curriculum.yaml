# Windows that grow from 1 step to 20, to check that a design can overfit a single scene.
include: ../m3.yaml

training:
  steps: 2000 # in each stage
  pushforward_after: 1
  final_rate: 1 # only the last stage decays
  stages:
    h1: {window: 1}
    h2: {window: 2}
    h4: {window: 4}
    h8: {window: 8}
    h14: {window: 14}
    h20: {window: 20, final_rate: 0.02}
