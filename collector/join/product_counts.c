#include "collector/join/product_counts.h"

#include "base/hash.h"
#include "base/rounding.h"

// Sizes that change with each call must not use up the profile's samples. Past these, a shape has no sizes.
enum { MAX_SHAPES_OF_KERNEL = 8, MAX_FURTHER_SHAPES = 8192 };

struct shaped_stack {
    uint32_t kernel, batch, m, n, k, kind_and_type; // the key
    uint32_t stack;
};

struct kernel_shapes {
    uint32_t kernel; // the key
    uint32_t count;
};

void product_counts_init(struct product_counts *counts, struct profile *profile) {
    *counts = (struct product_counts){.profile = profile};
    table_init(&counts->stacks, offsetof(struct shaped_stack, stack), sizeof(struct shaped_stack), NO_ID);
    table_init(&counts->kernels, sizeof(uint32_t), sizeof(struct kernel_shapes), NO_ID);
}

void product_counts_free(struct product_counts *counts) {
    table_clear(&counts->stacks);
    table_clear(&counts->kernels);
}

static bool take_room(struct product_counts *counts, uint32_t kernel) {
    uint32_t row = table_intern(&counts->kernels, &kernel);
    struct kernel_shapes *shapes = row == NO_ID ? NULL : table_row(&counts->kernels, row);
    if (!shapes || shapes->count == MAX_SHAPES_OF_KERNEL ||
        (shapes->count && counts->further_shapes == MAX_FURTHER_SHAPES))
        return false;
    counts->further_shapes += shapes->count++ > 0;
    return true;
}

static struct shaped_stack key_of(uint32_t kernel, struct shape shape) {
    return (struct shaped_stack){
        kernel, shape.batch, shape.m, shape.n, shape.k, (uint32_t)shape.kind << 8 | shape.type, 0};
}

uint32_t product_counts_stack(struct product_counts *counts, uint32_t kernel, struct shape shape) {
    struct shaped_stack key = key_of(kernel, shape);
    uint32_t row = table_find(&counts->stacks, &key);
    if (row == NO_ID) {
        shape = take_room(counts, kernel) ? shape : (struct shape){.kind = shape.kind, shape.type};
        key = key_of(kernel, shape);
        row = table_intern(&counts->stacks, &key);
    }
    if (row == NO_ID)
        return kernel;
    struct shaped_stack *shaped = table_row(&counts->stacks, row);
    if (!shaped->stack)
        shaped->stack =
            profile_push_frame(counts->profile, kernel, shape_frame(shape, &(struct shape_name){""}));
    return shaped->stack == NO_ID ? kernel : shaped->stack;
}

// Under a budget each part has a weight of its own, since that is cut where its time would not fit.
static void settle(struct profile *profile, struct product_tally *tally) {
    int64_t left_ns = 0;
    for (size_t i = 0; i < tally->count; i++)
        left_ns += tally->parts[i].end_ns - tally->parts[i].start_ns + 1;
    for (const struct counted_work *part = tally->parts; part < tally->parts + tally->count && tally->flops;
         part++) {
        int64_t ns = part->end_ns - part->start_ns + 1;
        double share = (double)ns / (double)left_ns;
        int64_t flops = part_of(tally->flops, share);
        int64_t bytes = part_of(tally->operand_bytes, share);
        struct sparse_value values[] = {{METRIC_FLOPS, GIGA_PLACES, 0},
                                        {METRIC_OPERAND_BYTES, GIGA_PLACES, 0}};
        if (part->weight && !__builtin_mul_overflow(flops, part->weight, &values[0].value) &&
            !__builtin_mul_overflow(bytes, part->weight, &values[1].value))
            counted_work_add(profile, part, values, 2);
        tally->flops -= flops;
        tally->operand_bytes -= bytes;
        left_ns -= ns;
    }
    tally->count = 0;
}

void product_counts_add(struct product_counts *counts, const struct product *product, uint32_t replay_id,
                        const struct counted_work *kernel, bool multiplies) {
    struct product_tally *tally = &counts->open[hash_mix(replay_id, product->first_id) % OPEN_PRODUCTS];
    if (!tally->count || tally->first_id != product->first_id || tally->replay_id != replay_id) {
        settle(counts->profile, tally);
        *tally = (struct product_tally){product->first_id, .replay_id = replay_id};
    }
    // In a graph's loop it comes once for each turn.
    int64_t flops;
    int64_t bytes;
    if (!__builtin_add_overflow(product->flops, tally->flops, &flops) &&
        !__builtin_add_overflow(product->operand_bytes, tally->operand_bytes, &bytes)) {
        tally->flops = flops;
        tally->operand_bytes = bytes;
    }
    if (tally->multiplies && !multiplies)
        return;
    tally->count = multiplies && !tally->multiplies ? 0 : tally->count;
    tally->multiplies = multiplies;
    size_t at = 0;
    while (at < tally->count && at < MAX_PRODUCT_PARTS - 1 && tally->parts[at].stack != kernel->stack)
        at++;
    if (at == tally->count)
        tally->parts[tally->count++] = *kernel;
    else
        tally->parts[at].end_ns += kernel->end_ns - kernel->start_ns;
}

bool product_counts_settle(struct product_counts *counts, int64_t watermark_ns) {
    bool has_any = false;
    for (struct product_tally *tally = counts->open; tally < counts->open + OPEN_PRODUCTS; tally++) {
        if (tally->count && (tally->multiplies || tally->parts->end_ns < watermark_ns)) {
            settle(counts->profile, tally);
            has_any = true;
        }
    }
    return has_any;
}
