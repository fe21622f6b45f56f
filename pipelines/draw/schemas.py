"""The API's request and response bodies, as `/openapi.json` describes them."""

from typing import Annotated, Literal, NotRequired, TypedDict

from pydantic import Field

_BINARY = {"type": "string", "format": "binary"}
SKETCH_REQUEST = {
    "requestBody": {
        "required": True,
        "description": "One sketch: an image, an SVG file, JSON strokes or a data URL.",
        "content": {
            "application/octet-stream": {"schema": _BINARY},
            "application/json": {"schema": {}, "example": [[[0, 90, 90], [0, 0, 60]]]},
            "multipart/form-data": {
                "schema": {"type": "object", "properties": {"file": _BINARY}, "required": ["file"]}
            },
        },
    }
}


class Health(TypedDict):
    status: Literal["ok"]


class ModelInfo(TypedDict):
    id: Annotated[str, Field(description="Changes with the model's configuration or the options.")]
    classes: list[str]
    collects: bool
    searches: bool


class ClassProbability(TypedDict):
    label: str
    probability: float


class Match(TypedDict):
    path: Annotated[str, Field(description="Relative to the cache's source.")]
    label: str | None
    score: float
    thumbnail: NotRequired[Annotated[str, Field(description="A JPEG data URL.")]]


class Prediction(TypedDict):
    file: None
    label: str
    probability: float
    top: list[ClassProbability]
    known: bool
    known_score: float
    model_id: Annotated[str, Field(description="The `id` of `GET /model`.")]
    seen: NotRequired[Annotated[str, Field(description="The network's input, as a data URL.")]]
    matches: NotRequired[list[Match]]


class SearchResult(TypedDict):
    file: None
    matches: list[Match]


class SavedSketch(TypedDict):
    saved: Annotated[str, Field(description="The label.")]
    id: str


class Deletion(TypedDict):
    deleted: Annotated[bool, Field(description="False if the sketch was not in the collection.")]


class Error(TypedDict):
    error: str
    code: str
