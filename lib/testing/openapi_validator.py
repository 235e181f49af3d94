"""A service on loopback that answers each request with what openapi-core makes of it.

PUT /-/document gives it an OpenAPI 3 document. The header X-Test-Path, if sent, names the one path to check against.
"""

import json
from typing import Any

from jsonschema_path import SchemaPath
from openapi_core import V30RequestUnmarshaller, V31RequestUnmarshaller
from openapi_core.contrib.werkzeug import WerkzeugOpenAPIRequest
from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response

FORMATS = {"int32", "int64", "float", "double", "byte", "binary", "date", "date-time", "password", "uuid", "email"}

document: dict[str, Any] = {}


def without_own_format(node: dict[str, Any]) -> dict[str, Any]:
    """openapi-core refuses every value of a format that it does not know, such as phone-number."""
    is_own = isinstance(node.get("format"), str) and node["format"] not in FORMATS
    return {key: value for key, value in node.items() if key != "format"} if is_own else node


def describe(error: BaseException) -> str:
    cause = f": {describe(error.__cause__)}" if error.__cause__ else ""
    return f"{type(error).__name__} {str(error)[:300]}{cause}"


def check(request: Request) -> dict[str, Any]:
    path = request.headers.get("X-Test-Path")
    paths = {path.split("#")[0]: document["paths"][path]} if path else document["paths"]
    spec = SchemaPath.from_dict({**document, "paths": paths, "servers": [{"url": "/"}]}, handlers={})
    unmarshaller = V30RequestUnmarshaller if document["openapi"].startswith("3.0") else V31RequestUnmarshaller
    as_json = {request.mimetype: json.loads} if request.mimetype.endswith("+json") else {}
    reader = unmarshaller(spec, spec_validator_cls=None, extra_media_type_deserializers=as_json)
    result = reader.unmarshal(WerkzeugOpenAPIRequest(request))
    found = {place: dict(getattr(result.parameters, place)) for place in ("path", "query", "header", "cookie")}
    return {"errors": [describe(error) for error in result.errors], **found, "body": result.body}


@Request.application
def app(request: Request) -> Response:
    answer: dict[str, Any] = {}
    if request.path == "/-/document":
        document.clear()
        document.update(json.loads(request.get_data(), object_hook=without_own_format))
    else:
        try:
            answer = check(request)
        except Exception as error:
            answer = {"crash": describe(error)}
    text = json.dumps(answer, default=lambda value: value.decode("latin-1") if isinstance(value, bytes) else str(value))
    return Response(text, content_type="application/json")


server = make_server("127.0.0.1", 0, app)
print(server.server_port, flush=True)
server.serve_forever()
