# The halo design with a residual connection around each layer that keeps its width.
include: halo.yaml

values:
  enc2: enc1 + layer(enc1, width)
  dec1: merge + layer(merge, width)
  dec2: dec1 + layer(dec1, width)
