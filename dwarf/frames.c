#include "dwarf/frames.h"

#include "base/prefix.h"

#include <dwarf.h>
#include <stdio.h>
#include <string.h>

enum { MAX_NAME = 8192, MAX_SCOPES = 16, MAX_LINKS = 8 };

struct place {
    const char *file;
    Dwarf_Word line;
};

static const char *text_of(Dwarf_Die *entry, unsigned attribute) {
    return dwarf_formstring(dwarf_attr_integrate(entry, attribute, &(Dwarf_Attribute){0}));
}

static Dwarf_Die declaration_of(Dwarf_Die entry) {
    Dwarf_Attribute link;
    for (int i = 0; i < MAX_LINKS && (dwarf_attr(&entry, DW_AT_abstract_origin, &link) ||
                                      dwarf_attr(&entry, DW_AT_specification, &link));
         i++)
        dwarf_formref_die(&link, &entry);
    return entry;
}

// A lambda's type has no name, or with GCC one in angle brackets.
static const char *scope_name(Dwarf_Die *scope) {
    const char *name = text_of(scope, DW_AT_name);
    if (dwarf_tag(scope) == DW_TAG_namespace)
        return name ? name : "(anonymous namespace)";
    return name && *name != '<' ? name : "{lambda()}";
}

// Compilers give no mangled name to what is local to a unit, such as a template that is applied to a lambda.
// A procedure within another goes by its own name.
static void name_function(struct debug_info *info, Dwarf_Die *function, char name[MAX_NAME]) {
    const char *mangled = text_of(function, DW_AT_linkage_name);
    mangled = mangled ? mangled : text_of(function, DW_AT_MIPS_linkage_name);
    const char *parts[MAX_SCOPES] = {mangled && starts_with(mangled, "_Z") ? mangled
                                                                           : text_of(function, DW_AT_name)};
    size_t count = *parts != NULL;
    for (Dwarf_Die scope = declaration_of(*function);
         count && *parts != mangled && count < MAX_SCOPES && debug_info_parent(info, &scope);
         scope = declaration_of(scope))
        if (count > 1 || dwarf_tag(&scope) != DW_TAG_subprogram)
            parts[count++] = scope_name(&scope);
        else
            break;
    *name = '\0';
    for (size_t length = 0; count-- && length < MAX_NAME;)
        length += (size_t)snprintf(name + length, MAX_NAME - length, "%s%s", parts[count], count ? "::" : "");
}

static struct place call_site_of(Dwarf_Die *inlined) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    Dwarf_Die root;
    Dwarf_Files *files;
    struct place place = {0};
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &number) == 0 &&
        dwarf_diecu(inlined, &root, NULL, NULL) && dwarf_getsrcfiles(&root, &files, NULL) == 0)
        place.file = dwarf_filesrc(files, number, NULL, NULL);
    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &place.line);
    return place;
}

static struct place line_at(Dwarf_Die *unit, Dwarf_Addr address) {
    Dwarf_Line *line = dwarf_getsrc_die(unit, address);
    int number = 0;
    dwarf_lineno(line, &number);
    return (struct place){dwarf_linesrc(line, NULL, NULL), (Dwarf_Word)number};
}

// Replaces a function with the next that is inlined in it at the address. False if there is none.
static bool enter_inlined(Dwarf_Die *scope, Dwarf_Addr address) {
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end;) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram || dwarf_haspc(&child, address) != 1) {
            end = dwarf_siblingof(&child, &child);
        } else if (tag == DW_TAG_inlined_subroutine) {
            *scope = child;
            return true;
        } else {
            end = dwarf_child(&child, &child);
        }
    }
    return false;
}

// As it was where it was compiled, so this machine's links say nothing of it.
static void make_path(char path[PATH_MAX], const char *folder, const char *file) {
    bool is_relative = *file != '/' && folder;
    (void)snprintf(path, PATH_MAX, "%s%s%s", is_relative ? folder : "", is_relative ? "/" : "", file);
    for (char *dots = path; (dots = strstr(dots, "/./"));)
        memmove(dots, dots + 2, strlen(dots + 2) + 1);
    for (char *dots; (dots = strstr(path, "/../"));) {
        char *parent = memrchr(path, '/', (size_t)(dots - path));
        if (!parent)
            return;
        memmove(parent, dots + 3, strlen(dots + 3) + 1);
    }
}

size_t frames_at(struct debug_info *info, Dwarf_Addr address, struct dwarf_answer *answer) {
    Dwarf_Die unit;
    Dwarf_Die scope;
    size_t size = 0;
    for (bool goes_on = debug_info_find(info, address, &unit, &scope);
         goes_on && answer->count < MAX_INLINED && size + MAX_NAME + PATH_MAX <= MAX_ANSWER_TEXT;) {
        char *name = answer->text + size;
        name_function(info, &scope, name);
        goes_on = enter_inlined(&scope, address);
        struct place place = goes_on ? call_site_of(&scope) : line_at(&unit, address);
        char *path = name + strlen(name) + 1;
        *path = '\0';
        if (place.file && place.line)
            make_path(path, text_of(&unit, DW_AT_comp_dir), place.file);
        answer->is_julia = dwarf_srclang(&unit) == DW_LANG_Julia;
        answer->lines[answer->count++] = (uint32_t)place.line;
        size = (size_t)(path + strlen(path) + 1 - answer->text);
    }
    return size;
}
