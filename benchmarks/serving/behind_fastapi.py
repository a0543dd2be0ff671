"""The same worker behind FastAPI and Uvicorn: python behind_fastapi.py CONFIG PORT batched|usual.

`batched` keeps Bidwright's parser and its batches, and so is as fast as that stack can be. `usual` has
Pydantic read each request, and bids on it alone.
"""

import asyncio
import gc
import sys
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import jax
import uvicorn
from fastapi import FastAPI, Request, Response
from pydantic import BaseModel

from bidwright.serve.clocks import Clock
from bidwright.serve.config import load_config
from bidwright.serve.engine.calls import Call
from bidwright.serve.notices import read_notice
from bidwright.serve.openrtb.request import parse_request
from bidwright.serve.worker import Worker


class BidRequest(BaseModel):
    id: str
    imp: list[dict[str, Any]]


def application(worker: Worker, batched: bool) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> Any:
        await worker.start()
        yield
        await worker.stop()

    app = FastAPI(lifespan=lifespan)

    def call_of(name: str, body: bytes) -> Call:
        return Call(parse_request(body), name, worker.engine.lineup.config.exchanges[name], body)

    def reply_with(reply: bytes | None) -> Response:
        return Response(reply, 200 if reply else 204, media_type="application/json")

    async def in_a_batch(name: str, request: Request) -> Response:
        reply = asyncio.get_running_loop().create_future()
        worker.inbox.put(call_of(name, await request.body()), time.monotonic(), reply.set_result)
        return reply_with(await reply)

    async def alone(name: str, checked: BidRequest, request: Request) -> Response:
        call = call_of(name, await request.body())
        worker.engine.answer([call], worker.clock.now())
        return reply_with(call.reply)

    app.post("/bid/{name}")(in_a_batch if batched else alone)

    @app.get("/bill/{signed}", status_code=204)
    async def bill(signed: str, price: str) -> None:
        token = worker.signers.notice.verify(signed, now := worker.clock.now())
        await worker.take(read_notice("bill", token, {"price": price}, worker.engine.lineup, now))

    @app.get("/healthz")
    async def health() -> None:
        pass

    return app


if __name__ == "__main__":
    config, port, style = sys.argv[1:]
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    with tempfile.TemporaryDirectory() as shared:
        app = application(
            Worker(Path(config), load_config(config), Clock(), Path(shared)), style == "batched"
        )
        gc.collect()
        gc.freeze()
        gc.set_threshold(50_000)
        sys.setswitchinterval(0.001)
        uvicorn.run(app, port=int(port), loop="uvloop", http="httptools", access_log=False, log_level="error")
