#include "results.h"

#include <glib.h>
#include <stdio.h>

enum { MEGABYTE = 1000 * 1000 };

results results_begin(const trial *job, bool as_json) {
    const size_t threads = job->threads ? job->threads : g_get_num_processors();
    if (as_json) {
        yajl_gen out = json_begin();
        json_text(out, "file", job->source);
        json_count(out, "rows", job->info->rows);
        json_count(out, "size", job->info->size);
        json_count(out, "threads", (int64_t)threads);
        json_open_list(out, "results");
        return (results){.json = out};
    }
    printf("%s: %lld rows, %.1f MB; %zu threads\n\n", job->source, (long long)job->info->rows,
           (double)job->info->size / MEGABYTE, threads);
    printf("%-14s %7s %7s %7s %8s %8s %8s %8s %8s %9s\n", "", "wall", "speed", "CPU", "memory",
           "read", "written", "rows", "pages", "pages");
    printf("%-14s %7s %7s %7s %8s %8s %8s %8s %8s %9s\n", "", "s", "", "s", "MB", "MB", "MB",
           "changed", "copied", "rewritten");
    return (results){0};
}

static void print_count(int64_t count, int64_t unit, int width) {
    if (count < 0)
        printf(" %*s", width, "-");
    else
        printf(" %*lld", width, (long long)((count + unit / 2) / unit));
}

static void print_line(const char *name, double speed, const measurement *result) {
    printf("%-14s %7.3f %6.1fx %7.3f", name, result->wall_seconds, speed, result->cpu_seconds);
    print_count(result->peak_memory, MEGABYTE, 8);
    print_count(result->bytes_read, MEGABYTE, 8);
    print_count(result->bytes_written, MEGABYTE, 8);
    print_count(result->rows_changed, 1, 8);
    print_count(result->pages_copied, 1, 8);
    print_count(result->pages_rewritten, 1, 9);
    printf("\n");
}

void results_add(results *list, const char *name, const measurement *result) {
    if (list->rewrite_seconds == 0)
        list->rewrite_seconds = result->wall_seconds;
    const double speed = list->rewrite_seconds / result->wall_seconds;
    if (!list->json) {
        print_line(name, speed, result);
        return;
    }
    yajl_gen_map_open(list->json);
    json_text(list->json, "name", name);
    json_real(list->json, "wall_seconds", result->wall_seconds);
    json_real(list->json, "speed", speed);
    json_real(list->json, "cpu_seconds", result->cpu_seconds);
    json_count(list->json, "peak_memory", result->peak_memory);
    json_count(list->json, "bytes_read", result->bytes_read);
    json_count(list->json, "bytes_written", result->bytes_written);
    json_count(list->json, "rows_changed", result->rows_changed);
    json_count(list->json, "pages_copied", result->pages_copied);
    json_count(list->json, "pages_rewritten", result->pages_rewritten);
    yajl_gen_map_close(list->json);
}

void results_end(results *list) {
    if (list->json) {
        yajl_gen_array_close(list->json);
        json_print(list->json);
        yajl_gen_free(list->json);
    } else {
        printf(
            "\nSpeed is a multiple of the full rewrite's, which uses this library's own codecs.\n");
    }
    require_system(fflush(stdout) == 0, "standard output");
}
