# The halo design with SiLU in place of GELU.
include: ../../models/halo.yaml

layers:
  gelu(x): silu(x)
