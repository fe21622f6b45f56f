"""The application factory. Importing it needs no optional dependency."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from edgecache.errors import require_optional_dependency
from edgecache.inference.loading import load_classifier
from edgecache.inference.prediction import BATCH_SIZE, Predictor
from edgecache.inference.search import PhotoIndex
from edgecache.pipelines.draw.collection import Collection
from edgecache.system.paths import StrPath, as_path, translate_os_errors

if TYPE_CHECKING:
    from fastapi import FastAPI

    from edgecache.runtime.devices import Device


@translate_os_errors()
def create_app(
    model: Predictor | StrPath,
    *,
    cache: StrPath | None = None,
    collect: StrPath | None = None,
    token: str | None = None,
    allow_origins: Sequence[str] = (),
    batch_size: int = BATCH_SIZE,
    device: "Device" = None,
) -> "FastAPI":
    """Return the ASGI application of `edgecache draw`: the HTTP API and the drawing page.

    Args:
        model: A loaded classifier, or a path that `load_classifier` accepts.
        cache: The cache whose photos `/search` ranks.
        collect: The directory in which `/collect` saves labelled sketches.
        token: The bearer token that the API requires. Without one, it serves only loopback clients.
        allow_origins: The other web sites that may call the API, or "*" for all.
        batch_size: The maximum number of concurrent requests in one pass of the network.
        device: The device that a path is loaded onto.
    """
    with require_optional_dependency("draw"):
        from edgecache.pipelines.draw.access import AccessPolicy
        from edgecache.pipelines.draw.routes import assemble_app, create_api_router

    policy = AccessPolicy(token, allow_origins)
    classifier = model if isinstance(model, Predictor) else load_classifier(model, device)
    photo_index = PhotoIndex(classifier, cache) if cache else None
    collection = Collection(as_path(collect)) if collect else None
    return assemble_app(create_api_router(classifier, photo_index, collection, batch_size), policy)
