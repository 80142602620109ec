# FireNet with mixed depth (M3): one level for each cell size. A level holds its own blocks and the
# finer levels' output, pooled, so a fine cell passes through more layers than a coarse one.
include: parts/firenet.yaml

layers:
  # The levels share this convolution; each has its own scale and shift.
  shared(x, weights, beyond=none): gelu(norm(conv(x, width, beyond=beyond, name=weights)))

values:
  top: levels - 1
  level[i]: level(finest * 2^i)
  level[levels - 1]: nodes(finest * 2^top) # the coarsest level is one dense grid

  # Down. Coarser blocks wait, and are read across seams as the pointwise encoder left them.
  embed: gelu(norm(linear(inputs, width)))
  junction[i]: linear(pool(enc[i - 1], pooled(level[i])), width)
  entering[0]: join(embed, level[0])
  entering[i]: join([embed, junction[i]], level[i])
  enc[i]: shared(entering[i], 'enc', beyond=embed)
  enc[levels - 1]: layer(shared(entering[top], 'enc'), width)

  trunk: trunk(pool(enc[top], cells(trunk_size)))

  # Up. Across seams a level reads the coarser blocks, which are already decoded.
  merge[levels - 1]: linear([enc[top], unpool(trunk, level[top])], width)
  merge[i]: linear([enc[i], unpool(dec[i + 1], level[i])], width)
  dec[levels - 1]: shared(layer(merge[top], width), 'dec')
  dec[i]: shared(merge[i], 'dec', beyond=dec[i + 1..top])
  features: join(dec[0..top], corners)
