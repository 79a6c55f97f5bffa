"""The model by which a store recalls by meaning."""

from __future__ import annotations

import asyncio
import inspect
import os
import shutil
import sysconfig
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from functools import cache, partial
from threading import Thread
from typing import Any, Protocol, SupportsFloat, TypeAlias, runtime_checkable

from ._native import NativeEmbedder
from ._plain import Plain

_Vectors: TypeAlias = Iterable[Iterable[SupportsFloat]]
_Function: TypeAlias = Callable[[list[str]], _Vectors | Awaitable[_Vectors]]
_Timeout: TypeAlias = float | timedelta | None

_LOCAL = "memcore-embed"
# Where LangChain's classes keep what tells one of their models from another.
_SETTINGS = ("model", "model_name", "model_id", "dimensions", "size")


@runtime_checkable
class _Embeddings(Protocol):
    """LangChain's interface, which needs no import."""

    def embed_documents(self, texts: list[str], /) -> _Vectors: ...
    def embed_query(self, text: str, /) -> Iterable[SupportsFloat]: ...


@dataclass(frozen=True, slots=True, kw_only=True)
class EmbedReport(Plain):
    """What `Admin.embed` did."""

    model: str
    embedded: int
    """The records that gained vectors."""
    withheld: int
    """The records that were not sent, because they hold what looks like a secret."""
    remaining: int
    """The records that still lack vectors: all in a dry run, else those that the model refused."""


class Embedder:
    """A model that turns texts into vectors, for `Store(embedder=...)`.

    It is called on threads of its own, perhaps several at once. If it fails or is slow, the store's
    call logs a warning and goes on with words alone. It pickles if what it wraps does.
    """

    def __init__(
        self,
        embed: _Function | _Embeddings,
        *,
        name: str | None = None,
        queries: _Function | None = None,
        timeout: _Timeout = None,
    ) -> None:
        """Wraps a function or a LangChain `Embeddings`.

        Args:
            embed: A function, plain or async, that gives a vector for each text of a list.
            name: What the vectors are filed under, which must change whenever they would. The
                default is the name of the function, or of the class and its model.
            queries: The function for queries, if the model treats them unlike passages.
            timeout: How long to wait for one answer. The default is 10 seconds.
        """
        passages: _Function
        if isinstance(embed, _Embeddings):
            passages, asking = embed.embed_documents, queries or partial(_each, embed.embed_query)
        else:
            passages, asking = embed, queries or embed
        for argument, function in (("an embedder", passages), ("queries", asking)):
            if not callable(function):
                raise TypeError(
                    f"{argument} must be a function or a LangChain Embeddings, "
                    f"not {type(function).__name__}"
                )
        self._native = NativeEmbedder.functions(
            _name_of(embed) if name is None else name,
            partial(_call, passages),
            partial(_call, asking),
            timeout,
        )
        self._make = partial(Embedder, embed, name=name, queries=queries, timeout=timeout)

    @classmethod
    def program(
        cls, command: Iterable[str | os.PathLike[str]], *, timeout: _Timeout = None
    ) -> Embedder:
        """Wraps a program that speaks JSON Lines. It is started when it is first needed."""
        if isinstance(command, str | bytes | os.PathLike):
            raise TypeError("command must be a list of the program and its arguments")
        embedder, words = cls.__new__(cls), [os.fspath(word) for word in command]
        embedder._native = NativeEmbedder.program(words, timeout)
        embedder._make = partial(Embedder.program, words, timeout=timeout)
        return embedder

    @classmethod
    def local(cls, *, timeout: _Timeout = None) -> Embedder:
        """Runs the program `memcore-embed`, from this environment or else from `PATH`."""
        installed = shutil.which(_LOCAL, path=sysconfig.get_path("scripts"))
        return cls.program([installed or _LOCAL], timeout=timeout)

    @property
    def name(self) -> str:
        """The name of the model. A program is started to learn it, and may raise `StorageError`."""
        return self._native.name()

    def __reduce__(self) -> tuple[Callable[[], Embedder], tuple[()]]:
        return self._make, ()


AnyEmbedder: TypeAlias = Embedder | _Function | _Embeddings


def native_of(embedder: AnyEmbedder) -> NativeEmbedder:
    return (embedder if isinstance(embedder, Embedder) else Embedder(embedder))._native


def _name_of(embed: Any) -> str:
    if isinstance(embed, partial):
        return _name_of(embed.func)
    # The module is left out, since a script's is `__main__` in one process and not in the next.
    name = getattr(embed, "__qualname__", type(embed).__qualname__)
    settings = (getattr(getattr(embed, "__self__", embed), each, None) for each in _SETTINGS)
    return " ".join([name, *(str(each) for each in settings if isinstance(each, str | int))])


def _each(embed: Callable[[str], Iterable[SupportsFloat]], texts: list[str]) -> _Vectors:
    return [embed(text) for text in texts]


def _call(embed: _Function, texts: list[str]) -> list[list[float]]:
    vectors = embed(texts)
    if inspect.isawaitable(vectors):
        vectors = asyncio.run_coroutine_threadsafe(_awaited(vectors), _loop(os.getpid())).result()
    return [[float(value) for value in vector] for vector in vectors]


async def _awaited(vectors: Awaitable[_Vectors]) -> _Vectors:
    return await vectors


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """Returns the one loop that runs this process's async embedders, since a client may be bound to
    the loop of its first call.
    """
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, name="memcore-embedder-loop", daemon=True).start()
    return loop
