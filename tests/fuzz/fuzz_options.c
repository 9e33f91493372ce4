// The values of options and variables.
#include "base/decimal.h"
#include "base/parse.h"
#include "exporters/push/target.h"
#include "exporters/run_folder/run_folder.h"
#include "support.h"

#include <ctype.h>
#include <inttypes.h>

// `read` gives the same for the text in capitals and between blanks, and for its own result with `unit`.
static void require_amount(int64_t (*read)(const char *), const char *text, const char *unit) {
    int64_t amount = read(text);
    char *other;
    REQUIRE(amount >= -1 && asprintf(&other, " %s\t", text) > 0);
    for (char *at = other; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    REQUIRE(read(other) == amount);
    free(other);
    char plain[32];
    (void)snprintf(plain, sizeof plain, "%" PRId64 "%s", amount, unit);
    REQUIRE(read(plain) == amount);
}

static void require_as_strtod(const char *text) {
    struct decimal number;
    const char *rest = decimal_read(text, &number);
    if (!rest || *rest)
        return;
    double expected = strtod(text, NULL);
    double value = decimal_value(number);
    if (expected > 1e-200 && expected < 1e200)
        REQUIRE(value > expected * (1 - 1e-13) && value < expected * (1 + 1e-13));
    if (expected < 1e12)
        REQUIRE((double)decimal_times(number, 1) > expected - 0.501 &&
                (double)decimal_times(number, 1) < expected + 0.501);
}

static void require_target(const char *url) {
    static struct push_target target;
    struct error error = {0};
    if (!is_refusal(push_target_read(&target, url, NULL, NULL, &error), &error))
        REQUIRE(*target.url && !strpbrk(target.url, " \r\n") && !strpbrk(target.tenant, " \r\n"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    require_amount(parse_duration, text, "ns");
    require_amount(parse_size, text, "B");
    require_amount(parse_count, text, "");
    double percent = parse_percent(text);
    REQUIRE(percent >= 0 || percent == -1);
    require_as_strtod(text);
    require_target(text);
    struct label labels[MAX_USER_LABELS];
    struct error error = {0};
    int count = run_labels_parse(text, labels, &error);
    for (int i = 0; !is_refusal(count, &error) && i < count; i++)
        REQUIRE(run_label_check_key(labels[i].key, &error) == 0 && strlen(labels[i].value) < size);
    free(text);
    return 0;
}
