# The halo design with RMSNorm in place of LayerNorm.
include: ../../models/halo.yaml

layers:
  norm(x): rms_norm(x)
