# The dense levels under every design: grids of 1, 4 and 16 times `trunk_size` (4, 16 and 64 m).
layers:
  twice(x, width):
    a: layer(x, width)
    b: layer(a, width)

  trunk(x):
    enc4: twice(x, 128)
    enc16: twice(pool(enc4, cells(4 * trunk_size)), 256)
    mid64: twice(pool(enc16, cells(16 * trunk_size)), 256)
    merge16: linear([enc16, repeat(mid64, space(enc16))], 256)
    dec16: twice(merge16, 256)
    up16: linear(dec16, 128)
    merge4: linear([enc4, repeat(up16, space(enc4))], 128)
    dec4: twice(merge4, 128)
    up4: linear(dec4, width(x))
