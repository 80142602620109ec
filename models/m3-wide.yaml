# M3 with twice the channels on the 2 m level, which then shares no weights with the others.
include: m3.yaml

settings:
  wide: 2 * width

values:
  # Native corners are widened after the move to the grid, where there are fewer rows.
  is_native: join(scene('valid', corners), level[top]) > 0
  widen: linear(join(embed, level[top]), wide)
  junction[levels - 1]: linear(pool(enc[top - 1], pooled(level[top])), wide)
  entering[levels - 1]: where(is_native, widen, join(junction[top], level[top]))
  enc[levels - 1]: twice(entering[top], wide)

  merge[levels - 1]: linear([enc[top], unpool(trunk, level[top])], wide)
  decoded: twice(merge[top], wide)
  dec[levels - 1]: linear(decoded, width)
