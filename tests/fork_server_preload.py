"""The start-up work that the fork server of `forked_cli` does once for all its processes.

It must start no thread, because threads do not survive a fork.
"""

import gc
import importlib

from numba.core.registry import cpu_target

from edgecache.rbte.transform import RBTE

for name in (
    "edgecache.pipelines.extract.shard_writer",
    "edgecache.pipelines.fit.fit",
    "tensorboard.compat.proto.event_pb2",
    "tensorboard.summary.writer.record_writer",
    "torch._dynamo",
    "torch.distributed.run",
):
    importlib.import_module(name)
cpu_target.target_context.refresh()  # numba does this before it loads its first kernel
RBTE().compile_kernels()
gc.freeze()  # a collection in a forked process would copy the pages of all these objects
