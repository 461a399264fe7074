# rpi-image-gen build -S firmware/image -c edgevision.yaml
device:
  layer: rpi4 # or rpi5
  hostname: edgevision
  user1: maintainer # with no password: it logs in by key alone
  user1sudo: nopasswd

# The first boot adds the state partition in the rest of the card.
image:
  layer: image-rpios
  name: edgevision
  boot_part_size: 512M
  root_part_size: 4G

layer:
  app: edgevision
