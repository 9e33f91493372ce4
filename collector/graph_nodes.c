#include "graph_nodes.h"

#include "profile.h"

// A node's records may come after it is destroyed, so age alone decides what goes.
enum { GENERATION = 1 << 18 };

struct node {
    uint64_t id;
    uint32_t stack;
};

static struct table recent = {.key_size = sizeof(uint64_t), .row_size = sizeof(struct node), .limit = NO_ID};
static struct table older;

void graph_nodes_note(uint64_t node, uint32_t stack) {
    if (stack == ROOT_STACK)
        return;
    if (recent.count == GENERATION) {
        table_clear(&older);
        older = recent;
        table_init(&recent, older.key_size, older.row_size, NO_ID);
    }
    uint32_t row = table_intern(&recent, &node);
    if (row != NO_ID)
        ((struct node *)table_row(&recent, row))->stack = stack;
}

uint32_t graph_nodes_find(uint64_t node) {
    uint32_t row = table_find(&recent, &node);
    if (row != NO_ID)
        return ((struct node *)table_row(&recent, row))->stack;
    row = table_find(&older, &node);
    uint32_t stack = row == NO_ID ? ROOT_STACK : ((struct node *)table_row(&older, row))->stack;
    graph_nodes_note(node, stack);
    return stack;
}
