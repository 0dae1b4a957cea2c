"""A bare grpc.aio echo, which no game server on the same library can outrun."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Any

import grpc


async def _echo(requests: AsyncIterator[bytes], context: Any) -> None:
    while (request := await context.read()) is not grpc.aio.EOF:
        await context.write(request)


async def _serve() -> None:
    handlers = {"Echo": grpc.stream_stream_rpc_method_handler(_echo)}
    server = grpc.aio.server(handlers=[grpc.method_handlers_generic_handler("echo", handlers)])
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    print(json.dumps({"address": f"127.0.0.1:{port}"}), flush=True)
    await server.wait_for_termination()


async def talk(channel: grpc.aio.Channel, messages: int) -> None:
    call = channel.stream_stream("/echo/Echo")()
    for _ in range(messages):
        await call.write(b"AVAILABLE_ACTIONS")
        await call.read()
    await call.done_writing()
    await call.code()


if __name__ == "__main__":
    asyncio.run(_serve())
