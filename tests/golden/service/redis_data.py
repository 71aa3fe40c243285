"""The contents of a Redis as JSON data, and back."""

import json
import zlib

_READ = {
    b"string": lambda redis, key: _decode(redis.get(key)),
    b"list": lambda redis, key: [_decode(item) for item in redis.lrange(key, 0, -1)],
    b"set": lambda redis, key: [_decode(item) for item in sorted(redis.smembers(key))],
    b"hash": lambda redis, key: {name.decode(): _decode(item) for name, item in redis.hgetall(key).items()},
    b"zset": lambda redis, key: {name.decode(): score for name, score in redis.zrange(key, 0, -1, withscores=True)},
}


def dump_redis(redis):
    """Of RQ's keys only the waiting jobs are kept: the rest belong to a living worker."""
    queues = [key for key in redis.keys("rq:queue:*") if b":intermediate" not in key]
    jobs = [b"rq:job:" + job for queue in queues for job in redis.lrange(queue, 0, -1)]
    dumped = {}
    for key in sorted([*redis.keys("verdictbot:*"), *queues, *jobs]):
        if not key.endswith(b":lock") and (kind := redis.type(key)) != b"none":  # a released lock lives for a second
            dumped[key.decode()] = {"type": kind.decode(), "ttl": redis.ttl(key), "value": _READ[kind](redis, key)}
    return dumped


def load_redis(redis, dumped, *, shift, downtime):
    """`shift` is added to the scores, which are times. Keys that would expire within `downtime` are left out."""
    for key, entry in dumped.items():
        kind, ttl, value = entry["type"], entry["ttl"], entry["value"]
        if 0 <= ttl <= downtime:
            continue
        if kind == "string":
            redis.set(key, _encode(value))
        elif kind == "hash":
            redis.hset(key, mapping={name: _encode(item) for name, item in value.items()})
        elif kind == "zset":
            redis.zadd(key, {name: score + shift for name, score in value.items()})
        else:
            (redis.rpush if kind == "list" else redis.sadd)(key, *map(_encode, value))
        if ttl > 0:
            redis.expire(key, ttl - downtime)


def _decode(data):
    try:
        return {"zlib": _decode(zlib.decompress(data))}
    except zlib.error:
        return {"json": json.loads(data)} if data[:1] in (b"{", b"[") else data.decode()


def _encode(value):
    if isinstance(value, str):
        return value.encode()
    if "zlib" in value:
        return zlib.compress(_encode(value["zlib"]))
    return json.dumps(value["json"], ensure_ascii=False, separators=(",", ":")).encode()
