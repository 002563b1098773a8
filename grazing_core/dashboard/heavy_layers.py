"""Map layers whose bulk the browser fetches once, instead of receiving it again after every click."""

import base64
import json
from copy import copy
from dataclasses import dataclass
from typing import Self

import pydeck as pdk
from streamlit import runtime


@dataclass(frozen=True)
class HeavyLayer:
    """`content` is the value of the layer's `attribute`, as a file."""

    layer: pdk.Layer
    attribute: str
    content: bytes
    media_type: str

    @classmethod
    def of_shapes(cls, layer: pdk.Layer) -> Self:
        return cls(layer, "data", json.dumps(layer.data, separators=(",", ":")).encode(), "application/json")

    @classmethod
    def of_picture(cls, layer: pdk.Layer) -> Self:
        media_type, _, encoded = str(layer.image).removeprefix("data:").partition(";base64,")
        return cls(layer, "image", base64.b64decode(encoded), media_type)

    def linked(self, key: str) -> pdk.Layer:
        """A copy of the layer that points to its content, which is served like a picture on the page."""
        place = f"{key} {self.layer.id}"
        address = runtime.get_instance().media_file_mgr.add(self.content, self.media_type, place)
        layer = copy(self.layer)
        # Relative, so that it also works below a proxy's path.
        setattr(layer, self.attribute, address.lstrip("/"))
        return layer
