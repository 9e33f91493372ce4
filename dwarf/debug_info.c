#include "dwarf/debug_info.h"

#include "base/table.h"
#include "dwarf/sections.h"

#include <dwarf.h>
#include <stdlib.h>

enum { MAX_DEPTH = 256 };

struct range {
    Dwarf_Addr start, end; // the key
    Dwarf_Die entry;
};

struct unit {
    const void *root;       // the key
    struct table functions; // of ranges
};

struct link {
    const void *child; // the key
    Dwarf_Die parent;
};

struct debug_info {
    struct table unit_ranges, read_units, parents;
};

// The linker leaves what it has discarded at address 0.
static void add_ranges(struct table *ranges, Dwarf_Die *entry) {
    struct range range = {.entry = *entry};
    Dwarf_Addr base;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &range.start, &range.end)) > 0;) {
        uint32_t known = ranges->count;
        if (range.start && table_intern(ranges, &range) == known)
            *(struct range *)table_row(ranges, known) = range;
    }
}

static bool find_range(const struct table *ranges, Dwarf_Addr address, Dwarf_Die *entry) {
    for (uint32_t id = 0; id < ranges->count; id++) {
        const struct range *range = table_row(ranges, id);
        if (range->start <= address && address < range->end) {
            *entry = range->entry;
            return true;
        }
    }
    return false;
}

enum dwarf_status debug_info_open(const struct debug_file *file, struct debug_info **info) {
    Dwarf *dwarf;
    enum dwarf_status status = sections_open(file, &dwarf);
    struct debug_info *opened = status == DWARF_READ ? malloc(sizeof *opened) : NULL;
    if (!opened)
        return status == DWARF_READ ? DWARF_TOO_LARGE : status;
    table_init(&opened->unit_ranges, offsetof(struct range, entry), sizeof(struct range), NO_ID);
    table_init(&opened->read_units, sizeof(void *), sizeof(struct unit), NO_ID);
    table_init(&opened->parents, sizeof(void *), sizeof(struct link), NO_ID);
    Dwarf_Die root;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;)
        add_ranges(&opened->unit_ranges, &root);
    *info = opened;
    return opened->unit_ranges.count ? DWARF_READ : DWARF_UNREADABLE;
}

static bool is_named_scope(int tag) {
    return tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
           tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

// `scope` is the innermost named one that holds the children, or NULL.
// NOLINTNEXTLINE(misc-no-recursion): as deep as MAX_DEPTH
static void read_children(struct debug_info *info, struct table *functions, Dwarf_Die *parent,
                          const Dwarf_Die *scope, int depth) {
    Dwarf_Die child;
    for (int end = depth == MAX_DEPTH || dwarf_child(parent, &child); !end;
         end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        uint32_t link =
            scope && is_named_scope(tag) ? table_intern(&info->parents, (void *)&child.addr) : NO_ID;
        if (link != NO_ID)
            ((struct link *)table_row(&info->parents, link))->parent = *scope;
        if (tag == DW_TAG_subprogram)
            add_ranges(functions, &child);
        if (is_named_scope(tag) || tag == DW_TAG_lexical_block)
            read_children(info, functions, &child, is_named_scope(tag) ? &child : scope, depth + 1);
    }
}

// Returns its functions, or NULL without memory.
static const struct table *read_unit(struct debug_info *info, Dwarf_Die *root) {
    uint32_t known = info->read_units.count;
    uint32_t id = table_intern(&info->read_units, (void *)&root->addr);
    struct unit *unit = id == NO_ID ? NULL : table_row(&info->read_units, id);
    if (unit && id == known) {
        table_init(&unit->functions, offsetof(struct range, entry), sizeof(struct range), NO_ID);
        read_children(info, &unit->functions, root, NULL, 0);
    }
    return unit ? &unit->functions : NULL;
}

bool debug_info_find(struct debug_info *info, Dwarf_Addr address, Dwarf_Die *unit, Dwarf_Die *function) {
    Dwarf_Die split;
    uint8_t type;
    if (!find_range(&info->unit_ranges, address, unit) ||
        dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) != 0)
        return false;
    const struct table *functions = read_unit(info, type == DW_UT_skeleton && split.addr ? &split : unit);
    return functions && find_range(functions, address, function);
}

bool debug_info_parent(struct debug_info *info, Dwarf_Die *entry) {
    Dwarf_Die root;
    uint32_t link = dwarf_diecu(entry, &root, NULL, NULL) && read_unit(info, &root)
                        ? table_find(&info->parents, (void *)&entry->addr)
                        : NO_ID;
    if (link != NO_ID)
        *entry = ((struct link *)table_row(&info->parents, link))->parent;
    return link != NO_ID;
}
