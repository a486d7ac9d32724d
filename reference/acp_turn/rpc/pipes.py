"""Byte streams on the file descriptors of POSIX pipes.

They keep no buffer of their own, so on asyncio and trio alike a write has ended only when the
kernel has the bytes, and one read takes all that was waiting.
"""

import os

import anyio
from anyio.abc import ByteReceiveStream, ByteSendStream
from anyio.lowlevel import checkpoint


class _Pipe:
    """Owns a descriptor, and makes it non-blocking."""

    def __init__(self, fd: int) -> None:
        os.set_blocking(fd, False)
        self._fd: int | None = fd

    def _open_fd(self) -> int:
        if self._fd is None:
            raise anyio.ClosedResourceError
        return self._fd

    def close(self) -> None:
        if self._fd is not None:
            fd, self._fd = self._fd, None
            anyio.notify_closing(fd)
            os.close(fd)

    async def aclose(self) -> None:
        self.close()


class PipeReceiver(_Pipe, ByteReceiveStream):
    async def receive(self, max_bytes: int = 65536) -> bytes:
        await checkpoint()  # Once a chunk, so that a flood starves no timer.
        while True:
            try:
                chunk = os.read(self._open_fd(), max_bytes)
            except BlockingIOError:
                await anyio.wait_readable(self._open_fd())
                continue
            if not chunk:
                raise anyio.EndOfStream
            return chunk


class PipeSender(_Pipe, ByteSendStream):
    async def send(self, item: bytes) -> None:
        rest = memoryview(item)
        while rest:
            try:
                rest = rest[os.write(self._open_fd(), rest) :]
            except BlockingIOError:
                await anyio.wait_writable(self._open_fd())
        await checkpoint()
