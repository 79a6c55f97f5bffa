"""What the installed header declares, and what the installed library exports."""

import ctypes
import re

from toolchain import run


def lines(prefix):
    yield from declarations((prefix / "include/memcore.h").read_text())
    library = prefix / "lib/libmemcore.so"
    for symbol in run("nm", "--dynamic", "--defined-only", library, home=prefix).splitlines():
        yield f"{symbol.split()[-1]}: exported"
    [soname] = re.findall(
        r"\(SONAME\).*\[(.*)\]", run("readelf", "--dynamic", library, home=prefix)
    )
    yield f"soname: {soname}"
    yield from (
        f"memcore_store_open: option {name}" for name in store_options(library, prefix / "store")
    )


def declarations(header):
    code = re.sub(r"/\*.*?\*/|//[^\n]*|#ifdef __cplusplus.*?#endif", "", header, flags=re.DOTALL)
    yield from (
        f"{name}: #define {value}"
        for name, value in re.findall(r"^#define (\w+) (.+)", code, re.MULTILINE)
    )
    code = re.sub(r"(?s)\) \{.*?\}", ");", re.sub(r"(?m)^#.*", "", code))
    # A struct is one line, since one more field breaks compiled programs.
    for declaration in re.findall(r"((?:\{.*?\}|[^;{])+);", code, re.DOTALL):
        declaration = " ".join(declaration.split())
        name = re.search(r"(\w+)(\(|$)", declaration)[1]
        yield f"{name}: {declaration}"


class Text(ctypes.Structure):
    _fields_ = (("data", ctypes.c_char_p), ("len", ctypes.c_size_t))


def store_options(file, location):
    """The library lists them when it refuses another."""
    library, store, error = ctypes.CDLL(str(file)), ctypes.c_void_p(), ctypes.c_void_p()
    texts = [Text(text, len(text)) for text in (bytes(location), b'{"stray": 1}')]
    assert library.memcore_store_open(*texts, ctypes.byref(store), ctypes.byref(error)) != 0
    library.memcore_error_message.restype = Text
    message = library.memcore_error_message(error).data.decode()
    library.memcore_error_free(error)
    return re.findall(r"`(\w+)`", message.partition("expected")[2])
