#include "exporters/report/json_builder.h"

#include <errno.h>

json_t *json_builder_set(struct json_builder *builder, json_t *object, const char *key, json_t *value) {
    if (json_object_set_new(object, key, value) == 0)
        return value;
    builder->failed = true;
    return NULL;
}

json_t *json_builder_append(struct json_builder *builder, json_t *array, json_t *value) {
    if (json_array_append_new(array, value) == 0)
        return value;
    builder->failed = true;
    return NULL;
}

void json_builder_set_losses(struct json_builder *builder, json_t *object, const struct profile *profile) {
    json_t *losses = json_builder_set(builder, object, "losses", json_object());
    for (enum loss loss = 0; loss < LOSSES; loss++)
        json_builder_set(builder, losses, loss_infos[loss].name, json_integer(profile_loss(profile, loss)));
}

int json_builder_finish(const struct json_builder *builder, json_t *root, FILE *out, size_t flags) {
    bool written = !builder->failed && json_dumpf(root, out, flags) == 0 && fputc('\n', out) != EOF;
    json_decref(root);
    return written || ferror(out) ? 0 : -ENOMEM;
}
