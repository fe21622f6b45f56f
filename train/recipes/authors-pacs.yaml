# Table IV as the authors' program runs it: Adam, and no padding or rotation.
extends: authors-sketchy
backbone: resnet18.tv_in1k
schedule: constant
rbte:
  pad: false
  max_degrees: 0
