# M3 with twice the channels on the 2 m level, which then shares no weights with the others.
include: m3.yaml

settings:
  wide: 2 * width

values:
  # Native corners are widened after the move to the grid, where there are fewer rows.
  is_native: join(scene('valid', corners), level[3]) > 0
  widen: linear(join(embed, level[3]), wide)
  junction[3]: linear(pool(enc[2], pooled(level[3])), wide)
  entering[3]: where(is_native, widen, join(junction[3], level[3]))
  enc[3]: twice(entering[3], wide)

  merge[3]: linear([enc[3], unpool(trunk, level[3])], wide)
  decoded: twice(merge[3], wide)
  dec[3]: linear(decoded, width)
