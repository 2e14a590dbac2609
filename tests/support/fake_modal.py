"""Modal's control plane and command router on loopback, for the real SDK. Any call not listed here fails."""

import asyncio
import base64
import json
import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from grpclib import GRPCError, Status
from grpclib.server import Server
from modal_proto import api_grpc, task_command_router_grpc
from modal_proto import api_pb2 as api
from modal_proto import task_command_router_pb2 as router

from support.machine import Machine

TOKENS = {"MODAL_TOKEN_ID": "ak-test", "MODAL_TOKEN_SECRET": "as-test"}
_JWT = f"e30.{base64.urlsafe_b64encode(json.dumps({'exp': 2**33}).encode()).decode()}.x"


class FakeModal:
    def __init__(self, folder):
        self.machines = {}
        self.definitions = []
        self.unexpected = []
        self.is_down = False
        self.snapshots_fail = False
        self._folder = folder
        self._images = {}
        self._executions = {}
        self._threads = ThreadPoolExecutor(200)
        self._socket = socket.create_server(("127.0.0.1", 0))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._ending = asyncio.Event()
        self._thread = threading.Thread(target=self._loop.run_until_complete, args=[self._serve()], daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        for machine in self.machines.values():
            machine.halt()
        self._loop.call_soon_threadsafe(self._ending.set)
        self._thread.join()
        self._loop.close()
        self._threads.shutdown()

    async def _serve(self):
        services = []
        for base in (api_grpc.ModalClientBase, task_command_router_grpc.TaskCommandRouterBase):
            handlers = {name: self._handler(name) for name in base.__abstractmethods__}
            services.append(type("Service", (base,), handlers)())
        server = Server(services)
        await server.start(sock=self._socket)
        await self._ending.wait()
        server.close()

    def _handler(self, name):
        async def handle(_, stream):
            request, headers = await stream.recv_message(), stream.metadata
            tokens = [headers.get("x-modal-token-id"), headers.get("x-modal-token-secret")]
            if self.is_down:
                raise GRPCError(Status.FAILED_PRECONDITION, "the workspace is disabled")
            if tokens != list(TOKENS.values()) and headers.get("authorization") != f"Bearer {_JWT}":
                raise GRPCError(Status.UNAUTHENTICATED, "Token not found")
            if name == "TaskExecStdioRead":
                return await self._stream(request, stream)
            if not (method := getattr(self, f"on_{name}", None)):
                self.unexpected.append(name)
                raise GRPCError(Status.UNIMPLEMENTED, name)
            return await stream.send_message(await self._loop.run_in_executor(self._threads, method, request))

        return handle

    async def _stream(self, request, stream):
        wanted = "stdout" if request.file_descriptor == router.TASK_EXEC_STDIO_FILE_DESCRIPTOR_STDOUT else "stderr"
        execution, seen, skip = self._executions[request.exec_id], 0, request.offset
        while frames := await self._loop.run_in_executor(self._threads, execution.frames_after, seen):
            seen += len(frames)
            for data in (data for name, data in frames if name == wanted):
                if data[skip:]:
                    await stream.send_message(router.TaskExecStdioReadResponse(data=data[skip:]))
                skip = max(0, skip - len(data))

    def _machine(self, identifier):
        if (name := identifier.replace("ta-", "sb-")) not in self.machines:
            raise GRPCError(Status.NOT_FOUND, identifier)
        return self.machines[name]

    def _access(self):
        return {"jwt": _JWT, "url": self.url}

    # ruff: noqa: N802 (the service's own names)
    def on_AuthTokenGet(self, request):
        return api.AuthTokenGetResponse(token=_JWT)

    def on_AppGetOrCreate(self, request):
        return api.AppGetOrCreateResponse(app_id="ap-" + "a" * 22)

    def on_EnvironmentGetOrCreate(self, request):
        metadata = {"name": "main", "settings": {"image_builder_version": "2026.10"}}
        return api.EnvironmentGetOrCreateResponse(environment_id="en-1", metadata=metadata)

    def on_ImageGetOrCreate(self, request):
        assert request.image.dockerfile_commands[0].startswith("FROM ")
        self._images[name := f"im-{len(self._images)}"] = None
        return api.ImageGetOrCreateResponse(image_id=name, result={"status": api.GenericResult.GENERIC_STATUS_SUCCESS})

    def on_ImageFromId(self, request):
        if request.image_id not in self._images:
            raise GRPCError(Status.NOT_FOUND, request.image_id)
        return api.ImageFromIdResponse(image_id=request.image_id)

    def on_SandboxCreateV2(self, request):
        self.definitions.append(request.definition)
        number, files = len(self.definitions), self._images[request.definition.image_id]
        home = self._folder / f"home-{number}"
        if files:  # A sandbox from a snapshot has its files at the same paths.
            home, copy = files
            shutil.copytree(copy, home, symlinks=True)
        self.machines[f"sb-{number}"] = Machine(home)
        return api.SandboxCreateV2Response(
            sandbox_id=f"sb-{number}", task_id=f"ta-{number}", command_router_access=self._access()
        )

    def on_SandboxGetTaskIdV2(self, request):
        self._machine(request.sandbox_id)
        return api.SandboxGetTaskIdResponse(task_id=request.sandbox_id.replace("sb-", "ta-"))

    def on_SandboxGetCommandRouterAccess(self, request):
        return api.SandboxGetCommandRouterAccessResponse(**self._access())

    def on_SandboxWaitV2(self, request):
        ended = {"status": api.GenericResult.GENERIC_STATUS_TERMINATED}
        return api.SandboxWaitResponse(result=None if self._machine(request.sandbox_id).is_running else ended)

    def on_SandboxTerminateV2(self, request):
        machine = self._machine(request.sandbox_id)
        machine.halt()
        shutil.rmtree(machine.home)
        return api.SandboxTerminateResponse()

    def on_TaskSnapshotFilesystem(self, request):
        if self.snapshots_fail:
            raise GRPCError(Status.FAILED_PRECONDITION, "no room for a snapshot")
        home, name = self._machine(request.task_id).home, f"im-{len(self._images)}"
        self._images[name] = home, shutil.copytree(home, self._folder / name, symlinks=True, ignore=_special)
        return router.TaskSnapshotFilesystemResponse(image_id=name)

    def on_TaskExecStart(self, request):
        if not (machine := self._machine(request.task_id)).is_running:
            raise GRPCError(Status.NOT_FOUND, "The sandbox has shut down.")
        self._executions[request.exec_id] = machine.execute(list(request.command_args))
        return router.TaskExecStartResponse()

    def on_TaskExecStdinWrite(self, request):
        try:
            self._executions[request.exec_id].write(request.data, end=request.eof)
        except (OSError, ValueError):
            raise GRPCError(Status.FAILED_PRECONDITION, "stdin is closed") from None
        return router.TaskExecStdinWriteResponse()


def _special(folder, names):
    return [name for name in names if Path(folder, name).is_fifo()]
