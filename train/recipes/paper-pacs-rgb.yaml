# Table IV's baseline: trained on the photos themselves. It is shown sketches dark on white.
extends: paper-pacs
detectors: [rgb]
pen:
  on_paper: true
