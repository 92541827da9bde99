/* Makes the library's allocations and I/O calls fail, by their number. */
#ifndef TESTS_FAULTS_INJECT_H
#define TESTS_FAULTS_INJECT_H

#include <stdbool.h>
#include <stddef.h>

typedef enum fault_kind {
    FAULT_NONE,
    FAULT_MEMORY,
    FAULT_IO,
    FAULT_SHORT /* a read, write or copy is interrupted, or moves only a part of its bytes */
} fault_kind;

typedef struct fault_plan {
    fault_kind kind;
    size_t at;            /* among the calls of that kind, from 0 */
    bool lasts;           /* the calls after it fail too */
    void (*meddle)(void); /* if set, this runs instead, and the call goes ahead */
} fault_plan;

void fault_arm(fault_plan planned);

/* Returns the name of the first call that was struck, or NULL. */
const char *fault_disarm(void);

#endif
