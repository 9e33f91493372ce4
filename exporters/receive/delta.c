#include "exporters/receive/delta.h"

#include "base/gzip.h"

#include <errno.h>
#include <stdlib.h>

int delta_read(struct profile *delta, struct delta_id *id, const char *body, size_t size,
               struct error *error) {
    if (size > MAX_DELTA_BYTES)
        return error_set(error, -EFBIG, "over the limit of %d MiB", MAX_DELTA_BYTES >> 20);
    struct bytes plain = {0};
    int result = gzip_is_packed(body, size) ? gzip_unpack(body, size, MAX_DELTA_BYTES, &plain, error) : 0;
    if (result == 0)
        result = profile_json_read_delta(delta, id, plain.data ? plain.data : body,
                                         plain.data ? plain.size : size, error);
    free(plain.data);
    if (result == 0 && profile_has_metric(delta, METRIC_FOLDED))
        return error_set(error, -EINVAL, "folded counts have no known unit, so they cannot be added");
    return result;
}
