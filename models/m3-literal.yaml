# M3 with exactly one encoder and one decoder layer on each level: 2 m has none of its own.
include: m3.yaml

values:
  enc[3]: shared(entering[3], 'enc')
  dec[3]: shared(merge[3], 'dec')
