"""The service that a team would write instead: a few FastAPI routes over a bare sorted set.

It takes the cheap way at each choice: no dependency injection, no response model and no
`jsonable_encoder`, as few round trips as the commands allow, and no total or percentile.
"""

import hmac
import os

from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from redis.asyncio import Redis

app = FastAPI(openapi_url=None)
redis = Redis(host="127.0.0.1", port=int(os.environ["REDIS_PORT"]), decode_responses=True)
BEARER = f"Bearer {os.environ['API_KEY']}"


class Submission(BaseModel):
    player: str
    score: int


def require_key(request):
    if not hmac.compare_digest(request.headers.get("authorization", ""), BEARER):
        raise HTTPException(401)


async def entries(board, first, last):
    found = await redis.zrange(board, first, last, desc=True, withscores=True)
    return [
        {"player": player, "rank": rank, "score": int(score)}
        for rank, (player, score) in enumerate(found, first + 1)
    ]


@app.get("/leaderboards/{board}/players/{player}")
async def standing(request: Request, board: str, player: str, around: int = 5):
    require_key(request)
    found = await redis.zrevrank(board, player, withscore=True)
    if found is None:
        raise HTTPException(404)
    position, score = found
    reply = {"entry": {"player": player, "rank": position + 1, "score": int(score)}}
    if around:
        reply["around"] = await entries(board, max(0, position - around), position + around)
    return JSONResponse(reply)


@app.get("/leaderboards/{board}")
async def page(request: Request, board: str, page: int = 1, size: int = 50):
    require_key(request)
    return JSONResponse({"entries": await entries(board, (page - 1) * size, page * size - 1)})


@app.post("/leaderboards/{board}/scores")
async def submit(request: Request, board: str, item: Submission):
    require_key(request)
    async with redis.pipeline(transaction=False) as pipeline:
        pipeline.zadd(board, {item.player: item.score}, ch=True).zrevrank(board, item.player)
        changed, position = await pipeline.execute()
    entry = {"player": item.player, "rank": position + 1, "score": item.score}
    return JSONResponse({"outcome": "changed" if changed else "unchanged", "entry": entry})
