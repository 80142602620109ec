# FireNet with a halo: four layers on every corner, with one set of weights for all cell sizes.
# Before each layer a block's rim is filled from its neighbours, at the block's own spacing.
include: parts/firenet.yaml

values:
  # Outside the domain the first layer sees the free stream and its nearest corner's statics.
  enc1: layer(inputs, width, outside=[free_stream, statics])
  enc2: layer(enc1, width)
  trunk: trunk(pool(enc2, cells(trunk_size)))
  merge: linear([enc2, unpool(trunk, corners)], width)
  dec1: layer(merge, width)
  dec2: layer(dec1, width)
  features: dec2
