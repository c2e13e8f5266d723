# SPDX-License-Identifier: LGPL-2.1-or-later
"""Builds an object in a process of its own, so that a crash or a hang costs only that object."""

import multiprocessing
import os
import pkgutil
import signal
import warnings
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from measure import Contestant, describe


class WorkerError(Exception):
    pass


def _serve(pipe: Connection, factory: str, arguments: tuple[Any, ...]) -> None:
    os.setpgid(0, 0)  # so that its compilers and tools end with it
    os.dup2(2, 1)  # stdout is for the tables
    warnings.simplefilter("ignore")
    try:
        product = pkgutil.resolve_name(factory)(*arguments)
        pipe.send(None)
        while request := pipe.recv():
            pipe.send(request(product))
    except Exception as error:
        pipe.send(WorkerError(describe(error)))


def _itself(product: Any) -> Any:
    return product


def _measure(contestant: Contestant) -> Any:
    return contestant.measure()


class Worker:
    """Calls `factory`, as "module:name", in a new process. Only that process imports the module."""

    def __init__(self, factory: str, arguments: tuple[Any, ...], timeout: float) -> None:
        context = multiprocessing.get_context("spawn")
        self.timeout = timeout
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end, factory, arguments))
        self.process.start()
        far_end.close()

    def wait(self) -> Any:
        """Waits for the factory, or for the answer to a request."""
        try:
            answer = self.pipe.recv() if self.pipe.poll(self.timeout) else WorkerError(f"over {self.timeout:g} s")
        except (EOFError, ConnectionError):
            self.process.join()
            answer = WorkerError(f"its process ended with status {self.process.exitcode}")
        if isinstance(answer, WorkerError):
            self.stop()
            raise answer
        return answer

    def _ask(self, request: Callable[[Any], Any]) -> Any:
        with suppress(ConnectionError):  # wait() reports it
            self.pipe.send(request)
        return self.wait()

    def result(self) -> Any:
        self.wait()
        answer = self._ask(_itself)
        self.stop()
        return answer

    def measure(self) -> Any:
        return self._ask(_measure)

    def is_alive(self) -> bool:
        return not self.pipe.closed

    def stop(self) -> None:
        if self.process.pid and not self.pipe.closed:
            self.pipe.close()
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.kill()
            self.process.join()
