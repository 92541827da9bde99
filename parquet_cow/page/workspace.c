#include "page/workspace.h"

#include <stdlib.h>

void pcow_workspace_free(pcow_workspace *workspace) {
    pcow_codec_contexts_free(&workspace->codecs);
    pcow_buffer_free(&workspace->stored);
    pcow_buffer_free(&workspace->inflated);
    pcow_records_free(&workspace->page);
    pcow_records_free(&workspace->patched);
    pcow_buffer_free(&workspace->body);
    pcow_buffer_free(&workspace->packed);
    pcow_values_free(&workspace->gathered);
    pcow_buffer_free(&workspace->changes);
    pcow_records_free(&workspace->given);
    pcow_buffer_free(&workspace->kept);
    pcow_buffer_free(&workspace->scratch);
}

pcow_workspace *pcow_workspace_take(pcow_workspaces *workspaces) {
    pthread_mutex_lock(&workspaces->lock);
    pcow_workspace *taken = workspaces->idle;
    if (taken)
        workspaces->idle = taken->next;
    pthread_mutex_unlock(&workspaces->lock);
    if (!taken && (taken = calloc(1, sizeof *taken)))
        taken->home = workspaces;
    return taken;
}

static bool is_huge(const pcow_workspace *workspace) {
    const size_t read = PCOW_MAX(workspace->stored.capacity, workspace->inflated.capacity);
    const size_t made =
        PCOW_MAX(workspace->patched.values.storage.capacity, workspace->packed.capacity);
    return PCOW_MAX(read, made) >= PCOW_HUGE_BUFFER;
}

void pcow_workspace_give_back(pcow_workspace **taken) {
    if (!*taken)
        return;
    pcow_workspaces *home = (*taken)->home;
    if (is_huge(*taken)) {
        pcow_workspace_free(*taken);
        free(*taken);
        return;
    }
    pthread_mutex_lock(&home->lock);
    (*taken)->next = home->idle;
    home->idle = *taken;
    pthread_mutex_unlock(&home->lock);
}

void pcow_workspaces_free(pcow_workspaces *workspaces) {
    while (workspaces->idle) {
        pcow_workspace *workspace = workspaces->idle;
        workspaces->idle = workspace->next;
        pcow_workspace_free(workspace);
        free(workspace);
    }
    pthread_mutex_destroy(&workspaces->lock);
}
