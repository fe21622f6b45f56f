# Table III, ID 3: HED alone.
extends: paper-sketchy
detectors: [hed]
