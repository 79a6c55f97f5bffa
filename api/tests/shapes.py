"""The fields and types that have been seen in JSON values."""

import json

TYPES = {
    str: "string",
    int: "number",
    float: "number",
    bool: "boolean",
    type(None): "null",
    list: "list",
    dict: "object",
}
SCOPE_FIELDS = {"kind", "user", "workspace", "branch", "dir", "agent", "session"}
# Fields whose values are names that programs match on. A record's `kind` is the writer's own.
NAMES = {
    "kind",
    "status",
    "state",
    "origin",
    "action",
    "mode",
    "on_secret",
    "error_kind",
    "change",
    "result",
    "git",
}


class Shapes:
    def __init__(self):
        self.lines = set()
        self.record_fields = None

    def add(self, path, value):
        name = self.name_of(value)
        if name != path:
            self.lines.add(
                f"{path}{'' if path.endswith('->') else ':'} {name or TYPES[type(value)]}"
            )
        if isinstance(value, list):
            for item in value:
                self.add(self.below(path, "[]"), item)
        elif isinstance(value, dict) and path != "Record.metadata":
            for field, member in value.items():
                # The command adds fields beside a record's own.
                is_own = name and (name != "Record" or field in self.record_fields)
                below = self.below(name if is_own else path, f".{field}")
                self.add(below, member)
                if field in NAMES and isinstance(member, str) and below != "Record.kind":
                    self.lines.add(f"{below}: may be {json.dumps(member)}")

    def below(self, path, step):
        return f"{path} {step}" if path.endswith("->") else path + step

    def name_of(self, value):
        """The shapes that recur are listed once, under a name."""
        fields = set(value) if isinstance(value, dict) else set()
        if {"fact", "committed"} <= fields:
            self.record_fields = self.record_fields or fields
            return "Record"
        if "kind" in fields and fields <= SCOPE_FIELDS:
            return "Scope"
        markers = {
            "Author": "operator",
            "Hit": "passage",
            "Freshness": "state",
            "Delivery": "notices",
            "Grant": "to",
        }
        markers |= {"Policy": "reviewers", "Error": "fingerprint"}
        return next((name for name, marker in markers.items() if marker in fields), None)
