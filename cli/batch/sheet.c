#include "batch/sheet.h"

enum { MOST_NAMES_SHOWN = 12 };

void sheet_error(pcow_error *error, size_t line, const column *cells, const char *format, ...) {
    char cause[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    while (cells && cells->parent && cells->parent->parent)
        cells = cells->parent;
    if (cells && line == NO_LINE)
        error_set(error, PCOW_BAD_BATCH, NULL, "column \"%.*s\": %s", QUOTED(span_of(cells->name)),
                  cause);
    else if (cells && cells->parent)
        error_set(error, PCOW_BAD_BATCH, NULL, "line %zu, column \"%.*s\": %s", line,
                  QUOTED(span_of(cells->name)), cause);
    else
        error_set(error, PCOW_BAD_BATCH, NULL, "line %zu: %s", line, cause);
}

sheet sheet_new(const text_options *options) {
    return (sheet){.options = options,
                   .root = column_new(options->home, options->table),
                   .lines.home = options->home,
                   .names = g_ptr_array_new_with_free_func(g_free),
                   .top = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                   .meanings =
                       g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref)};
}

void sheet_free(sheet *rows) {
    column_free(rows->root);
    store_free(&rows->lines);
    g_hash_table_unref(rows->meanings);
    g_hash_table_unref(rows->top);
    g_ptr_array_unref(rows->names);
}

void sheet_start_row(sheet *rows, size_t line) {
    store_add(&rows->lines, &line, sizeof line);
}

/* How closely two names agree, from the best. */
typedef enum likeness { SAME, SAME_BUT_FOR_CASE, SAME_LETTERS, UNLIKE } likeness;

/* Names agree that closely if they have the same form. */
static char *form_of(span name, likeness level) {
    GString *form = g_string_append_c(g_string_new(NULL), (char)('0' + level));
    if (level == SAME)
        return g_string_free(g_string_append_len(form, name.at, name.end - name.at), FALSE);
    g_autofree char *valid = g_utf8_make_valid(name.at, name.end - name.at);
    g_autofree char *folded = g_utf8_casefold(valid, -1);
    for (span rest = span_of(folded); !span_is_empty(rest);)
        if (level != SAME_LETTERS || !(span_take(&rest, " ") || span_take(&rest, "_") ||
                                       span_take(&rest, "-") || span_take(&rest, "\xC2\xA0")))
            g_string_append_c(form, *rest.at++);
    return g_string_free(form, FALSE);
}

/* SIZE_MAX for a name that stays. Case and padding count only where they tell two names apart. */
static size_t find_renaming(renaming renames, span name) {
    for (likeness level = SAME; renames.old_names && level <= SAME_BUT_FOR_CASE; level++) {
        for (guint i = 0; i < renames.old_names->len; i++) {
            g_autofree char *given = form_of(level == SAME ? name : span_trim(name), level);
            g_autofree char *old = form_of(span_of(renames.old_names->pdata[i]), level);
            if (g_str_equal(given, old))
                return i;
        }
    }
    return SIZE_MAX;
}

typedef struct meaning {
    char *name;
    const struct ArrowSchema *type;
    char *rival; /* another name of the same form */
} meaning;

static void meaning_free(void *data) {
    meaning *known = data;
    g_free(known->name);
    g_free(known->rival);
    g_free(known);
}

static void learn(GHashTable *forms, const char *name, const struct ArrowSchema *type) {
    for (likeness level = SAME; name && level < UNLIKE; level++) {
        g_autofree char *form = form_of(span_of(name), level);
        meaning *known = g_hash_table_lookup(forms, form);
        if (!known) {
            known = g_new(meaning, 1);
            *known = (meaning){g_strdup(name), type, NULL};
            g_hash_table_insert(forms, g_steal_pointer(&form), known);
        } else if (!known->rival && !g_str_equal(known->name, name)) {
            known->rival = g_strdup(name);
        }
    }
}

static const meaning *look_up(GHashTable *forms, span name, likeness worst) {
    const meaning *found = NULL;
    for (likeness level = SAME; !found && level <= worst; level++) {
        g_autofree char *form = form_of(level == SAME ? name : span_trim(name), level);
        found = g_hash_table_lookup(forms, form);
    }
    return found;
}

static void learn_paths(GHashTable *forms, const char *path, const struct ArrowSchema *type) {
    for (int64_t i = 0; g_str_equal(type->format, "+s") && i < type->n_children; i++) {
        g_autofree char *longer = g_strconcat(path, ".", type->children[i]->name, NULL);
        learn(forms, longer, type->children[i]);
        learn_paths(forms, longer, type->children[i]);
    }
}

/* At the top, a field of a struct may be named by its path, and the columns of --order-by and --op
 * count unless the table has them, in any case. */
static GHashTable *learn_fields(const sheet *rows, const column *parent) {
    GHashTable *forms = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, meaning_free);
    const struct ArrowSchema *type = parent->type;
    for (int64_t i = 0; type && i < type->n_children; i++)
        learn(forms, type->children[i]->name, type->children[i]);
    if (parent != rows->root || !type)
        return forms;
    for (int64_t i = 0; i < type->n_children; i++)
        learn_paths(forms, type->children[i]->name, type->children[i]);
    const char *const extras[] = {rows->options->order_by, rows->options->op};
    for (size_t i = 0; i < G_N_ELEMENTS(extras); i++)
        if (extras[i] && !look_up(forms, span_of(extras[i]), SAME_BUT_FOR_CASE))
            learn(forms, extras[i], NULL);
    return forms;
}

static const meaning *find_name(const sheet *rows, const column *parent, span written) {
    if (!g_hash_table_contains(rows->meanings, parent))
        g_hash_table_insert(rows->meanings, (column *)parent, learn_fields(rows, parent));
    return look_up(g_hash_table_lookup(rows->meanings, parent), written, SAME_LETTERS);
}

bool sheet_knows(const sheet *rows, span name) {
    const renaming renames = rows->options->renames;
    const size_t number = find_renaming(renames, name);
    return find_name(rows, rows->root,
                     number == SIZE_MAX ? name : span_of(renames.new_names->pdata[number])) != NULL;
}

const struct ArrowSchema *sheet_type_of(const sheet *rows, const char *name) {
    const meaning *known = find_name(rows, rows->root, span_of(name));
    return known ? known->type : NULL;
}

/* A struct is read whole for the sake of a field of it. */
static bool serves(const char *name, const char *wanted) {
    g_autofree char *start = form_of(span_of(name), SAME_BUT_FOR_CASE);
    g_autofree char *path = form_of(span_of(wanted), SAME_BUT_FOR_CASE);
    return g_str_has_prefix(path, start) && strchr(".", path[strlen(start)]);
}

static bool is_wanted(const text_options *options, const char *name) {
    for (size_t i = 0; options->columns && i < options->columns->len; i++)
        if (serves(name, options->columns->pdata[i]))
            return true;
    return !options->columns;
}

static void note_name(sheet *rows, const char *name, bool is_known) {
    if (g_ptr_array_find_with_equal_func(rows->names, name, g_str_equal, NULL))
        return;
    if (rows->names->len == MOST_NAMES_SHOWN || (rows->options->is_private && !is_known))
        rows->has_more_names = true;
    else
        g_ptr_array_add(rows->names, g_strdup(name));
}

pcow_status sheet_field(sheet *rows, column *parent, const char *written, size_t line,
                        column **field, pcow_error *error) {
    const bool is_top = parent == rows->root;
    if (is_top && g_hash_table_lookup_extended(rows->top, written, NULL, (void **)field))
        return PCOW_OK;
    const renaming renames = rows->options->renames;
    const size_t number = is_top ? find_renaming(renames, span_of(written)) : SIZE_MAX;
    if (number != SIZE_MAX)
        renames.is_met[number] = true;
    const span given = span_of(number == SIZE_MAX ? written : renames.new_names->pdata[number]);
    const meaning *known = find_name(rows, parent, given);
    const span name = known ? given : span_trim(given);
    g_autofree char *unknown = known ? NULL : g_strndup(name.at, span_size(name));
    const meaning meant = known ? *known : (meaning){.name = unknown};
    if (is_top)
        note_name(rows, meant.name, known != NULL);
    const bool is_read = !is_top || is_wanted(rows->options, meant.name) ||
                         (meant.rival && is_wanted(rows->options, meant.rival));
    *field = NULL;
    if (is_read && meant.rival)
        return FAIL_AT(error, line, parent, "\"%.*s\" could mean \"%s\" or \"%s\"", QUOTED(name),
                       meant.name, meant.rival);
    if (!is_top && !meant.type && !rows->options->takes_new)
        return FAIL_AT(error, line, parent, "there is no field \"%.*s\"", QUOTED(name));
    if (is_read && !(*field = column_find(parent, meant.name)))
        *field = column_add_field(parent, meant.name, meant.type);
    if (is_top)
        g_hash_table_insert(rows->top, g_strdup(written), *field);
    return PCOW_OK;
}

static bool has_column(const sheet *rows, const char *wanted) {
    for (size_t i = 0; i < column_child_count(rows->root); i++)
        if (serves(column_child(rows->root, i)->name, wanted))
            return true;
    return false;
}

static pcow_status refuse_missing(const sheet *rows, const char *wanted, pcow_error *error) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < rows->names->len; i++)
        g_string_append_printf(names, "%s\"%.*s\"", i ? ", " : "",
                               QUOTED(span_of(rows->names->pdata[i])));
    if (rows->has_more_names)
        g_string_append(names, names->len ? " and more" : "no column of the table");
    const char *order_by = rows->options->order_by;
    return WRONG(error,
                 "column \"%.*s\": the batch lacks this column%s: check %s%s; the batch has %s",
                 QUOTED(span_of(wanted)),
                 sheet_knows(rows, span_of(wanted)) ? "" : ", and so does the table",
                 order_by && strcmp(order_by, wanted) == 0 ? "--order-by" : "--key",
                 rows->is_json ? "" : " and the header", names->str);
}

pcow_status sheet_check_columns(const sheet *rows, pcow_error *error) {
    const GPtrArray *wanted = rows->options->columns;
    if (rows->names->len == 0 && !rows->has_more_names)
        return PCOW_OK;
    for (size_t i = 0; wanted && i < wanted->len; i++)
        if (!has_column(rows, wanted->pdata[i]))
            return refuse_missing(rows, wanted->pdata[i], error);
    return PCOW_OK;
}
