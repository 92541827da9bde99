/* Memory that work on one page needs, kept so that the next page allocates nothing. */
#ifndef PCOW_PAGE_WORKSPACE_H
#define PCOW_PAGE_WORKSPACE_H

#include <pthread.h>

#include "codec/codec.h"
#include "page/records.h"

/* A buffer of this size is worth more than the time that it takes to get it again. */
enum { PCOW_HUGE_BUFFER = 16 << 20 };

/* One thread uses it at a time. All zeros is a fresh one. */
typedef struct pcow_workspace {
    pcow_codec_contexts codecs;
    pcow_buffer stored;   /* the body last read, as the file has it */
    pcow_buffer inflated; /* the same, decompressed; `page` may borrow from either */
    pcow_bytes stream;    /* the part of `stored` that was compressed */
    pcow_records page;    /* what pcow_chunk_read gives */
    pcow_records patched; /* a page in the making */
    pcow_buffer body;     /* its body before compression */
    pcow_buffer packed;   /* and after */
    pcow_values gathered; /* values that were looked up by number */
    pcow_buffer changes;  /* those that fall in the page */
    pcow_records given;   /* the cells that they give */
    pcow_buffer kept;     /* pcow_kept: the bytes of its values that they leave alone */
    pcow_buffer scratch;
    struct pcow_workspaces *home; /* NULL unless it was taken from there */
    struct pcow_workspace *next;
} pcow_workspace;

void pcow_workspace_free(pcow_workspace *workspace);

/* Workspaces that the tasks of a call take turns with. */
typedef struct pcow_workspaces {
    pthread_mutex_t lock;
    pcow_workspace *idle;
} pcow_workspaces;

#define PCOW_NO_WORKSPACES ((pcow_workspaces){.lock = PTHREAD_MUTEX_INITIALIZER})

/* NULL when memory has run out. */
pcow_workspace *pcow_workspace_take(pcow_workspaces *workspaces);

/* The type of a local that is taken for the length of its scope. Huge buffers do not go back. */
#define PCOW_BORROWED_WORKSPACE PCOW_CLEANUP(pcow_workspace_give_back) pcow_workspace *
void pcow_workspace_give_back(pcow_workspace **taken);

/* All must have been returned. */
void pcow_workspaces_free(pcow_workspaces *workspaces);

#endif
