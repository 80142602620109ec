# M3 with two shared encoder layers and two shared decoder layers on each level.
include: m3.yaml

layers:
  pair(x, first, second, beyond=none):
    a: shared(x, first, beyond)
    b: shared(a, second, beyond)

values:
  enc[i]: pair(entering[i], 'enc', 'enc_b', beyond=embed)
  enc[levels - 1]: pair(entering[top], 'enc', 'enc_b')
  dec[levels - 1]: pair(merge[top], 'dec', 'dec_b')
  dec[i]: pair(merge[i], 'dec', 'dec_b', beyond=dec[i + 1..top])
