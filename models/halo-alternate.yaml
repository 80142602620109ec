# The halo design with the halo filled only before every second layer.
include: halo.yaml

layers:
  alone(x): gelu(norm(conv(x, width, rim=false)))

values:
  enc2: alone(enc1)
  dec2: alone(dec1)
