# FireNet with mixed depth (M3): one level for each cell size. A level holds its own blocks and the
# finer levels' output, pooled, so a fine cell passes through more layers than a coarse one.
include: parts/firenet.yaml

layers:
  # The levels share this convolution; each has its own scale and shift.
  shared(x, weights, beyond=none): gelu(norm(conv(x, width, beyond=beyond, name=weights)))

values:
  level[i]: level(finest * 2^i)
  level[3]: nodes(finest * 8) # the coarsest level is one dense grid

  # Down. Coarser blocks wait, and are read across seams as the pointwise encoder left them.
  embed: gelu(norm(linear(inputs, width)))
  junction[i]: linear(pool(enc[i - 1], pooled(level[i])), width)
  entering[0]: join(embed, level[0])
  entering[i]: join([embed, junction[i]], level[i])
  enc[i]: shared(entering[i], 'enc', beyond=embed)
  enc[3]: layer(shared(entering[3], 'enc'), width)

  trunk: trunk(pool(enc[3], cells(trunk_size)))

  # Up. Across seams a level reads the coarser blocks, which are already decoded.
  merge[3]: linear([enc[3], unpool(trunk, level[3])], width)
  merge[i]: linear([enc[i], unpool(dec[i + 1], level[i])], width)
  dec[3]: shared(layer(merge[3], width), 'dec')
  dec[i]: shared(merge[i], 'dec', beyond=dec[i + 1..3])
  features: join(dec[0..3], corners)
