"""The API's endpoints, and the FastAPI application that serves them with the drawing page."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi import Query as QueryParameter
from fastapi.middleware.cors import CORSMiddleware
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from edgecache import __version__
from edgecache.images.conversion import encode_png
from edgecache.inference.prediction import Predictor
from edgecache.inference.search import DEFAULT_TOP, PhotoIndex
from edgecache.pipelines.draw import schemas
from edgecache.pipelines.draw.access import AccessMiddleware, AccessPolicy
from edgecache.pipelines.draw.batching import BatchWorker
from edgecache.pipelines.draw.collection import Collection, render_image
from edgecache.pipelines.draw.http_requests import read_sketch, wait_for_result
from edgecache.pipelines.draw.inference import Query, QueryProcessor
from edgecache.pipelines.draw.responses import AsciiJSONResponse, add_error_handlers
from edgecache.system.hashing import hash_json

MAX_MATCH_COUNT = 100
_WARM_UP_SKETCH = b"[[[0, 1], [0, 1]]]"
_MODEL_ID_DIGITS = 16


def create_api_router(
    classifier: Predictor,
    photo_index: PhotoIndex | None,
    collection: Collection | None,
    batch_size: int,
) -> APIRouter:
    """Return the endpoints that use the model, once it has processed a warm-up query.

    One thread does all decoding, since a decoded image can be far larger than its file.
    """
    worker = BatchWorker(QueryProcessor(classifier, photo_index).process_batch, batch_size)
    collects, searches = collection is not None, photo_index is not None
    # The first query loads the compiled kernels, and fails if the model cannot search.
    worker.submit(Query(_WARM_UP_SKETCH, 1, True, int(searches))).result()
    model_id = hash_json([repr(classifier.card), collects, searches])[:_MODEL_ID_DIGITS]
    router = APIRouter(responses={"4XX": {"model": schemas.Error}, "5XX": {"model": schemas.Error}})

    def require_collection() -> Collection:
        if collection is None:
            raise HTTPException(404, "this server was started without --collect")
        return collection

    def require_photo_index() -> None:
        if not searches:
            raise HTTPException(404, "this server was started without --cache")

    @router.get("/model", response_model=schemas.ModelInfo)
    async def get_model_info() -> Any:
        """Return the model's classes, and which optional endpoints are enabled."""
        classes = classifier.classes
        return {"id": model_id, "classes": classes, "collects": collects, "searches": searches}

    @router.post(
        "/predict", response_model=schemas.Prediction, openapi_extra=schemas.SKETCH_REQUEST
    )
    async def predict_sketch(
        request: Request,
        top: Annotated[int, QueryParameter(ge=1)] = 5,
        seen: bool = True,
        matches: Annotated[int, QueryParameter(ge=0, le=MAX_MATCH_COUNT)] = 0,
        thumbnails: bool = False,
    ) -> Any:
        """Return the `top` most probable classes, and the `matches` nearest photos."""
        if matches:
            require_photo_index()
        query = Query(await read_sketch(request), top, seen, matches, thumbnails)
        return await wait_for_result(request, worker.submit(query)) | {"model_id": model_id}

    @router.post(
        "/search", response_model=schemas.SearchResult, openapi_extra=schemas.SKETCH_REQUEST
    )
    async def search_photos(
        request: Request,
        top: Annotated[int, QueryParameter(ge=1, le=MAX_MATCH_COUNT)] = DEFAULT_TOP,
        thumbnails: bool = False,
    ) -> Any:
        """Return the `top` photos of the cache that are nearest to the sketch."""
        require_photo_index()
        query = Query(await read_sketch(request), match_count=top, include_thumbnails=thumbnails)
        return await wait_for_result(request, worker.submit(query))

    @router.post(
        "/picture",
        response_class=Response,
        responses={200: {"content": {"image/png": {}}}},
        openapi_extra=schemas.SKETCH_REQUEST,
    )
    async def render_sketch(request: Request) -> Response:
        """Convert the sketch to PNG, since a browser cannot display every supported format."""
        content = await read_sketch(request)
        future = worker.executor.submit(lambda: encode_png(render_image(content)))
        return Response(await wait_for_result(request, future), media_type="image/png")

    @router.post(
        "/collect", response_model=schemas.SavedSketch, openapi_extra=schemas.SKETCH_REQUEST
    )
    async def save_sketch(request: Request, label: str) -> Any:
        """Save the sketch with `label`. Saving the same sketch again only replaces its label."""
        add_sketch = require_collection().add
        if label not in classifier.classes:
            raise HTTPException(422, f"label must be one of the model's classes, got {label!r}")
        future = worker.executor.submit(add_sketch, await read_sketch(request), label)
        return {"saved": label, "id": await wait_for_result(request, future)}

    @router.delete("/collect/{sketch_id}", response_model=schemas.Deletion)
    async def delete_sketch(request: Request, sketch_id: str) -> Any:
        """Remove a saved sketch, by the `id` that `POST /collect` returned."""
        future = worker.executor.submit(require_collection().remove, sketch_id)
        return {"deleted": await wait_for_result(request, future)}

    return router


def assemble_app(api_router: APIRouter, policy: AccessPolicy) -> FastAPI:
    """Serve `api_router` behind the token of `policy`, beside the public page and `/health`."""
    app = FastAPI(
        title="edgecache",
        version=__version__,
        default_response_class=AsciiJSONResponse,
        docs_url=None,  # both pages load scripts from other sites
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )

    async def require_token(
        bearer: Annotated[
            HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))
        ],
    ) -> None:
        policy.require_token(bearer.credentials if bearer else "")

    @app.get("/health", response_model=schemas.Health)
    async def get_health() -> Any:
        """Respond once the model is loaded, without waiting for queued requests."""
        return {"status": "ok"}

    app.include_router(api_router, dependencies=[Depends(require_token)] if policy.token else [])
    app.frontend("/", directory=Path(__file__).with_name("static"), fallback=None)
    add_error_handlers(app)
    app.add_middleware(AccessMiddleware, policy=policy)
    if policy.allowed_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=policy.allowed_origins,
            allow_methods=["GET", "POST", "DELETE"],
            allow_headers=["Authorization"],
            allow_private_network=True,
        )
    return app
