# Section VI-A: Canny's detector at a random scale, with Otsu's threshold.
extends: paper-sketchy
detectors: [canny]
