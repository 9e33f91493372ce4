#include "base/json/tree.h"

#include "base/prefix.h"
#include "base/utf8.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 256, SAFE_DIGITS = 18, FIRST_CAPACITY = 1024 };

// The items of one array or object.
struct json_block {
    struct json_block *next;
    struct json_value items[];
};

struct parser {
    struct json_tree *tree;
    char *at;          // in the tree's copy of the text, which ends in a zero byte
    const char *cause; // of the failure at `at`
    // The items so far of the containers that are open, each after a place for the container itself.
    struct json_value *pending;
    size_t count, capacity;
    size_t open[MAX_DEPTH], depth;
};

static const char no_memory[] = "";

static bool fail(struct parser *parser, const char *cause) {
    parser->cause = cause;
    return false;
}

static char peek(struct parser *parser) {
    while (*parser->at == ' ' || *parser->at == '\n' || *parser->at == '\r' || *parser->at == '\t')
        parser->at++;
    return *parser->at;
}

static bool push(struct parser *parser, struct json_value value) {
    if (parser->count == parser->capacity) {
        size_t capacity = parser->capacity ? parser->capacity * 2 : FIRST_CAPACITY;
        struct json_value *grown =
            capacity <= UINT32_MAX ? realloc(parser->pending, capacity * sizeof *grown) : NULL;
        if (!grown)
            return fail(parser, no_memory);
        parser->pending = grown;
        parser->capacity = capacity;
    }
    parser->pending[parser->count++] = value;
    return true;
}

// The string stays where it is in the text: without its escapes it can only be shorter.
static bool read_string(struct parser *parser) {
    char *start = parser->at + 1;
    char *end = start;
    bool escaped = false;
    unsigned char bits = 0;
    for (; *end != '"'; end++) {
        if (*end == '\\') {
            escaped = true;
            end++;
        }
        if ((unsigned char)*end < ' ') {
            parser->at = end;
            return fail(parser, "a control character in a string");
        }
        bits |= (unsigned char)*end;
    }
    if (bits > 0x7f && !utf8_is_valid(start, (size_t)(end - start)))
        return fail(parser, "a string that is not UTF-8");
    json_t *plain =
        escaped ? json_loadb(parser->at, (size_t)(end + 1 - parser->at), JSON_DECODE_ANY, NULL) : NULL;
    if (escaped && !plain)
        return fail(parser, "a string with a bad escape");
    *end = '\0';
    if (plain)
        memcpy(start, json_string_value(plain), json_string_length(plain) + 1);
    json_decref(plain);
    parser->at = end + 1;
    return push(parser, (struct json_value){IS_STRING, .string = start});
}

static bool read_number(struct parser *parser) {
    char *digits = parser->at + (*parser->at == '-');
    char *end = digits;
    int64_t magnitude = 0;
    for (; *end >= '0' && *end <= '9' && end - digits < SAFE_DIGITS; end++)
        magnitude = magnitude * 10 + (*end - '0');
    struct json_value value = {IS_INTEGER, .integer = digits == parser->at ? magnitude : -magnitude};
    bool goes_on = (*end >= '0' && *end <= '9') || *end == '.' || *end == 'e' || *end == 'E';
    if (end == digits || goes_on || (*digits == '0' && end > digits + 1)) {
        end += strspn(end, "0123456789.eE+-");
        json_t *number = json_loadb(parser->at, (size_t)(end - parser->at), JSON_DECODE_ANY, NULL);
        // JavaScript and Go spell out whole doubles up to 1e21.
        if (!number)
            number = json_loadb(parser->at, (size_t)(end - parser->at),
                                JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, NULL);
        if (!number)
            return fail(parser, "a number that is malformed or too large");
        value = json_is_real(number) ? (struct json_value){IS_REAL, .real = json_real_value(number)}
                                     : (struct json_value){IS_INTEGER, .integer = json_integer_value(number)};
        json_decref(number);
    }
    parser->at = end;
    return push(parser, value);
}

// Reads a value that has no parts, or opens one that has.
static bool begin_value(struct parser *parser) {
    static const char *const words[] = {[IS_NULL] = "null", [IS_FALSE] = "false", [IS_TRUE] = "true"};
    char first = peek(parser);
    if (first == '-' || (first >= '0' && first <= '9'))
        return read_number(parser);
    if (first == '"')
        return read_string(parser);
    if (first == '[' || first == '{') {
        if (parser->depth == MAX_DEPTH)
            return fail(parser, "it is nested over 256 deep");
        parser->at++;
        parser->open[parser->depth++] = parser->count;
        return push(parser, (struct json_value){.kind = first == '[' ? IS_ARRAY : IS_OBJECT});
    }
    for (enum json_kind kind = IS_NULL; kind <= IS_TRUE; kind++) {
        if (strncmp(parser->at, words[kind], strlen(words[kind])) == 0) {
            parser->at += strlen(words[kind]);
            return push(parser, (struct json_value){.kind = kind});
        }
    }
    return fail(parser, "a value is expected");
}

static int by_key(const void *left, const void *right) {
    return strcmp(((const struct json_value *)left)->string, ((const struct json_value *)right)->string);
}

static bool close_container(struct parser *parser) {
    struct json_value *container = &parser->pending[parser->open[--parser->depth]];
    size_t count = (size_t)(&parser->pending[parser->count] - (container + 1));
    parser->count -= count;
    struct json_block *block = count ? malloc(sizeof *block + count * sizeof *container) : NULL;
    if (count && !block)
        return fail(parser, no_memory);
    if (block) {
        block->next = parser->tree->blocks;
        parser->tree->blocks = block;
        container->items = memcpy(block->items, container + 1, count * sizeof *container);
        container->count = (uint32_t)count;
    }
    if (block && container->kind == IS_OBJECT) {
        qsort(block->items, count / 2, 2 * sizeof *container, by_key);
        for (size_t i = 2; i < count; i += 2)
            if (by_key(&block->items[i - 2], &block->items[i]) == 0)
                return fail(parser, "the object that ends here has a duplicate key");
    }
    parser->at++;
    return true;
}

static bool take(struct parser *parser, char wanted, const char *cause) {
    if (peek(parser) != wanted)
        return fail(parser, cause);
    parser->at++;
    return true;
}

// Closes the innermost container, or begins its next value.
static bool step(struct parser *parser) {
    size_t place = parser->open[parser->depth - 1];
    bool in_object = parser->pending[place].kind == IS_OBJECT;
    if (peek(parser) == (in_object ? '}' : ']'))
        return close_container(parser);
    if (place + 1 < parser->count &&
        !take(parser, ',', in_object ? "',' or '}' is expected" : "',' or ']' is expected"))
        return false;
    if (in_object && peek(parser) != '"')
        return fail(parser, "a key in quotes is expected");
    if (in_object && !(read_string(parser) && take(parser, ':', "':' is expected")))
        return false;
    return begin_value(parser);
}

static int explain(const char *text, size_t size, size_t offset, const char *cause, struct error *error) {
    size_t line = 1;
    size_t column = 1;
    for (size_t i = 0; i < offset; i++) {
        line += text[i] == '\n';
        column = text[i] == '\n' ? 1 : column + 1;
    }
    return error_set(error, -EINVAL, "corrupt JSON at line %zu, column %zu: %s", line, column,
                     offset == size ? "it is cut short" : cause);
}

// Whether the member of the outermost object that has just been read has one of the keys.
static bool has_just_read(const struct parser *parser, const char *const *keys, size_t count) {
    if (parser->depth != 1 || parser->pending[0].kind != IS_OBJECT || parser->count < 3)
        return false;
    for (size_t i = 0; i < count; i++)
        if (strcmp(parser->pending[parser->count - 2].string, keys[i]) == 0)
            return true;
    return false;
}

int json_tree_read(struct json_tree *tree, const char *text, size_t size, struct error *error) {
    return json_tree_read_until(tree, text, size, NULL, 0, error);
}

int json_tree_read_until(struct json_tree *tree, const char *text, size_t size, const char *const *keys,
                         size_t count, struct error *error) {
    *tree = (struct json_tree){.text = malloc(size + 1)};
    if (!tree->text)
        return error_from_code(error, -ENOMEM);
    *(char *)mempcpy(tree->text, text, size) = '\0';
    struct parser parser = {.tree = tree, .at = tree->text};
    parser.at += starts_with(tree->text, UTF8_MARK) ? strlen(UTF8_MARK) : 0;
    bool going = begin_value(&parser);
    bool has_enough = false;
    for (size_t found = 0; going && parser.depth && !has_enough;) {
        going = step(&parser);
        has_enough = going && count && has_just_read(&parser, keys, count) && ++found == count;
    }
    if (has_enough)
        going = close_container(&parser);
    else if (going && (peek(&parser) || parser.at != tree->text + size))
        going = fail(&parser, "something follows its end");
    if (going)
        tree->root = parser.pending[0];
    free(parser.pending);
    if (parser.cause == no_memory)
        return error_from_code(error, -ENOMEM);
    return going ? 0 : explain(text, size, (size_t)(parser.at - tree->text), parser.cause, error);
}

void json_tree_free(struct json_tree *tree) {
    for (struct json_block *next; tree->blocks; tree->blocks = next) {
        next = tree->blocks->next;
        free(tree->blocks);
    }
    free(tree->text);
}

const struct json_value *json_tree_member(const struct json_value *object, const char *key) {
    if (!json_tree_is(object, IS_OBJECT) || !object->count)
        return NULL;
    const struct json_value *found = bsearch(&(struct json_value){IS_STRING, .string = key}, object->items,
                                             object->count / 2, 2 * sizeof *object, by_key);
    return found ? found + 1 : NULL;
}

const char *json_tree_string(const struct json_value *string) {
    return json_tree_is(string, IS_STRING) ? string->string : NULL;
}
