"""The library's public items, from rustdoc's JSON, which has expanded the macros and worked out the
auto traits.
"""

import json
import os
import subprocess
from pathlib import Path

from toolchain import BUILT, ROOT

# The format is unstable. .github/workflows/test.yml installs the toolchain named here.
FORMAT = 57
TOOLCHAIN = "1.95.0"
AUTO_TRAITS = {"Send", "Sync", "Unpin", "UnwindSafe", "RefUnwindSafe"}
# The crate's documentation says that `JsonSchema` is not promised. No signature may name it.
UNSTABLE_TRAITS = {"StructuralPartialEq", "TrivialClone", "JsonSchema"}


def documented():
    # The packages are those of the lint check, so that its build of the dependencies serves.
    variables = {
        "RUSTDOC": str(Path(__file__).with_name("rustdoc")),
        "RUSTDOCFLAGS": "-Zunstable-options -wjson",
    }
    command = ["cargo", "doc", "--quiet", "--locked", "--workspace", "--lib", "--no-deps"]
    subprocess.run(command, cwd=ROOT, env=os.environ | variables, check=True)
    files = [BUILT.parent / f"doc/{name}.json" for name in ("memcore", "memcore_host")]
    return [json.loads(file.read_bytes()) for file in files]


def features():
    command = ["cargo", "metadata", "--format-version=1", "--no-deps"]
    packages = json.loads(subprocess.check_output(command, cwd=ROOT))["packages"]
    return [
        f"feature {name}"
        for each in packages
        if each["name"] == "memcore"
        for name in each["features"]
    ]


def tagged(value):
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


def angled(parts):
    return f"<{', '.join(parts)}>" if parts else ""


class Surface:
    """Raises on any form that it does not know, so that nothing public is passed over."""

    def __init__(self, crate):
        self.crate = crate
        self.crates = set()
        # The names of its own items: those that it exports, and those that their signatures use.
        self.exported, self.named = set(), set()

    def item(self, id):
        return self.crate["index"][str(id)]

    def lines(self):
        return self.members("", self.item(self.crate["root"]))

    def lines_of(self, name):
        """Describes one item that the crate's root re-exports."""
        items = map(self.item, self.item(self.crate["root"])["inner"]["module"]["items"])
        [use] = [each for each in items if each["inner"].get("use", {}).get("name") == name]
        return self.describe("", name, use)

    def members(self, prefix, module):
        for item in map(self.item, module["inner"]["module"]["items"]):
            yield from self.describe(prefix, item["name"], item)

    def describe(self, prefix, name, item):
        path = f"{prefix}{name}"
        self.exported.add(name)
        grows = "non_exhaustive" in item["attrs"]
        match tagged(item["inner"]):
            case "use", {"is_glob": False} as use if str(use["id"]) in self.crate["index"]:
                yield from self.describe(prefix, use["name"], self.item(use["id"]))
            case "use", {"is_glob": False} as use:
                self.crates.add(use["source"].split("::")[0])
                yield f"{prefix}{use['name']}: re-export of {use['source']}"
            case "module", _:
                yield from self.members(f"{path}::", item)
            case "struct", struct:
                fields, is_open = self.fields(struct["kind"])
                yield self.heading(path, f"struct{self.generics(struct)}", fields, grows or is_open)
                yield from (f"{path}.{field}: {type}" for field, type in fields.items())
                yield from self.impls(path, struct["impls"])
            case "enum", enum:
                variants = [self.item(id) for id in enum["variants"]]
                yield self.heading(
                    path, f"enum{self.generics(enum)}", [each["name"] for each in variants], grows
                )
                for variant in variants:
                    yield from self.describe(f"{path}::", variant["name"], variant)
                yield from self.impls(path, enum["impls"])
            case "variant", variant:
                fields, is_open = self.fields(variant["kind"])
                yield self.heading(path, "variant", fields, grows or is_open)
                yield from (f"{path}.{field}: {type}" for field, type in fields.items())
            case "trait", trait:
                bounds = f": {self.bounds(trait['bounds'])}" if trait["bounds"] else ""
                prefix = "dyn-compatible " * trait["is_dyn_compatible"]
                yield f"{path}: {prefix}trait{self.generics(trait)}{bounds}"
                for member in map(self.item, trait["items"]):
                    yield from self.describe(f"{path}::", member["name"], member)
            case "function", function:
                yield f"{path}: {self.function(function)}"
            case "constant", constant:
                yield f"{path}: const {self.type(constant['type'])} = {constant['const']['value']}"
            case "assoc_const", constant:
                yield f"{path}: const {self.type(constant['type'])}"
            case "type_alias", alias:
                yield f"{path}: type{self.generics(alias)} = {self.type(alias['type'])}"
            case other:
                raise NotImplementedError(other)

    def heading(self, path, what, members, grows):
        """Where callers may list every member, one more changes the line."""
        return f"{path}: {what}" + (
            " { .. }" if grows else f" {{ {', '.join(members)} }}" if members else ""
        )

    def fields(self, kind):
        """The public ones, and whether there are others."""
        match tagged(kind):
            case "plain" | "struct", {"fields": ids, "has_stripped_fields": has_private}:
                pass
            case "tuple", ids:
                has_private = None in ids
            case _:
                ids, has_private = [], False
        fields = [self.item(id) for id in ids if id is not None]
        return {
            field["name"]: self.type(field["inner"]["struct_field"]) for field in fields
        }, has_private

    def impls(self, path, ids):
        for impl in (self.item(id)["inner"]["impl"] for id in ids):
            members = [self.item(id) for id in impl["items"] if not impl["blanket_impl"]]
            if not impl["trait"]:
                for member in members:
                    yield from self.describe(f"{path}::", member["name"], member)
                continue
            name = impl["trait"]["path"].rpartition("::")[2]
            if impl["is_synthetic"]:
                if name in AUTO_TRAITS and not impl["is_negative"]:
                    yield f"{path}: impl {name}"
            elif not impl["blanket_impl"] and name not in UNSTABLE_TRAITS:
                target = self.type(impl["for"])
                types = [(each["name"], each["inner"].get("assoc_type")) for each in members]
                yield (
                    f"{path}: impl{self.generics(impl)} {self.path(impl['trait'])}"
                    + (f" for {target}" if target.partition("<")[0] != path else "")
                    + "".join(
                        f", {name} = {self.type(type['type'])}" for name, type in types if type
                    )
                )

    def function(self, function):
        qualifiers = "".join(
            f"{word} " for word in ("const", "async", "unsafe") if function["header"][f"is_{word}"]
        )
        inputs = [
            self.type(type).replace("Self", "self") if name == "self" else self.type(type)
            for name, type in function["sig"]["inputs"]
        ]
        return (
            f"{qualifiers}fn{self.generics(function)}{self.call(inputs, function['sig']['output'])}"
        )

    def call(self, inputs, output):
        return f"({', '.join(inputs)})" + (f" -> {self.type(output)}" if output else "")

    def generics(self, owner):
        parts = []
        for parameter in owner["generics"]["params"]:
            name = parameter["name"]
            match tagged(parameter["kind"]):
                case "lifetime", {"outlives": outlives}:
                    parts.append(": ".join([name, *outlives]))
                case "const", constant:
                    parts.append(f"const {name}: {self.type(constant['type'])}")
                case "type", {"is_synthetic": False, "bounds": bounds, "default": default}:
                    bounded = f"{name}: {self.bounds(bounds)}" if bounds else name
                    parts.append(f"{bounded} = {self.type(default)}" if default else bounded)
        for predicate in (
            each["bound_predicate"] for each in owner["generics"]["where_predicates"]
        ):
            # serde's derives ask for the `Default` that the type has anyway.
            bounds = self.bounds(predicate["bounds"])
            if "generic" in predicate["type"] or bounds != "Default":
                parts.append(f"{self.type(predicate['type'])}: {bounds}")
        return angled(parts)

    def bounds(self, bounds):
        return " + ".join(
            bound.get("outlives") or self.trait_bound(bound["trait_bound"]) for bound in bounds
        )

    def trait_bound(self, bound):
        return ("?" if bound["modifier"] == "maybe" else "") + self.path(bound["trait"])

    def path(self, path):
        """Modules are left out, since items move between the private ones."""
        crate, *_, name = self.crate["paths"].get(
            str(path["id"]), {"path": ["memcore", path["path"]]}
        )["path"]
        crate = crate.replace("serde_core", "serde")
        self.crates.add(crate)
        if crate == "memcore":
            self.named.add(name)
        name = name if crate in ("memcore", "core", "alloc", "std") else f"{crate}::{name}"
        match path["args"]:
            case {"parenthesized": {"inputs": inputs, "output": output}}:
                return name + self.call(map(self.type, inputs), output)
            case {"angle_bracketed": {"args": arguments, "constraints": constraints}}:
                given = [each.get("lifetime") or self.type(each["type"]) for each in arguments]
                bound = [
                    f"{each['name']} = {self.type(each['binding']['equality']['type'])}"
                    for each in constraints
                ]
                return name + angled(given + bound)
        return name

    def type(self, type):
        match tagged(type):
            case "primitive" | "generic", name:
                return name
            case "resolved_path", path:
                return self.path(path)
            case "impl_trait", bounds:
                return f"impl {self.bounds(bounds)}"
            case "dyn_trait", {"traits": traits}:
                return f"dyn {' + '.join(self.path(each['trait']) for each in traits)}"
            case "borrowed_ref", {"lifetime": lifetime, "is_mutable": is_mutable, "type": target}:
                return (
                    f"&{f'{lifetime} ' if lifetime else ''}{'mut ' * is_mutable}{self.type(target)}"
                )
            case "tuple", members:
                return f"({', '.join(map(self.type, members))})"
            case "slice", member:
                return f"[{self.type(member)}]"
            case "array", {"type": member, "len": length}:
                return f"[{self.type(member)}; {length}]"
        raise NotImplementedError(type)
