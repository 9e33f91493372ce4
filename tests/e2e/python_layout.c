// Built against one CPython's headers, prints its row for collector/stacks/python/layout.c.
// Exits with 1 if the table there has no such row, or a different one.
#define Py_BUILD_CORE
#include <Python.h>

#if PY_MINOR_VERSION == 10
#include <frameobject.h>
#elif PY_MINOR_VERSION < 14
#include <internal/pycore_frame.h>
#else
#include <internal/pycore_interpframe_structs.h>
#endif

#if PY_MINOR_VERSION > 10
#include <internal/pycore_dict.h>
#include <internal/pycore_object.h>
#endif

#include "collector/stacks/python/layout.h"

#include <stddef.h>

_Static_assert(offsetof(PyThreadState, next) == THREAD_NEXT, "it needs a place in the table");

static struct python_layout row;

#define SET(field, value) printf("." #field " = %d, ", row.field = (uint16_t)(value))

static void set_frame_fields(void) {
#if PY_MINOR_VERSION == 10
    SET(thread_frame, offsetof(PyThreadState, frame));
    SET(thread_cframe, offsetof(PyThreadState, cframe));
    SET(cframe_previous, offsetof(CFrame, previous));
    SET(frame_previous, offsetof(PyFrameObject, f_back));
    SET(frame_code, offsetof(PyFrameObject, f_code));
    SET(frame_instruction, offsetof(PyFrameObject, f_lasti));
#else
#if PY_MINOR_VERSION < 13
    SET(thread_cframe, offsetof(PyThreadState, cframe));
    SET(cframe_previous, offsetof(_PyCFrame, previous));
    SET(cframe_frame, offsetof(_PyCFrame, current_frame));
    SET(frame_code, offsetof(_PyInterpreterFrame, f_code));
    SET(frame_instruction, offsetof(_PyInterpreterFrame, prev_instr));
#else
    SET(thread_frame, offsetof(PyThreadState, current_frame));
    SET(frame_code, offsetof(_PyInterpreterFrame, f_executable));
    SET(frame_instruction, offsetof(_PyInterpreterFrame, instr_ptr));
#endif
    SET(frame_previous, offsetof(_PyInterpreterFrame, previous));
    SET(frame_owner, offsetof(_PyInterpreterFrame, owner));
    SET(code_instructions, offsetof(PyCodeObject, co_code_adaptive));
    SET(code_first_traceable, offsetof(PyCodeObject, _co_firsttraceable));
#if PY_MINOR_VERSION == 11
    SET(frame_is_entry, offsetof(_PyInterpreterFrame, is_entry));
#elif PY_MINOR_VERSION < 14
    SET(first_shim_owner, FRAME_OWNED_BY_CSTACK);
#else
    SET(first_shim_owner, FRAME_OWNED_BY_INTERPRETER);
#endif
#endif
}

static void set_object_fields(void) {
    SET(thread_context, offsetof(PyThreadState, context));
    SET(object_type, offsetof(PyObject, ob_type));
#if PY_MINOR_VERSION == 10
    SET(code_name, offsetof(PyCodeObject, co_name));
#else
    SET(code_name, offsetof(PyCodeObject, co_qualname));
#endif
    SET(code_file, offsetof(PyCodeObject, co_filename));
    SET(code_first_line, offsetof(PyCodeObject, co_firstlineno));
    SET(code_line_table, offsetof(PyCodeObject, co_linetable));
#if PY_MINOR_VERSION >= 12
    SET(code_version, offsetof(PyCodeObject, co_version));
#endif
#if defined(Py_GIL_DISABLED) && PY_MINOR_VERSION >= 14
    SET(code_copies, offsetof(PyCodeObject, co_tlbc));
    SET(frame_copy_index, offsetof(_PyInterpreterFrame, tlbc_index));
#endif
    SET(bytes_size, offsetof(PyVarObject, ob_size));
    SET(bytes_data, offsetof(PyBytesObject, ob_sval));
    SET(text_length, offsetof(PyASCIIObject, length));
    SET(text_hash, offsetof(PyASCIIObject, hash));
    SET(text_state, offsetof(PyASCIIObject, state));
    SET(text_ascii_data, sizeof(PyASCIIObject));
    SET(text_data, sizeof(PyCompactUnicodeObject));
    PyASCIIObject text = {.state = {.kind = 1}};
    unsigned state;
    memcpy(&state, &text.state, sizeof state);
    SET(text_kind_bit, __builtin_ctz(state));
}

static void set_dict_fields(void) {
    _Static_assert(offsetof(PyDictObject, ma_values) == offsetof(PyDictObject, ma_keys) + sizeof(void *), "");
    _Static_assert(
        offsetof(PyTypeObject, tp_alloc) - offsetof(PyTypeObject, tp_dictoffset) == TYPE_ALLOCATE_AFTER, "");
    _Static_assert(offsetof(PyCFunctionObject, m_ml) - offsetof(PyObject, ob_type) == FUNCTION_METHOD_AFTER,
                   "");
    _Static_assert(offsetof(PyCFunctionObject, vectorcall) - offsetof(PyObject, ob_type) ==
                       FUNCTION_VECTORCALL_AFTER,
                   "");
    _Static_assert(
        offsetof(PyTypeObject, tp_dictoffset) - offsetof(PyTypeObject, tp_base) == TYPE_BASE_BEFORE, "");
    SET(tuple_items, offsetof(PyTupleObject, ob_item));
    SET(type_flags, offsetof(PyTypeObject, tp_flags));
    SET(type_dict_offset, offsetof(PyTypeObject, tp_dictoffset));
    SET(dict_keys, offsetof(PyDictObject, ma_keys));
#if PY_MINOR_VERSION == 10
    // It installs no header for these.
    SET(keys_count, 32);
    SET(keys_indices, 40);
    SET(frame_locals, offsetof(PyFrameObject, f_localsplus));
    SET(frame_globals, offsetof(PyFrameObject, f_globals));
#else
    _Static_assert(offsetof(PyDictKeysObject, dk_log2_index_bytes) == KEYS_INDEX_BITS, "");
    _Static_assert(offsetof(PyDictKeysObject, dk_kind) == KEYS_KIND && !DICT_KEYS_GENERAL, "");
    _Static_assert(Py_TPFLAGS_MANAGED_DICT == TYPE_HAS_MANAGED_DICT, "");
    SET(keys_count, offsetof(PyDictKeysObject, dk_nentries));
    SET(keys_indices, offsetof(PyDictKeysObject, dk_indices));
    SET(values_items, offsetof(PyDictValues, values));
    SET(frame_locals, offsetof(_PyInterpreterFrame, localsplus));
    SET(frame_globals, offsetof(_PyInterpreterFrame, f_globals));
#if PY_MINOR_VERSION < 13
    SET(managed_dict, 3 * sizeof(void *));
#else
    SET(managed_dict, -MANAGED_DICT_OFFSET);
#endif
#endif
}

int main(void) {
    printf("{");
    SET(minor, PY_MINOR_VERSION);
#ifdef Py_GIL_DISABLED
    SET(free_threaded, 1);
#endif
    set_frame_fields();
    set_object_fields();
    set_dict_fields();
    printf("},\n");
    const struct python_layout *known =
        python_layout_for(row.free_threaded ? PY_VERSION " free-threading build" : PY_VERSION);
    return !known || memcmp(known, &row, sizeof row) != 0;
}
