"""The structures and constants of C code, as the compiler lays them out."""

from typing import NamedTuple

from elftools.elf.elffile import ELFFile
from harness import execute

ALIASES = {"DW_TAG_typedef", "DW_TAG_const_type", "DW_TAG_volatile_type"}


class Place(NamedTuple):
    offset: int
    size: int


def name_of(entry):
    return entry.attributes["DW_AT_name"].value.decode() if "DW_AT_name" in entry.attributes else None


def type_of(entry):
    entry = entry.get_DIE_from_attribute("DW_AT_type")
    return type_of(entry) if entry.tag in ALIASES else entry


def size_of(kind):
    if kind.tag != "DW_TAG_array_type":
        return kind.attributes["DW_AT_byte_size"].value
    size = size_of(type_of(kind))
    for bounds in kind.iter_children():
        size *= bounds.attributes["DW_AT_upper_bound"].value + 1
    return size


def fields_of(kind, start=0, prefix=""):
    for member in kind.iter_children():
        location = member.attributes.get("DW_AT_data_member_location")
        offset, inner, name = start + (location.value if location else 0), type_of(member), name_of(member)
        if name:
            yield prefix + name, Place(offset, size_of(inner))
        if inner.tag in ("DW_TAG_structure_type", "DW_TAG_union_type"):
            yield from fields_of(inner, offset, f"{prefix}{name}." if name else prefix)


class Declarations:
    def __init__(self, source, options, folder):
        output = folder / "declarations.so"  # linked, so that nothing is left to relocate
        debug = ["-g", "-fno-eliminate-unused-debug-types", "-shared", "-fPIC"]
        execute(["cc", *debug, *options, "-xc", "-", "-o", output], input=source)
        with output.open("rb") as file:
            (unit,) = ELFFile(file).get_dwarf_info().iter_CUs()
        entries = list(unit.iter_DIEs())
        self.types = {
            name_of(entry): entry
            for entry in entries
            if entry.tag in ("DW_TAG_typedef", "DW_TAG_structure_type")
        }
        self.constants = {
            name_of(entry): entry.attributes["DW_AT_const_value"].value
            for entry in entries
            if entry.tag == "DW_TAG_enumerator"
        }

    def structure(self, name):
        entry = self.types[name]
        return type_of(entry) if entry.tag in ALIASES else entry

    def size(self, name):
        return size_of(self.structure(name))

    def fields(self, name):
        """In their order. Those of inner structures have names such as "location.id"."""
        kind = self.structure(name)
        return dict(fields_of(kind)) if kind.tag == "DW_TAG_structure_type" else {}

    def constants_from(self, prefix):
        """By the rest of their names."""
        return {
            name.removeprefix(prefix): value
            for name, value in self.constants.items()
            if name.startswith(prefix) and not name.endswith("FORCE_INT")
        }
