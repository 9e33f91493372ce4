#include "collector/stacks/python/debug_offsets.h"

#include "collector/host/peek.h"
#include "collector/stacks/python/fields.h"

#include <dlfcn.h>
#include <string.h>

#define COOKIE "xdebugpy"

enum { WORD = sizeof(void *), MAX_WORDS = 256, MAX_SECTION_WORDS = 12 };
enum { VERSION_WORD = 1, FREE_THREADED_WORD = 2 };
// A section begins with its struct's size.
enum { SIZE };
enum { THREAD_PREVIOUS = 1, THREAD_FOLLOWING, THREAD_INTERPRETER, THREAD_FRAME };
enum { PREVIOUS = 1, EXECUTABLE, INSTRUCTION, LOCALS, OWNER, COPY_INDEX = 7 };
enum { FILE_NAME = 1, QUALIFIED_NAME = 3, LINE_TABLE, FIRST_LINE, INSTRUCTIONS = 9, COPIES };
enum { STATE = 1, LENGTH, ASCII_SIZE };
// From the stable ABI.
enum { MEMBERS_SLOT = 72, EMPTY_TEXT = 7 };

struct member {
    const char *name;
    int type;
    ptrdiff_t offset;
    int flags;
    const char *documentation;
};

struct search {
    uint64_t words[MAX_WORDS];
    struct python_layout *layout;
    uint64_t text_size;
};

static uint16_t basic_size(const struct python_layout *layout, const char *type_name) {
    const char *type = dlsym(RTLD_DEFAULT, type_name);
    return type ? (uint16_t)long_at(type, layout->object_type + 3 * WORD) : 0;
}

static uint16_t member_offset(const struct member *member, const char *name) {
    while (member && member->name && strcmp(member->name, name) != 0)
        member++;
    return member && member->name ? (uint16_t)member->offset : 0;
}

static bool read_types(struct python_layout *layout) {
    const char *code_type = dlsym(RTLD_DEFAULT, "PyCode_Type");
    const struct member *(*slot)(const void *, int) = dlsym(RTLD_DEFAULT, "PyType_GetSlot");
    if (!code_type || !slot ||
        pointer_at(code_type, layout->object_type) != dlsym(RTLD_DEFAULT, "PyType_Type"))
        return false;
    const struct member *members = slot(code_type, MEMBERS_SLOT);
    layout->code_file = member_offset(members, "co_filename");
    layout->code_name = member_offset(members, "co_qualname");
    layout->code_line_table = member_offset(members, "co_linetable");
    layout->code_first_line = member_offset(members, "co_firstlineno");
    layout->code_instructions = basic_size(layout, "PyCode_Type");
    layout->bytes_size = layout->text_length = layout->object_type + WORD;
    layout->bytes_data = basic_size(layout, "PyBytes_Type") - 1; // it counts the closing zero
    return layout->code_file && layout->code_name && layout->code_line_table && layout->code_first_line;
}

static bool is_thread(const uint64_t *words, const struct search *search) {
    (void)search;
    return !words[THREAD_PREVIOUS] && words[THREAD_FOLLOWING] == THREAD_NEXT &&
           words[THREAD_INTERPRETER] == THREAD_NEXT + WORD &&
           words[THREAD_FRAME] > words[THREAD_INTERPRETER] && words[THREAD_FRAME] < words[SIZE] &&
           words[THREAD_FRAME] % WORD == 0;
}

// The locals end the struct, and the owner is a byte among the words before them.
static bool is_frame(const uint64_t *words, const struct search *search) {
    (void)search;
    bool fits = words[LOCALS] + WORD == words[SIZE] && words[OWNER] % WORD && words[OWNER] < words[LOCALS];
    for (size_t i = PREVIOUS; i < LOCALS; i++)
        fits = fits && words[i] % WORD == 0 && words[i] < words[LOCALS] &&
               words[i] != words[i == INSTRUCTION ? PREVIOUS : i + 1];
    return fits;
}

static bool is_code(const uint64_t *words, const struct search *search) {
    const struct python_layout *layout = search->layout;
    return words[FILE_NAME] == layout->code_file && words[QUALIFIED_NAME] == layout->code_name &&
           words[LINE_TABLE] == layout->code_line_table && words[FIRST_LINE] == layout->code_first_line &&
           (!layout->free_threaded || words[INSTRUCTIONS] == layout->code_instructions);
}

// Its hash lies between its length and its state.
static bool is_text(const uint64_t *words, const struct search *search) {
    return words[SIZE] == search->text_size && words[LENGTH] == search->layout->text_length &&
           words[STATE] == words[LENGTH] + 2UL * WORD && words[ASCII_SIZE] > words[STATE] &&
           words[ASCII_SIZE] < words[SIZE];
}

static const uint64_t *find_section(const struct search *search,
                                    bool (*fits)(const uint64_t *words, const struct search *search)) {
    const uint64_t *found = NULL;
    for (const uint64_t *words = search->words; words < search->words + MAX_WORDS - MAX_SECTION_WORDS;
         words++) {
        if (!fits(words, search))
            continue;
        if (found)
            return NULL;
        found = words;
    }
    return found;
}

static bool reads_empty_text(const struct python_layout *layout) {
    enum { COMPACT_ASCII = 0x19, KIND_BITS = 0x1f };
    const char *(*constant)(unsigned) = dlsym(RTLD_DEFAULT, "Py_GetConstantBorrowed");
    const char *empty = constant ? constant(EMPTY_TEXT) : NULL;
    return empty && ((uint32_t)int_at(empty, layout->text_state) >> layout->text_kind_bit & KIND_BITS) ==
                        COMPACT_ASCII;
}

bool python_layout_from_debug_offsets(struct python_layout *layout) {
    struct search search = {.layout = layout};
    const char *runtime = dlsym(RTLD_DEFAULT, "_PyRuntime");
    if (!runtime || !peek(search.words, runtime, sizeof search.words) ||
        memcmp(search.words, COOKIE, strlen(COOKIE)) != 0)
        return false;
    bool is_free = search.words[FREE_THREADED_WORD];
    *layout = (struct python_layout){.minor = (uint8_t)(search.words[VERSION_WORD] >> 16),
                                     .free_threaded = is_free,
                                     .object_type = is_free ? 3 * WORD : WORD,
                                     .text_kind_bit = is_free ? 8 : 2,
                                     .first_shim_owner = 3};
    if (!read_types(layout))
        return false;
    search.text_size = basic_size(layout, "PyUnicode_Type");
    const uint64_t *thread = find_section(&search, is_thread);
    const uint64_t *frame = find_section(&search, is_frame);
    const uint64_t *code = find_section(&search, is_code);
    const uint64_t *text = find_section(&search, is_text);
    if (!thread || !frame || !code || !text)
        return false;
    layout->thread_frame = (uint16_t)thread[THREAD_FRAME];
    layout->frame_previous = (uint16_t)frame[PREVIOUS];
    layout->frame_code = (uint16_t)frame[EXECUTABLE];
    layout->frame_instruction = (uint16_t)frame[INSTRUCTION];
    layout->frame_owner = (uint16_t)frame[OWNER];
    layout->frame_copy_index = is_free ? (uint16_t)frame[COPY_INDEX] : 0;
    layout->code_copies = is_free ? (uint16_t)code[COPIES] : 0;
    layout->text_hash = layout->text_length + WORD;
    layout->text_state = (uint16_t)text[STATE];
    layout->text_ascii_data = (uint16_t)text[ASCII_SIZE];
    layout->text_data = (uint16_t)(text[SIZE] - WORD);
    return reads_empty_text(layout) && layout->frame_copy_index < frame[LOCALS] &&
           layout->code_copies < layout->code_instructions;
}
