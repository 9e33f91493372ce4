// Where CPython keeps what a stack walk needs, for each version. All numbers are byte offsets unless noted,
// and 0 where a version has no such field. tests/e2e/python_layout.c prints a row from a version's headers.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PYTHON_VERSIONS "3.10 to 3.15"

enum { THREAD_NEXT = 8, OWNED_BY_GENERATOR = 1 }; // in every version
// From 3.11 on. Before, a dict's keys have their number of slots at KEYS_SIZE, and all are of the general
// kind.
enum { KEYS_SIZE = 8, KEYS_INDEX_BITS = 9, KEYS_KIND = 10 };
enum {
    TYPE_HAS_MANAGED_DICT = 1 << 4,
    TYPE_IS_LIST = 1 << 25,
    TYPE_IS_TUPLE = 1 << 26,
    TYPE_IS_TEXT = 1 << 28,
    TYPE_IS_DICT = 1 << 29
};

// How far before and after a type's offset of its dict these two are.
enum { TYPE_BASE_BEFORE = 32, TYPE_ALLOCATE_AFTER = 16 };
// How far after its type a function that is written in C has its PyMethodDef and its vectorcall.
enum { FUNCTION_METHOD_AFTER = 8, FUNCTION_VECTORCALL_AFTER = 40 };

struct python_layout {
    uint16_t minor, free_threaded; // which CPython 3 this row is for

    uint16_t thread_frame, thread_cframe, thread_context;
    uint16_t cframe_previous, cframe_frame;

    uint16_t frame_previous, frame_code, frame_instruction, frame_owner, frame_is_entry, frame_copy_index;
    uint16_t first_shim_owner; // a value: frames with this owner or a higher one lie on the C stack

    uint16_t object_type;
    uint16_t code_name; // the qualified one, from 3.11 on
    uint16_t code_file, code_first_line, code_line_table, code_version;
    uint16_t code_instructions, code_first_traceable, code_copies;
    uint16_t bytes_size, bytes_data;
    uint16_t text_length, text_hash, text_state, text_ascii_data, text_data;
    uint16_t frame_locals, frame_globals, tuple_items, type_flags, type_dict_offset;
    uint16_t managed_dict; // how far before an object its dict is, if its type has the flag for that
    uint16_t dict_keys, keys_count, keys_indices, values_items;
    uint16_t text_kind_bit; // a bit number in the state: three bits of kind, then compact, then ASCII
};

// `version` is Python's sys.version. NULL if there is no row for it.
const struct python_layout *python_layout_for(const char *version);
// Whether it is too new for a row, or a preview of the newest. See debug_offsets.h.
bool python_is_later(const char *version);
