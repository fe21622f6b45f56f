# Table III, ID 7: HED's thinned maps, with no threshold.
extends: ablation-3
rbte:
  binary: false
