"""Ports for servers that have to be told theirs before they start."""

import collections
import random
import socket

# Below the ports that the kernel hands to every connection and every `bind` to 0, and above those of Ray's workers.
NEVER_HANDED_OUT = range(20_000, 32_768)
_claims = collections.deque()


def free_port():
    """Nothing else takes it in the meantime: its UDP twin stays bound, as a claim that other test processes see."""
    for port in random.SystemRandom().sample(NEVER_HANDED_OUT, 100):
        claim = socket.socket(type=socket.SOCK_DGRAM)
        try:
            claim.bind(("127.0.0.1", port))
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
            continue
        _claims.append(claim)
        if len(_claims) > 64:  # macOS allows a process 256 open files.
            _claims.popleft().close()
        return port
    raise AssertionError("no port is free")
