// The Linux Standard Base gives the form of .eh_frame, DWARF its instructions, and Arm's ABI their additions.
#include "collector/stacks/native/eh_frame.h"

#include "collector/host/loaded_objects.h"

#include <string.h>
#include <sys/prctl.h>

enum { MAX_REMEMBERED = 4, MAX_TERMS = 8, VECTOR_GRANULES = 46, CONSTANT = -1 };

enum encoding {
    AS_WORD,
    AS_UNSIGNED_LEB,
    AS_U16,
    AS_U32,
    AS_U64,
    AS_SIGNED_LEB = 9,
    AS_S16,
    AS_S32,
    AS_S64,
    FORM_BITS = 0x0f,
    FROM_HERE = 0x10,
    FROM_TABLE = 0x30,
    ORIGIN_BITS = 0x70
};

enum instruction {
    NOTHING = 0x00,
    ADVANCE_1 = 0x02,
    ADVANCE_2,
    ADVANCE_4,
    SAVE_EXTENDED,
    RESTORE_EXTENDED,
    UNDEFINE,
    KEEP,
    COPY,
    REMEMBER,
    RECALL,
    TOP,
    TOP_REGISTER,
    TOP_OFFSET,
    TOP_EXPRESSION,
    SAVE_EXPRESSION,
    SAVE_SIGNED,
    TOP_SIGNED,
    TOP_OFFSET_SIGNED,
    TOGGLE_SIGNING = 0x2d,
    ARGUMENTS_SIZE,
    // These three hold their first operand.
    ADVANCE = 0x40,
    SAVE = 0x80,
    RESTORE = 0xc0,
    OPERAND_BITS = 0x3f
};

enum operation_code {
    PUSH_U8 = 0x08,
    PUSH_S64 = 0x0f,
    PUSH_UNSIGNED,
    PUSH_SIGNED,
    MINUS = 0x1c,
    TIMES = 0x1e,
    PLUS = 0x22,
    PLUS_UNSIGNED,
    PUSH_0 = 0x30,
    PUSH_31 = 0x4f,
    PUSH_REGISTER_0 = 0x70,
    PUSH_REGISTER_31 = 0x8f,
    PUSH_REGISTER = 0x92
};

// Once it has failed, it reads zeros.
struct reader {
    const uint8_t *at, *end;
    bool failed;
};

// What the functions of a library have in common.
struct preamble {
    uint64_t code_unit;
    int64_t data_unit;
    uint8_t address_encoding;
    bool has_extras;
    struct frame_rules rules;
};

static const uint8_t *skip(struct reader *reader, uint64_t size) {
    reader->failed = reader->failed || size > (size_t)(reader->end - reader->at);
    const uint8_t *start = reader->at;
    reader->at = reader->failed ? reader->end : start + size;
    return start;
}

static struct reader read_block(struct reader *reader, uint64_t size) {
    const uint8_t *start = skip(reader, size);
    return (struct reader){start, reader->at, reader->failed};
}

static uint64_t extend_sign(uint64_t value, size_t bits) {
    return bits < 64 && (value >> (bits - 1) & 1) ? value | UINT64_MAX << bits : value;
}

static uint64_t read_fixed(struct reader *reader, size_t size, bool is_signed) {
    uint64_t value = 0;
    const uint8_t *bytes = skip(reader, size);
    if (!reader->failed)
        memcpy(&value, bytes, size);
    return is_signed ? extend_sign(value, 8 * size) : value;
}

static uint8_t read_byte(struct reader *reader) {
    return (uint8_t)read_fixed(reader, 1, false);
}

static uint64_t read_leb(struct reader *reader, bool is_signed) {
    uint64_t value = 0;
    size_t bits = 0;
    for (uint8_t byte = 0x80; byte & 0x80; bits += 7) {
        byte = read_byte(reader);
        value |= bits < 64 ? (uint64_t)(byte & 0x7f) << bits : 0;
    }
    return is_signed ? extend_sign(value, bits) : value;
}

static uint64_t read_encoded(struct reader *reader, uint8_t encoding) {
    static const uint8_t sizes[FORM_BITS + 1] = {[AS_WORD] = 8, [AS_U16] = 2, [AS_U32] = 4, [AS_U64] = 8,
                                                 [AS_S16] = 2,  [AS_S32] = 4, [AS_S64] = 8};
    uintptr_t origin = (encoding & ORIGIN_BITS) == FROM_HERE ? (uintptr_t)reader->at : 0;
    uint8_t form = encoding & FORM_BITS;
    if (form == AS_UNSIGNED_LEB || form == AS_SIGNED_LEB)
        return origin + read_leb(reader, form == AS_SIGNED_LEB);
    reader->failed = reader->failed || !sizes[form] || (encoding & ORIGIN_BITS) > FROM_HERE;
    return reader->failed ? 0 : origin + read_fixed(reader, sizes[form], form > AS_SIGNED_LEB);
}

static struct place place_at(uint64_t base, uint64_t offset) {
    return (struct place){base < RULE_REGISTERS ? (int32_t)base : NOT_UNDERSTOOD, (int32_t)offset};
}

static struct place read_register_term(struct reader *reader, uint64_t number) {
    int32_t offset = (int32_t)read_leb(reader, true);
    int vector = number == VECTOR_GRANULES ? prctl(PR_SVE_GET_VL, 0, 0, 0, 0) : -1;
    return vector < 0 ? place_at(number, (uint64_t)offset)
                      : (struct place){CONSTANT, (vector & PR_SVE_VL_LEN_MASK) / 8 + offset};
}

static struct place combine(uint8_t code, struct place left, struct place right) {
    uint32_t a = (uint32_t)left.offset;
    uint32_t b = (uint32_t)right.offset;
    if (code == PLUS && (left.base == CONSTANT || right.base == CONSTANT))
        return (struct place){left.base == CONSTANT ? right.base : left.base, (int32_t)(a + b)};
    if (code == MINUS && right.base == CONSTANT)
        return (struct place){left.base, (int32_t)(a - b)};
    bool is_product = code == TIMES && left.base == CONSTANT && right.base == CONSTANT;
    return (struct place){is_product ? CONSTANT : NOT_UNDERSTOOD, (int32_t)(a * b)};
}

// Frames that hold SVE's vectors are described by sums with the vectors' length, which is fixed for a thread.
// So each of their expressions comes down to a register and an offset.
static struct place read_expression(struct reader *outer) {
    struct reader reader = read_block(outer, read_leb(outer, false));
    struct place terms[MAX_TERMS] = {{FRAME_TOP, 0}};
    struct place *last = terms;
    while (reader.at < reader.end) {
        uint8_t code = read_byte(&reader);
        if (last == terms + MAX_TERMS - 1)
            return (struct place){NOT_UNDERSTOOD, 0};
        if (code >= PUSH_0 && code <= PUSH_31) {
            *++last = (struct place){CONSTANT, code - PUSH_0};
        } else if (code >= PUSH_U8 && code <= PUSH_S64) {
            size_t size = (size_t)1 << (code - PUSH_U8) / 2;
            *++last = (struct place){CONSTANT, (int32_t)read_fixed(&reader, size, code % 2)};
        } else if (code == PUSH_UNSIGNED || code == PUSH_SIGNED) {
            *++last = (struct place){CONSTANT, (int32_t)read_leb(&reader, code == PUSH_SIGNED)};
        } else if (code >= PUSH_REGISTER_0 && code <= PUSH_REGISTER_31) {
            *++last = read_register_term(&reader, code - PUSH_REGISTER_0);
        } else if (code == PUSH_REGISTER) {
            *++last = read_register_term(&reader, read_leb(&reader, false));
        } else if (code == PLUS_UNSIGNED) {
            *last = combine(PLUS, *last, (struct place){CONSTANT, (int32_t)read_leb(&reader, false)});
        } else if (last > terms && (code == PLUS || code == MINUS || code == TIMES)) {
            last--;
            *last = combine(code, last[0], last[1]);
        } else {
            reader.failed = true;
            break;
        }
    }
    return reader.failed || last->base == CONSTANT ? (struct place){NOT_UNDERSTOOD, 0} : *last;
}

static uint64_t read_scaled(struct reader *reader, const struct preamble *preamble, bool is_signed) {
    return read_leb(reader, is_signed) * (uint64_t)preamble->data_unit;
}

// Returns false if the instruction is not about a register's place.
static bool move_register(struct reader *reader, uint8_t code, const struct preamble *preamble,
                          struct frame_rules *rules) {
    bool holds_number = code >= SAVE;
    if (!holds_number && (code < SAVE_EXTENDED || code > COPY) && code != SAVE_EXPRESSION &&
        code != SAVE_SIGNED)
        return false;
    uint64_t number = holds_number ? code & OPERAND_BITS : read_leb(reader, false);
    struct place place = {code == UNDEFINE ? NOWHERE : UNCHANGED, 0};
    if (code >= RESTORE || code == RESTORE_EXTENDED)
        place = preamble->rules.saved[number % RULE_REGISTERS];
    else if (code >= SAVE || code == SAVE_EXTENDED || code == SAVE_SIGNED)
        place = (struct place){FRAME_TOP, (int32_t)read_scaled(reader, preamble, code == SAVE_SIGNED)};
    else if (code == SAVE_EXPRESSION)
        place = read_expression(reader);
    else if (code == COPY && read_leb(reader, false) != number)
        place.base = NOT_UNDERSTOOD;
    if (number < RULE_REGISTERS) // the others are vectors
        rules->saved[number] = place;
    return true;
}

// Returns false if the instruction is not about the frame's top.
static bool move_top(struct reader *reader, uint8_t code, const struct preamble *preamble,
                     struct place *top) {
    if (code == TOP || code == TOP_SIGNED || code == TOP_REGISTER)
        top->base = place_at(read_leb(reader, false), 0).base;
    if (code == TOP || code == TOP_OFFSET)
        top->offset = (int32_t)read_leb(reader, false);
    else if (code == TOP_SIGNED || code == TOP_OFFSET_SIGNED)
        top->offset = (int32_t)read_scaled(reader, preamble, true);
    else if (code == TOP_EXPRESSION)
        *top = read_expression(reader);
    else
        return code == TOP_REGISTER;
    return true;
}

// Carries out the instructions for the first `offset` bytes of a function.
static bool follow(struct reader *reader, const struct preamble *preamble, uint64_t offset,
                   struct frame_rules *rules) {
    struct frame_rules remembered[MAX_REMEMBERED];
    size_t depth = 0;
    for (uint64_t reached = 0; reached <= offset && reader->at < reader->end;) {
        uint8_t code = read_byte(reader);
        if (code >= ADVANCE && code < SAVE)
            reached += (code & OPERAND_BITS) * preamble->code_unit;
        else if (code >= ADVANCE_1 && code <= ADVANCE_4)
            reached += read_fixed(reader, (size_t)1 << (code - ADVANCE_1), false) * preamble->code_unit;
        else if (code == REMEMBER && depth < MAX_REMEMBERED)
            remembered[depth++] = *rules;
        else if (code == RECALL && depth)
            *rules = remembered[--depth];
        else if (code == ARGUMENTS_SIZE)
            read_leb(reader, false);
        else if (code != NOTHING && code != TOGGLE_SIGNING && !move_register(reader, code, preamble, rules) &&
                 !move_top(reader, code, preamble, &rules->top))
            return false;
    }
    return !reader->failed;
}

static struct reader open_entry(const struct object *object, const uint8_t *entry) {
    struct reader rest = {entry, (const uint8_t *)object->end, !object_holds(object, entry)};
    return read_block(&rest, read_fixed(&rest, sizeof(uint32_t), false));
}

static bool read_preamble(struct reader reader, struct preamble *preamble) {
    skip(&reader, sizeof(uint32_t));
    uint8_t version = read_byte(&reader);
    struct reader letters = reader;
    while (read_byte(&reader))
        continue;
    *preamble = (struct preamble){.code_unit = read_leb(&reader, false), .rules.top.base = NOT_UNDERSTOOD};
    preamble->data_unit = (int64_t)read_leb(&reader, true);
    uint64_t return_register = version == 1 ? read_byte(&reader) : read_leb(&reader, false);
    preamble->rules.return_register = (uint32_t)return_register;
    uint8_t letter = read_byte(&letters);
    preamble->has_extras = letter == 'z';
    struct reader extras = read_block(&reader, preamble->has_extras ? read_leb(&reader, false) : 0);
    for (; letter; letter = read_byte(&letters)) {
        if (letter == 'R')
            preamble->address_encoding = read_byte(&extras);
        else if (letter == 'P')
            read_encoded(&extras, read_byte(&extras));
        else if (letter == 'L')
            read_byte(&extras);
        else if (letter == 'S')
            preamble->rules.is_signal_frame = true;
        else if (!strchr("zBG", letter)) // the last two: a second key for signing, and a tagged stack
            return false;
    }
    for (size_t i = 0; i < RULE_REGISTERS; i++)
        preamble->rules.saved[i].base = UNCHANGED;
    return !extras.failed && return_register < RULE_REGISTERS &&
           follow(&reader, preamble, UINT64_MAX, &preamble->rules);
}

// Returns the entry of the last function that starts at or before `pc`, or NULL.
static const uint8_t *find_entry(const struct object *object, uintptr_t pc) {
    const ElfW(Phdr) *segment = object->segments;
    while (segment < object->segments_end && segment->p_type != PT_GNU_EH_FRAME)
        segment++;
    if (segment == object->segments_end)
        return NULL;
    const uint8_t *table = (const uint8_t *)(object->base + segment->p_vaddr);
    struct reader reader = {table, table + segment->p_memsz, false};
    uint8_t version = read_byte(&reader);
    uint8_t address_encoding = read_byte(&reader);
    uint8_t count_encoding = read_byte(&reader);
    uint8_t row_encoding = read_byte(&reader);
    read_encoded(&reader, address_encoding);
    size_t count = (uint32_t)read_encoded(&reader, count_encoding);
    const struct row {
        int32_t function, entry;
    } *rows = (const void *)skip(&reader, count * sizeof *rows);
    if (reader.failed || version != 1 || row_encoding != (FROM_TABLE | AS_S32))
        return NULL;
    size_t before = 0;
    while (before < count) {
        size_t middle = before + (count - before) / 2;
        if ((uintptr_t)(table + rows[middle].function) <= pc)
            before = middle + 1;
        else
            count = middle;
    }
    return before ? table + rows[before - 1].entry : NULL;
}

bool eh_frame_find(uintptr_t pc, struct frame_rules *rules) {
    struct object object;
    const uint8_t *entry = objects_find((const void *)pc, &object) ? find_entry(&object, pc) : NULL;
    if (!entry)
        return false;
    struct reader reader = open_entry(&object, entry);
    const uint8_t *here = reader.at;
    struct preamble preamble;
    if (!read_preamble(open_entry(&object, here - read_fixed(&reader, sizeof(uint32_t), false)), &preamble))
        return false;
    uint64_t offset = pc - read_encoded(&reader, preamble.address_encoding);
    uint64_t size = read_encoded(&reader, preamble.address_encoding & FORM_BITS);
    if (preamble.has_extras)
        skip(&reader, read_leb(&reader, false));
    *rules = preamble.rules;
    return offset < size && follow(&reader, &preamble, offset, rules);
}
