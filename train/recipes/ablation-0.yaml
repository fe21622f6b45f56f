# Table III, ID 0: trained on the photos themselves. It is shown sketches dark on white.
extends: paper-sketchy
detectors: [rgb]
pen:
  on_paper: true
