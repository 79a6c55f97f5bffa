"""The package's public names, as imported. Types are read from its source and stub, which stubtest
holds to it.
"""

import ast
import dataclasses
import importlib
import inspect
import pkgutil
import typing
from pathlib import Path

import memcore
from mcp_surface import schema_lines

STUB = ast.parse(Path(memcore.__file__).with_name("_native.pyi").read_text(encoding="utf-8")).body
STUB_CLASSES = {node.name: node for node in STUB if isinstance(node, ast.ClassDef)}
PROTOCOLS = {"__enter__", "__exit__", "__aenter__", "__aexit__", "__await__", "__bool__"}
# Callers make these. The other dataclasses are results, which gain fields.
MADE_BY_CALLERS = {"Scope", "Trigger", "Evidence", "Reviewer", "Event"}


def lines(folder):
    modules = [
        "memcore",
        *(found.name for found in pkgutil.walk_packages(memcore.__path__, "memcore.")),
    ]
    for module in (importlib.import_module(name) for name in modules if "._" not in name):
        for name in module.__all__:
            yield from describe(f"{module.__name__}.{name}", getattr(module, name))
    # Signatures name these, which are not exported.
    yield from describe("(alias) ToolClass", memcore.integrations._events.ToolClass)
    yield from describe("(alias) Eagerness", memcore.integrations._conversation.Eagerness)
    yield f"memcore.__version__: {type(memcore.__version__).__name__}"
    with memcore.Store(folder / "store") as store:
        identity = {"workspace": "shop", "branch": "b", "dir": "d", "agent": "a", "session": "s"}
        for tool in memcore.integrations.Conversation(store.memory(**identity)).tools:
            yield from schema_lines(
                f"memcore.integrations.Conversation.tools {tool['name']}", tool["input_schema"]
            )


def describe(path, value):
    if typing.get_origin(value) is typing.Literal:
        return [f"{path}: may be {each!r}" for each in typing.get_args(value)]
    return (
        class_lines(path, value)
        if inspect.isclass(value)
        else function_lines(path, value, [source_of(value)])
    )


def source_of(function):
    if inspect.isbuiltin(function):
        return next(node for node in STUB if getattr(node, "name", "") == function.__name__)
    return ast.parse(inspect.getsource(function)).body[0]


def is_native(cls):
    return getattr(memcore._native, cls.__name__, None) is cls


def body_of(cls):
    return stub_body(cls.__name__) if is_native(cls) else source_of_class(cls).body


def source_of_class(cls):
    # The exceptions say that their module is `memcore`.
    module = memcore._errors if issubclass(cls, memcore.Error) else inspect.getmodule(cls)
    return next(
        node
        for node in ast.parse(inspect.getsource(module)).body
        if getattr(node, "name", "") == cls.__name__
    )


def stub_body(name):
    node = STUB_CLASSES[name]
    bases = [ast.unparse(base) for base in node.bases]
    return [
        *node.body,
        *(member for base in bases if base in STUB_CLASSES for member in stub_body(base)),
    ]


def class_lines(path, cls):
    yield f"{path}: class"
    own = [each for each in cls.__mro__ if each.__module__.partition(".")[0] == "memcore"]
    # A framework's own ancestry is not ours to promise, and `Plain` is not exported.
    bases = {base.__name__ for each in own for base in each.__bases__} - {
        "object",
        "Generic",
        "Plain",
    }
    yield from (f"{path}: subclass of {base}" for base in bases if not base.startswith("_"))
    body = [node for each in own for node in body_of(each)]

    if is_dataclass := dataclasses.is_dataclass(cls):
        yield f"{path}: {'frozen ' * cls.__dataclass_params__.frozen}dataclass"
    fields = {node.target.id: node.annotation for node in body if isinstance(node, ast.AnnAssign)}
    for name, annotation in fields.items():
        if not name.startswith("_"):
            yield from attribute_lines(f"{path}.{name}", annotation)
    constructors = [node for node in body if getattr(node, "name", "") in ("__new__", "__init__")]
    if (
        cls.__name__ in MADE_BY_CALLERS
        if is_dataclass
        else constructors and cls is not memcore.Freshness
    ):
        yield from parameter_lines(f"{path}()", cls, constructors[:1])

    for name in {name for each in own for name in vars(each)}:
        if name.startswith("_") and name not in PROTOCOLS:
            continue
        member, nodes = (
            getattr(cls, name),
            [node for node in body if getattr(node, "name", "") == name],
        )
        if isinstance(member, str | int):
            yield f"{path}.{name} = {member!r}"
        elif name in PROTOCOLS:
            yield f"{path}.{name}: defined"
        elif original := getattr(member, "__wrapped__", None):
            yield f"{path}.{name}: {defines(member)}, as memcore.{original.__qualname__}"
        elif callable(member):
            yield from function_lines(f"{path}.{name}", member, nodes)
        elif name not in fields:
            yield from attribute_lines(f"{path}.{name}", nodes[0].returns)


def attribute_lines(path, annotation):
    if isinstance(annotation, ast.Subscript) and ast.unparse(annotation.value) == "Literal":
        return [f"{path}: may be {ast.unparse(value)}" for value in annotation.slice.elts]
    return [f"{path}: {spelled(annotation)}"]


def defines(function):
    return "async def" if inspect.iscoroutinefunction(function) else "def"


def function_lines(path, function, nodes):
    yield from (f"{path}: {defines(function)} -> {spelled(node.returns)}" for node in nodes)
    yield from parameter_lines(path, function, nodes)


def parameter_lines(path, function, nodes):
    """A line for each, so that a new optional one is an addition. `nodes` are its overloads."""
    declared = [each for node in nodes for each in ast.walk(node.args) if isinstance(each, ast.arg)]
    parameters = [
        each for each in inspect.signature(function).parameters.values() if each.name != "self"
    ]
    is_single = {
        each.name: each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in parameters
    }
    required = [
        each.name for each in parameters if is_single[each.name] and each.default is each.empty
    ]
    yield f"{path}: requires {', '.join(required) or 'nothing'}"
    for position, each in enumerate(parameters, 1):
        annotations = [one.annotation for one in declared if one.arg == each.name]
        if each.kind is each.VAR_KEYWORD:
            named = {name: type for one in annotations for name, type in unpacked(one).items()}
            named |= {
                one.arg: one.annotation
                for one in declared
                if one.arg not in (*is_single, "self", "cls")
            }
            yield from (f"{path}: keyword {name}: {spelled(type)}" for name, type in named.items())
            continue
        place = {each.KEYWORD_ONLY: "keyword", each.POSITIONAL_OR_KEYWORD: f"argument {position}"}[
            each.kind
        ]
        default = "" if each.default is each.empty else f" = {each.default!r}"
        for type in [f": {spelled(one)}" for one in annotations] or [""]:
            yield f"{path}: {place} {each.name}{type}{default}"


def unpacked(annotation):
    """The keywords of `Unpack[...]`."""
    body = stub_body(annotation.slice.id) if isinstance(annotation, ast.Subscript) else []
    return {node.target.id: node.annotation for node in body if isinstance(node, ast.AnnAssign)}


class WithoutPrivateAliases(ast.NodeTransformer):
    ALIASES: typing.ClassVar = {
        node.target.id: node.value for node in STUB if isinstance(node, ast.AnnAssign)
    }

    def visit_Name(self, node):
        alias = self.ALIASES.get(node.id)
        return self.visit(copied(alias)) if alias else node


def copied(node):
    return ast.parse(ast.unparse(node), mode="eval").body


def spelled(annotation):
    return ast.unparse(WithoutPrivateAliases().visit(copied(annotation))).replace("builtins.", "")
