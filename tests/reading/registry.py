"""A stand-in for a schema registry: the part of its HTTP API that serialisers and readers use."""

import base64
import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

from confluent_kafka.schema_registry import SchemaRegistryClient
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format


class StandIn:
    """Serves on a free local port until it is closed."""

    def __init__(self, tls=None):
        self.schemas = []  # A schema's id is its place here, from 1.
        self.subjects = {}
        self.login = None  # "user:password", if one is required.
        self.failure = None  # A status with which to answer every request.
        self.serves_descriptors = True
        self.requests = 0
        self._server = HTTPServer(("127.0.0.1", 0), _Handler)
        self._server.registry = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def client(self):
        return SchemaRegistryClient({"url": self.url})

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def register(self, subject, schema):
        schema = {
            key: schema[key] for key in ("schema", "schemaType", "references") if key in schema
        }
        if schema.get("schemaType") == "AVRO":
            del schema["schemaType"]  # As the real one does.
        if schema not in self.schemas:
            self.schemas.append(schema)
        number = self.schemas.index(schema) + 1
        versions = self.subjects.setdefault(subject, [])
        if number not in versions:
            versions.append(number)
        named = {"id": number, "guid": str(uuid.UUID(int=number))}
        return schema | named | {"subject": subject, "version": versions.index(number) + 1}

    def answer(self, path, query, body):
        """Raises LookupError for what it does not have."""
        match path:
            case ["subjects", subject, *_] if body:
                return self.register(subject, body)
            case ["schemas", "types"]:
                return ["AVRO", "JSON", "PROTOBUF"]
            case ["schemas", "ids", number]:
                number = int(number)
            case ["schemas", "guids", guid]:
                number = uuid.UUID(guid).int
            case ["subjects", subject, "versions", version]:
                number = self.subjects[subject][int(version) - 1]
            case _:
                raise LookupError
        schema = dict(enumerate(self.schemas, 1))[number]
        is_serialized = query.get("format") == ["serialized"] and self.serves_descriptors
        if schema.get("schemaType") == "PROTOBUF" and not is_serialized:
            return schema | {"schema": 'syntax = "proto3"; message Call {}'}
        return schema


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry = self.server.registry
        registry.requests += 1
        url = urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic "))
        status = registry.failure or (401 if registry.login not in (None, login.decode()) else 200)
        answer = {"error_code": status, "message": "Refused"}
        try:
            if status == 200:
                path = [unquote(step) for step in url.path.split("/")[1:]]
                answer = registry.answer(path, parse_qs(url.query), body)
        except LookupError:
            status = 404
            answer = {"error_code": 40403, "message": "Not found"}
        content = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


def message_classes(*files, imports=()):
    """Protobuf classes by full name, from descriptors in text form and imported modules."""
    pool = descriptor_pool.DescriptorPool()

    def add(file):
        for imported in file.dependencies:
            add(imported)
        pool.AddSerializedFile(file.serialized_pb)

    for module in imports:
        add(module.DESCRIPTOR)
    for text in files:
        pool.Add(text_format.Parse(text, descriptor_pb2.FileDescriptorProto()))
    return lambda name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name))
