"""Python's stub and result classes agree with the table of operations."""

import ast
import dataclasses
import inspect
from pathlib import Path

import pytest

import memcore
import memcore.aio
from memcore import integrations
from memcore._native import operations

TABLE = operations()
ROWS = {f"{row['handle'].title()}.{row['name']}": row for row in TABLE["operations"]}
# A conversation's class is written in Python, so it has no stub.
NATIVE_ROWS = [call for call in ROWS if not call.startswith("Conversation.")]
STUB = ast.parse(Path(memcore.__file__).with_name("_native.pyi").read_text(encoding="utf-8"))
CLASSES = {node.name: node for node in STUB.body if isinstance(node, ast.ClassDef)}

# Where Python differs on purpose: the arguments that it leaves out, and those that it adds.
DIFFERENCES = {
    # It renders the hits that the caller already has.
    "Memory.render": (set(ROWS["Memory.recall"]["request"]["properties"]) - {"as_of"}, {"hits"}),
    # Whether the host can pause bears on no explanation.
    "Feed.explain": ({"can_pause"}, set()),
    # The request shares its filter with `log`, but a revert is not paged.
    "Admin.revert": ({"limit", "order", "after"}, set()),
    # A visit has only one scope.
    "Visit.list": ({"scope"}, set()),
    "Visit.count": ({"scope"}, set()),
    "Visit.recall": ({"scope"}, set()),
}
# Python has a tuple, a string or a dict for these, or an exception, which is checked apart.
NO_CLASS = {
    "Advised",
    "Error",
    "Identity",
    "NeedingAttention",
    "RenderedHits",
    "RenderedRecord",
    "ToolDefinition",
}


def members(name: str) -> list[ast.stmt]:
    node = CLASSES[name]
    bases = [base.id for base in node.bases if isinstance(base, ast.Name) and base.id in CLASSES]
    return [*node.body, *(member for base in bases for member in members(base))]


def stub_arguments(call: str) -> set[str]:
    owner, name = call.split(".")
    overloads = [
        each.args
        for each in members(owner)
        if isinstance(each, ast.FunctionDef) and each.name == name
    ]
    assert overloads, f"the stub has no {call}"
    names = set()
    for arguments in overloads:
        names |= {each.arg for each in [*arguments.args, *arguments.kwonlyargs]}
        if arguments.kwarg:
            fields = members(arguments.kwarg.annotation.slice.id)
            names |= {each.target.id for each in fields if isinstance(each, ast.AnnAssign)}
    # JSON cannot carry a callback.
    return names - {"self", "progress"}


@pytest.mark.parametrize("call", NATIVE_ROWS)
def test_each_operation_has_the_tables_arguments(call: str) -> None:
    table, stub = set(ROWS[call]["request"]["properties"]), stub_arguments(call)
    assert (table - stub, stub - table) == DIFFERENCES.get(call, (set(), set()))
    owner, name = call.split(".")
    assert hasattr(getattr(memcore, owner), name)
    assert hasattr(getattr(memcore.aio, owner), name)


def test_a_conversation_has_the_tables_operations() -> None:
    for call in ROWS.keys() - set(NATIVE_ROWS):
        member = getattr(integrations.Conversation, ROWS[call]["name"].removesuffix("_tool"))
        arguments = set(inspect.signature(getattr(member, "fget", member)).parameters) - {"self"}
        assert arguments == set(ROWS[call]["request"]["properties"]), call


def schema_fields(schema: dict) -> set[str]:
    forms = schema.get("anyOf", [schema])
    return {name for form in forms for name in form.get("properties", ())}


STRUCTS = {name for name, schema in TABLE["$defs"].items() if schema_fields(schema)}


@pytest.mark.parametrize("name", sorted(STRUCTS - NO_CLASS))
def test_each_result_class_has_the_schemas_fields(name: str) -> None:
    result = getattr(memcore, name, None) or getattr(integrations, name)
    if dataclasses.is_dataclass(result):
        fields = {field.name for field in dataclasses.fields(result)}
    else:
        fields = set(inspect.signature(result).parameters)
    only_python = {"headline"} if name == "Record" else set()
    assert fields == schema_fields(TABLE["$defs"][name]) | only_python


def test_an_error_has_the_schemas_fields() -> None:
    fields = {"kind", *inspect.signature(memcore.Error.__init__).parameters} - {"self"}
    assert fields == schema_fields(TABLE["$defs"]["Error"])


def test_no_call_is_listed_twice() -> None:
    assert len(ROWS) == len(TABLE["operations"])


def test_an_operation_that_names_a_file_or_a_location_says_so() -> None:
    for call, row in ROWS.items():
        names_one = bool({"file", "folder", "location"} & set(row["request"]["properties"]))
        assert row["local_files"] == names_one, call
