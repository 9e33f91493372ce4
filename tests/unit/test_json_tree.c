// The tree must accept what jansson does, and read it as jansson does.
#include "base/json/tree.h"
#include "support.h"

#include <jansson.h>

enum { ROUNDS = 30000, MAX_VALUES = 256 };

static const char *const document =
    " {\"a\": [0, -0, 12, -345, 9223372036854775807, -9223372036854775808, 1.5, 2e3, -1E-2, [], {}],\r\n"
    "\t\"b\": {\"c\": true, \"d\": false, \"e\": null}, \"\": \"\\u00e9\\ud83d\\ude00\\n\\\"\\\\ "
    "\xc3\xa9\"} ";

static void assert_equal_trees(const struct json_value *root, json_t *expected_root) {
    struct {
        const struct json_value *value;
        json_t *expected;
    } pairs[MAX_VALUES] = {{root, expected_root}};
    for (size_t count = 1; count;) {
        const struct json_value *value = pairs[--count].value;
        json_t *expected = pairs[count].expected;
        static const json_type types[] = {JSON_NULL, JSON_FALSE,  JSON_TRUE,  JSON_INTEGER,
                                          JSON_REAL, JSON_STRING, JSON_ARRAY, JSON_OBJECT};
        assert_int_equal(types[value->kind], json_typeof(expected));
        assert_true(value->kind != IS_INTEGER || value->integer == json_integer_value(expected));
        assert_true(value->kind != IS_REAL || value->real == json_real_value(expected));
        if (value->kind == IS_STRING)
            assert_string_equal(value->string, json_string_value(expected));
        assert_int_equal(value->count, json_array_size(expected) + 2 * json_object_size(expected));
        for (size_t i = 0; i < json_array_size(expected); i++, count++) {
            pairs[count].value = json_tree_item(value, i);
            pairs[count].expected = json_array_get(expected, i);
        }
        for (void *at = json_object_iter(expected); at; at = json_object_iter_next(expected, at), count++) {
            pairs[count].value = json_tree_member(value, json_object_iter_key(at));
            pairs[count].expected = json_object_iter_value(at);
        }
    }
}

TEST(spoilt_text_gets_janssons_verdict) {
    static const char bytes[] = "{}[]:,\"\\ 019-+.eEabcdu\n\xc3\xff";
    size_t verdicts[2] = {0};
    random_seed(1);
    for (int round = 0; round < ROUNDS; round++) {
        char text[MAX_VALUES];
        size_t size = (size_t)(stpcpy(text, document) - text);
        for (int changes = round % 3; changes > 0; changes--) {
            size_t at = random_below((uint32_t)size);
            if (random_below(3))
                text[at] = bytes[random_below(sizeof bytes - 1)];
            else
                memmove(text + at, text + at + 1, --size - at);
        }
        struct json_tree tree;
        struct error error;
        bool accepted = json_tree_read(&tree, text, size, &error) == 0;
        json_t *expected = json_loadb(text, size, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, NULL);
        json_t *as_reals =
            json_loadb(text, size, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, NULL);
        assert_int_equal(accepted, as_reals != NULL);
        json_decref(as_reals);
        if (accepted && expected)
            assert_equal_trees(&tree.root, expected);
        verdicts[accepted]++;
        json_decref(expected);
        json_tree_free(&tree);
    }
    assert_true(verdicts[false] > ROUNDS / 4 && verdicts[true] > ROUNDS / 3);
}

static void assert_refused(const char *text, size_t size, const char *message) {
    struct json_tree tree;
    struct error error;
    assert_true(json_tree_read(&tree, text, size, &error) < 0);
    assert_string_equal(error.text, message);
    json_tree_free(&tree);
}

TEST(a_refusal_says_where_and_why) {
    assert_refused("[1,\n 2 3]", 9, "corrupt JSON at line 2, column 4: ',' or ']' is expected");
    assert_refused("[\"a\\", 4, "corrupt JSON at line 1, column 5: it is cut short");
    assert_refused("[]\0", 3, "corrupt JSON at line 1, column 3: something follows its end");
    char deep[1000];
    memset(deep, '[', sizeof deep);
    assert_refused(deep, sizeof deep, "corrupt JSON at line 1, column 257: it is nested over 256 deep");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spoilt_text_gets_janssons_verdict),
        cmocka_unit_test(a_refusal_says_where_and_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
