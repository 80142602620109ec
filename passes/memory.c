/* The memory plan: values whose lives do not overlap share a place in one slab. */
#include "passes/schedule.h"

#include <stdlib.h>

/* Sharing a place orders two kernels that could otherwise overlap, which a small value is not
 * worth. */
enum { ALIGNMENT = 1024, SMALL_BYTES = 1 << 20 };

typedef struct {
    int id, first, last; /* the groups that write it and last read it */
    size_t bytes, offset;
    struct FncWaits users;
} Life;

typedef FNC_LIST(Life *) Lives;

static int largest_first(const void *a, const void *b) {
    const Life *x = *(Life *const *)a, *y = *(Life *const *)b;
    return x->bytes != y->bytes ? (x->bytes < y->bytes ? 1 : -1) : x->id - y->id;
}

static void add_once(FncArena *arena, struct FncWaits *waits, int group) {
    FNC_EACH(old, *waits)
        if (*old == group) return;
    FNC_PUSH(arena, *waits, group);
}

/* Takes the lowest gap. `placed` is kept in order of offset. */
static void place(FncArena *arena, Lives *placed, Life *life) {
    FNC_EACH(each, *placed) {
        const Life *other = *each;
        if (life->bytes > SMALL_BYTES && (other->last < life->first || life->last < other->first))
            continue;
        if (life->offset + life->bytes <= other->offset) break;
        life->offset = FNC_MAX(life->offset, other->offset + other->bytes);
    }
    FNC_PUSH(arena, *placed, life);
    int at = placed->count - 1;
    for (; at > 0 && placed->at[at - 1]->offset > life->offset; at--)
        placed->at[at] = placed->at[at - 1];
    placed->at[at] = life;
}

/* A kernel that reuses a place waits for all that used it before. */
static void wait_for_reuse(FncArena *arena, FncMemoryPlan *plan, Lives placed) {
    for (int i = 0; i < placed.count; i++)
        for (int k = i + 1;
             k < placed.count && placed.at[k]->offset < placed.at[i]->offset + placed.at[i]->bytes;
             k++) {
            bool in_order = placed.at[i]->first < placed.at[k]->first;
            const Life *earlier = placed.at[in_order ? i : k], *later = placed.at[in_order ? k : i];
            FNC_EACH(user, earlier->users) add_once(arena, &plan->waits[later->first], *user);
        }
}

FncMemoryPlan fnc_plan_memory(FncArena *arena, const FncSchedule *schedule, const size_t *bytes) {
    int count = schedule->graph->nodes.count;
    FncMemoryPlan plan = {.offsets = FNC_NEW(arena, size_t, count),
                          .waits = FNC_NEW(arena, struct FncWaits, schedule->groups.count)};
    Life *lives = FNC_NEW(arena, Life, count);
    Lives wanting = {0}, placed = {0};
    for (int k = 0; k < schedule->groups.count; k++) {
        const FncGroup *group = &schedule->groups.at[k];
        if (group->fixed) continue;
        FNC_EACH(read, group->reads) {
            Life *life = &lives[(*read)->id];
            if (!life->users.count) continue;
            life->last = k;
            FNC_PUSH(arena, life->users, k);
            add_once(arena, &plan.waits[k], life->first);
        }
        FNC_EACH(write, group->writes) {
            int id = (*write)->id;
            lives[id] = (Life){.id = id,
                               .first = k,
                               .last = k,
                               .bytes = (size_t)fnc_round_up((int64_t)bytes[id], ALIGNMENT)};
            FNC_PUSH(arena, lives[id].users, k);
            if (bytes[id]) FNC_PUSH(arena, wanting, &lives[id]);
        }
    }
    if (wanting.count) qsort(wanting.at, (size_t)wanting.count, sizeof(Life *), largest_first);
    FNC_EACH(life, wanting) {
        place(arena, &placed, *life);
        plan.offsets[(*life)->id] = (*life)->offset;
        plan.bytes = FNC_MAX(plan.bytes, (*life)->offset + (*life)->bytes);
    }
    wait_for_reuse(arena, &plan, placed);
    return plan;
}
