"""Fast inference: custom kernels for the edge networks, and `frozen_network` for backbones.

A network that is built from `layers` uses standard torch operators until `optimize_for_inference`
selects kernels for it.
"""

from edgecache.acceleration.inference import optimize_for_inference

__all__ = ["optimize_for_inference"]
