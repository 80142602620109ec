# Fork B: longer unrolls than fork A's. Give the prefix's checkpoint as --init.
include: fork-a.yaml

training:
  stages:
    h6: {window: 6, steps: 40000}
    h8: {window: 8, steps: 40000}
