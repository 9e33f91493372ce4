#include "collector/stacks/python/layout.h"

#include <stdlib.h>
#include <string.h>

static const struct python_layout layouts[] = {
    // clang-format off
    {.minor = 10, .thread_frame = 24, .thread_cframe = 48, .cframe_previous = 8, .frame_previous = 24,
     .frame_code = 32, .frame_instruction = 96, .thread_context = 240, .object_type = 8, .code_name = 112,
     .code_file = 104, .code_first_line = 40, .code_line_table = 120, .bytes_size = 16, .bytes_data = 32,
     .text_length = 16, .text_hash = 24, .text_state = 32, .text_ascii_data = 48, .text_data = 72,
     .text_kind_bit = 2, .type_flags = 168, .type_dict_offset = 288, .dict_keys = 32, .keys_count = 32,
     .keys_indices = 40, .frame_locals = 352, .frame_globals = 48, .tuple_items = 24},
    {.minor = 11, .thread_cframe = 56, .cframe_previous = 16, .cframe_frame = 8, .frame_code = 32,
     .frame_instruction = 56, .frame_previous = 48, .frame_owner = 69, .code_instructions = 184,
     .code_first_traceable = 168, .frame_is_entry = 68, .thread_context = 224, .object_type = 8,
     .code_name = 128, .code_file = 112, .code_first_line = 72, .code_line_table = 136, .bytes_size = 16,
     .bytes_data = 32, .text_length = 16, .text_hash = 24, .text_state = 32, .text_ascii_data = 48,
     .text_data = 72, .text_kind_bit = 2, .type_flags = 168, .type_dict_offset = 288, .dict_keys = 32,
     .keys_count = 24, .keys_indices = 32, .frame_locals = 72, .managed_dict = 24, .frame_globals = 8,
     .tuple_items = 24},
    {.minor = 12, .thread_cframe = 56, .cframe_previous = 8, .cframe_frame = 0, .frame_code = 0,
     .frame_instruction = 56, .frame_previous = 8, .frame_owner = 70, .code_instructions = 192,
     .code_first_traceable = 176, .first_shim_owner = 3, .thread_context = 208, .object_type = 8,
     .code_name = 128, .code_file = 112, .code_first_line = 68, .code_line_table = 136, .code_version = 92,
     .bytes_size = 16, .bytes_data = 32, .text_length = 16, .text_hash = 24, .text_state = 32,
     .text_ascii_data = 40, .text_data = 56, .text_kind_bit = 2, .type_flags = 168, .type_dict_offset = 288,
     .dict_keys = 32, .keys_count = 24, .keys_indices = 32, .frame_locals = 72, .managed_dict = 24,
     .frame_globals = 24, .tuple_items = 24},
    {.minor = 13, .thread_frame = 72, .frame_code = 0, .frame_instruction = 56, .frame_previous = 8,
     .frame_owner = 70, .code_instructions = 200, .code_first_traceable = 184, .first_shim_owner = 3,
     .thread_context = 208, .object_type = 8, .code_name = 128, .code_file = 112, .code_first_line = 68,
     .code_line_table = 136, .code_version = 92, .bytes_size = 16, .bytes_data = 32, .text_length = 16,
     .text_hash = 24, .text_state = 32, .text_ascii_data = 40, .text_data = 56, .text_kind_bit = 2,
     .type_flags = 168, .type_dict_offset = 288, .dict_keys = 32, .keys_count = 24, .keys_indices = 32,
     .values_items = 8, .frame_locals = 72, .managed_dict = 24, .frame_globals = 24, .tuple_items = 24},
    {.minor = 13, .free_threaded = 1, .thread_frame = 72, .frame_code = 0, .frame_instruction = 56,
     .frame_previous = 8, .frame_owner = 70, .code_instructions = 216, .code_first_traceable = 200,
     .first_shim_owner = 3, .thread_context = 208, .object_type = 24, .code_name = 144, .code_file = 128,
     .code_first_line = 84, .code_line_table = 152, .code_version = 108, .bytes_size = 32, .bytes_data = 48,
     .text_length = 32, .text_hash = 40, .text_state = 48, .text_ascii_data = 56, .text_data = 72,
     .text_kind_bit = 2, .type_flags = 184, .type_dict_offset = 304, .dict_keys = 48, .keys_count = 24,
     .keys_indices = 32, .values_items = 8, .frame_locals = 72, .managed_dict = 8, .frame_globals = 24,
     .tuple_items = 40},
    {.minor = 14, .thread_frame = 72, .frame_code = 0, .frame_instruction = 56, .frame_previous = 8,
     .frame_owner = 74, .code_instructions = 208, .code_first_traceable = 192, .first_shim_owner = 3,
     .thread_context = 208, .object_type = 8, .code_name = 128, .code_file = 112, .code_first_line = 68,
     .code_line_table = 136, .code_version = 92, .bytes_size = 16, .bytes_data = 32, .text_length = 16,
     .text_hash = 24, .text_state = 32, .text_ascii_data = 40, .text_data = 56, .text_kind_bit = 2,
     .type_flags = 168, .type_dict_offset = 288, .dict_keys = 32, .keys_count = 24, .keys_indices = 32,
     .values_items = 8, .frame_locals = 80, .managed_dict = 24, .frame_globals = 24, .tuple_items = 32},
    {.minor = 14, .free_threaded = 1, .thread_frame = 72, .frame_code = 0, .frame_instruction = 56,
     .frame_previous = 8, .frame_owner = 78, .code_instructions = 232, .code_first_traceable = 208,
     .first_shim_owner = 3, .thread_context = 208, .object_type = 24, .code_name = 144, .code_file = 128,
     .code_first_line = 84, .code_line_table = 152, .code_version = 108, .code_copies = 224,
     .frame_copy_index = 72, .bytes_size = 32, .bytes_data = 48, .text_length = 32, .text_hash = 40,
     .text_state = 48, .text_ascii_data = 56, .text_data = 72, .text_kind_bit = 8, .type_flags = 184,
     .type_dict_offset = 304, .dict_keys = 48, .keys_count = 24, .keys_indices = 32, .values_items = 8,
     .frame_locals = 80, .managed_dict = 8, .frame_globals = 24, .tuple_items = 48},
    {.minor = 15, .thread_frame = 72, .frame_code = 0, .frame_instruction = 56, .frame_previous = 8,
     .frame_owner = 74, .code_instructions = 208, .code_first_traceable = 192, .first_shim_owner = 3,
     .thread_context = 232, .object_type = 8, .code_name = 128, .code_file = 112, .code_first_line = 68,
     .code_line_table = 136, .code_version = 92, .bytes_size = 16, .bytes_data = 32, .text_length = 16,
     .text_hash = 24, .text_state = 32, .text_ascii_data = 40, .text_data = 56, .text_kind_bit = 2,
     .type_flags = 168, .type_dict_offset = 288, .dict_keys = 32, .keys_count = 24, .keys_indices = 32,
     .values_items = 8, .frame_locals = 80, .managed_dict = 24, .frame_globals = 24, .tuple_items = 32},
    {.minor = 15, .free_threaded = 1, .thread_frame = 72, .frame_code = 0, .frame_instruction = 56,
     .frame_previous = 8, .frame_owner = 78, .code_instructions = 232, .code_first_traceable = 208,
     .first_shim_owner = 3, .thread_context = 232, .object_type = 24, .code_name = 144, .code_file = 128,
     .code_first_line = 84, .code_line_table = 152, .code_version = 108, .code_copies = 224,
     .frame_copy_index = 72, .bytes_size = 32, .bytes_data = 48, .text_length = 32, .text_hash = 40,
     .text_state = 48, .text_ascii_data = 56, .text_data = 72, .text_kind_bit = 8, .type_flags = 184,
     .type_dict_offset = 304, .dict_keys = 48, .keys_count = 24, .keys_indices = 32, .values_items = 8,
     .frame_locals = 80, .managed_dict = 8, .frame_globals = 24, .tuple_items = 48},
    // clang-format on
};

bool python_is_later(const char *version) {
    return strverscmp(version, "3.15") > 0 && !python_layout_for(version);
}

const struct python_layout *python_layout_for(const char *version) {
    if (strncmp(version, "3.", 2) != 0)
        return NULL;
    char *rest;
    long minor = strtol(version + 2, &rest, 10);
    rest += strspn(rest, ".0123456789");
    if (*rest == 'a' || *rest == 'b') // the layout can change until the release candidates
        return NULL;
    bool free_threaded = strstr(version, "free-threading") != NULL;
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++)
        if (layouts[i].minor == minor && layouts[i].free_threaded == free_threaded)
            return &layouts[i];
    return NULL;
}
