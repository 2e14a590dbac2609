"""Two Ray nodes on loopback. As a program, it prints their address, and kills one for each line that it reads."""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

from support.ports import free_port


@contextlib.contextmanager
def two_nodes(hermes):
    # Without this file Ray asks the clouds' metadata services where it runs, even when told to report nothing.
    (hermes.home / "ray_bootstrap_config.yaml").write_text("{}")
    with tempfile.TemporaryDirectory(prefix="ray") as folder:  # Its sockets need a short path.
        hermes.env |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_USAGE_STATS_REPORT_URL": "off", "RAY_TMPDIR": folder}
        hermes.env |= {
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": os.urandom(16).hex(),
        }
        nowhere = f"http://127.0.0.1:{free_port()}"
        env = hermes.env | {"http_proxy": nowhere, "https_proxy": nowhere, "no_proxy": "127.0.0.1,localhost"}
        env |= {"PYTHONPATH": str(Path(__file__).parents[1]), "TMPDIR": folder}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, "-m", __name__], env=env, cwd=folder, **pipes) as process:

            def kill_one():
                print(file=process.stdin, flush=True)
                assert "killed\n" in process.stdout

            address = next(line for line in process.stdout if line.startswith("at ")).split()[1]
            yield SimpleNamespace(address=address, kill_one=kill_one, folder=Path(folder))


def main():
    from ray.cluster_utils import Cluster

    each = {"num_cpus": 1, "object_store_memory": 80 * 2**20}
    cluster = Cluster(initialize_head=True, head_node_args=each | {"include_dashboard": False})
    try:
        second = cluster.add_node(**each)
        print("at", cluster.address, flush=True)
        for _ in sys.stdin:
            cluster.remove_node(second, allow_graceful=False)
            print("killed", flush=True)
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    main()
