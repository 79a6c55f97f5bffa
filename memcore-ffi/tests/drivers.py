"""One driver for each language. `send` makes a call on a named handle, and gives its status and its
value as JSON.
"""

import dataclasses
import json
import subprocess
from collections.abc import Mapping
from datetime import datetime, timedelta

import memcore
from memcore.integrations import Conversation, Event
from toolchain import BUILT

# The fields of an identity that C gives in its `extra`.
IN_EXTRA = ("fleet", "sees", "writes", "frontmatter")


class Process:
    def __init__(self, program):
        self.process = subprocess.Popen(
            [program], env={}, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def exchange(self, step):
        self.process.stdin.write(step)
        self.process.stdin.flush()
        return tuple(json.loads(self.process.stdout.readline()))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.communicate()
        assert self.process.returncode == 0


class Rust(Process):
    def __init__(self):
        super().__init__(BUILT / "examples/scenario-driver")

    def send(self, on, call, arguments, makes=None):
        return self.exchange(json.dumps([on, call, arguments, makes]).encode() + b"\n")


class C(Process):
    """Uses a typed function wherever one can say the step, and otherwise a JSON call."""

    def __init__(self, program):
        super().__init__(program)
        self.memories = set()

    def send(self, on, call, arguments, makes=None):
        if makes:
            self.memories |= {makes} if call in ("memory", "as_untrusted") else set()
            extra = {name: arguments[name] for name in IN_EXTRA if name in arguments}
            return self.invoke(call, on, [("as", makes), ("extra", extra), *arguments.items()])
        if has_own_function(call, arguments):
            return self.invoke(call, on, arguments.items())
        if on in self.memories and (fields := typed_fields(call, arguments)):
            return self.invoke(call, on, fields)
        return self.call(on, {"call": call, **arguments})

    def call(self, on, request):
        return self.invoke("call", on, [("request", request)])

    def invoke(self, function, on, fields):
        fields = [("function", function), ("on", on), *fields]
        texts = [
            (part if isinstance(part, str) else json.dumps(part)).encode()
            for field in fields
            for part in field
        ]
        return self.exchange(
            b"%d:" % len(fields) + b"".join(b"%d:%b" % (len(text), text) for text in texts)
        )


def has_own_function(call, arguments):
    """A conversation's `run` names its tool, and is a JSON call. The memory tool's is not."""
    return call == "commit" or (call == "run" and "name" not in arguments)


def typed_fields(call, arguments):
    if call == "remember" or (call == "supersede" and isinstance(arguments["ids"], str)):
        extra = dict(arguments)
        fields = [
            (name, extra.pop(name))
            for name in ("ids", "text", "path", "scope", "summary")
            if name in extra
        ]
        if extra.get("triggers") and all(isinstance(trigger, str) for trigger in extra["triggers"]):
            fields += [("trigger", trigger) for trigger in extra.pop("triggers")]
        return [*fields, ("extra", extra)]
    if call == "read" and set(arguments) <= {"path", "scope"}:
        return arguments.items()
    if call == "recall" and set(arguments) <= {"query", "limit"}:
        return {"limit": 10, **arguments}.items()
    return None


class Python:
    def __init__(self):
        self.handles = {}

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for handle in self.handles.values():
            if isinstance(handle, memcore.Store):
                handle.close()
        self.handles.clear()

    def send(self, on, call, arguments, makes=None):
        try:
            result = (
                memcore.Store(**arguments)
                if call == "open"
                else self.call(self.handles[on], call, arguments)
            )
        except memcore.Error as error:
            details = {
                name: getattr(error, name)
                for name in ("kind", "hint", "current", "clashes", "fingerprint")
            }
            return error.kind, as_json({"message": str(error), **details})
        if makes:
            self.handles[makes] = result
        return "Ok", None if makes else as_json(result)

    def call(self, handle, call, arguments):
        scopes = {
            name: arguments[name]
            for name in ("scope", "branch")
            if isinstance(arguments.get(name), dict)
        }
        arguments = arguments | {name: memcore.Scope(**names) for name, names in scopes.items()}
        if call == "conversation":
            return Conversation(handle, **arguments.get("options", {}))
        if call == "on":
            event = dict(arguments["event"])
            if "tasks" in event:
                [event["text"]] = event.pop("tasks")
            tool = dict(event.pop("call", {}))
            return handle.on(Event(**event, tool=tool.pop("class", None), **tool))
        if call == "render":
            hits = handle.recall(**arguments)
            return {"text": handle.render(hits), "hits": hits}
        member = getattr(handle, call)
        result = member(**arguments) if callable(member) else member
        if call.endswith("_with_advice"):
            return {**as_json(result[0]), "advice": result[1]}
        if call == "needing_attention":
            return [{"record": record, "freshness": freshness} for record, freshness in result]
        return result


def as_json(value):
    if isinstance(value, memcore.Freshness):
        return {"state": value.state, "reason": value.reason}
    if dataclasses.is_dataclass(value):
        fields = {
            field.name: as_json(getattr(value, field.name)) for field in dataclasses.fields(value)
        }
        if isinstance(value, memcore.Record):
            del fields["headline"]
        return fields
    if isinstance(value, Mapping):
        return {name: as_json(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    return f"{value.days}d" if isinstance(value, timedelta) else value
