# The halo design with no bf16, on any device.
include: halo.yaml

training:
  fp32: true
