# Fork A: windows of three steps, then four. Give the prefix's checkpoint as --init.
include: prefix.yaml

training:
  rate: 5e-4
  pushforward_after: 0
  stages:
    h3: {window: 3, steps: 40000}
    h4: {window: 4, steps: 40000}
