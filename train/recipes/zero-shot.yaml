# The baseline: an image-text model, given the classes' names and no photo.
backbone: hf-hub:timm/ViT-B-16-SigLIP2
head: cosine
class_names: true
photo_weight: 0
logit_scale: 100
epochs: 0
pen:
  on_paper: true
test:
  picture: plain
  scales: []
