# M3 with exactly one encoder and one decoder layer on each level: 2 m has none of its own.
include: m3.yaml

values:
  enc[levels - 1]: shared(entering[top], 'enc')
  dec[levels - 1]: shared(merge[top], 'dec')
