/* Which fields of each C struct make its dataclass. */
#include "record_type.h"

/* clang-format off */
#define FIELD(how, member) #member, read_##how, offsetof(STRUCT, member)
#define VALUE(how, member) {FIELD(how, member), 0, NULL}
#define ARRAY(how, member, count) {FIELD(how, member), offsetof(STRUCT, count), NULL}
#define RECORD(member, type) {FIELD(record, member), 0, &(type)}
#define RECORDS(member, count, type) {FIELD(records, member), offsetof(STRUCT, count), &(type)}
#define CLASS(module, name, ...) \
    {"parquet_cow." #module, #name, (const record_field[]){__VA_ARGS__, {0}}}
/* clang-format on */

#define STRUCT pcow_statistics_info
static const record_type statistics_info_type =
    CLASS(info, Statistics, VALUE(count, values), VALUE(count, nulls), VALUE(count, nans),
          ARRAY(bytes, min, min_size), ARRAY(bytes, max, max_size), VALUE(flag, min_is_exact),
          VALUE(flag, max_is_exact));
#undef STRUCT

#define STRUCT pcow_page_info
static const record_type page_info_type =
    CLASS(info, PageInfo, VALUE(text, type), VALUE(text, encoding), VALUE(int64, offset),
          VALUE(int64, size), VALUE(int64, uncompressed_size), VALUE(int64, values),
          VALUE(count, first_row), VALUE(count, rows), VALUE(flag, has_checksum));
#undef STRUCT

#define STRUCT pcow_chunk_info
static const record_type chunk_info_type =
    CLASS(info, ChunkInfo, VALUE(text, codec), VALUE(int64, offset), VALUE(int64, size),
          VALUE(int64, uncompressed_size), RECORD(statistics, statistics_info_type),
          VALUE(int64, offset_index_offset), VALUE(int64, column_index_offset),
          VALUE(int64, bloom_filter_offset), RECORDS(pages, page_count, page_info_type));
#undef STRUCT

#define STRUCT pcow_row_group_info
static const record_type row_group_info_type =
    CLASS(info, RowGroupInfo, VALUE(int64, first_row), VALUE(int64, rows), VALUE(int64, offset),
          VALUE(int64, size), RECORDS(chunks, chunk_count, chunk_info_type));
#undef STRUCT

static PyObject *read_field_id(const record_field *field, const void *record) {
    const pcow_column_info *column = record;
    return column->has_field_id ? read_int32(field, record) : Py_NewRef(Py_None);
}

#define STRUCT pcow_column_info
static const record_type column_info_type = CLASS(
    info, ColumnInfo, VALUE(text, path), VALUE(text, physical_type), VALUE(text, logical_type),
    VALUE(int32, max_definition_level), VALUE(int32, max_repetition_level),
    VALUE(field_id, field_id), VALUE(int64, size), RECORD(statistics, statistics_info_type));
#undef STRUCT

#define STRUCT pcow_key_value
static const record_type key_value_type =
    CLASS(info, KeyValue, VALUE(text, key), ARRAY(bytes, value, value_size));
#undef STRUCT

#define STRUCT pcow_file_info
const record_type file_info_type =
    CLASS(info, FileInfo, VALUE(int64, size), VALUE(int64, rows), VALUE(text, created_by),
          RECORDS(columns, column_count, column_info_type),
          RECORDS(row_groups, row_group_count, row_group_info_type),
          RECORDS(key_values, key_value_count, key_value_type));
#undef STRUCT

#define STRUCT pcow_chunk_report
static const record_type chunk_report_type =
    CLASS(reports, ChunkReport, VALUE(int64, row_group), VALUE(int64, column),
          VALUE(int64, pages_copied), VALUE(int64, pages_rewritten));
#undef STRUCT

#define STRUCT pcow_edit_report
const record_type edit_report_type =
    CLASS(reports, EditReport, VALUE(int64, rows_updated), VALUE(int64, rows_inserted),
          VALUE(int64, rows_deleted), VALUE(int64, pages_copied), VALUE(int64, pages_rewritten),
          VALUE(int64, pages_decoded), VALUE(int64, bytes_copied), VALUE(int64, bytes_written),
          VALUE(flag, changed), RECORD(file, file_info_type),
          RECORDS(chunks, chunk_count, chunk_report_type), VALUE(int64, rows_changed));
#undef STRUCT

static PyObject *read_fate(const record_field *Py_UNUSED(field), const void *record) {
    return text_of(pcow_file_fate_name(((const pcow_file_change *)record)->fate));
}

static PyObject *read_row_set(const record_field *field, const void *record) {
    const char *bits;
    memcpy(&bits, (const char *)record + field->offset, sizeof bits);
    const int64_t size = (((const pcow_file_change *)record)->rows_before + 7) / 8;
    return bits ? PyBytes_FromStringAndSize(bits, (Py_ssize_t)size) : Py_NewRef(Py_None);
}

#define STRUCT pcow_file_change
static const record_type file_change_type =
    CLASS(reports, FileChange, VALUE(text, path), VALUE(fate, fate), RECORD(edit, edit_report_type),
          VALUE(text, staged_path), VALUE(int64, rows_before), VALUE(row_set, updated),
          VALUE(row_set, deleted), VALUE(row_set, moved), ARRAY(texts, columns, column_count),
          ARRAY(texts, partition, partition_count), VALUE(text, feed_path), VALUE(int64, feed_size),
          VALUE(text, merged_into));
#undef STRUCT

static PyObject *read_snapshot(const record_field *field, const void *record) {
    const pcow_change_report *report = record;
    return report->has_snapshot ? read_int64(field, record) : Py_NewRef(Py_None);
}

#define STRUCT pcow_change_report
const record_type change_report_type = CLASS(
    reports, ChangeReport, ARRAY(texts, columns_added, column_added_count),
    VALUE(int64, rows_updated), VALUE(int64, rows_inserted), VALUE(int64, rows_deleted),
    VALUE(int64, rows_moved), VALUE(int64, rows_skipped), VALUE(int64, keys_unmatched),
    VALUE(int64, files_rewritten), VALUE(int64, files_added), VALUE(int64, files_removed),
    VALUE(int64, pages_copied), VALUE(int64, pages_rewritten), VALUE(int64, pages_scanned),
    RECORDS(files, file_count, file_change_type),
    ARRAY(int64s, unmatched_rows, unmatched_row_count), ARRAY(bytes, outcomes, outcome_count),
    ARRAY(bytes, deletes, deletes_size), VALUE(int64, files_scanned), VALUE(int64, files_indexed),
    VALUE(int64, races_lost), VALUE(int64, files_redone), VALUE(snapshot, snapshot),
    VALUE(int64, rows_changed), ARRAY(texts, inserted_into, inserted_into_count));
#undef STRUCT

#define STRUCT pcow_positions
const record_type positions_type =
    CLASS(reports, Positions, VALUE(text, path), ARRAY(int64s, rows, count),
          ARRAY(int64s, batch_rows, count));
#undef STRUCT

static PyObject *read_place(const record_field *Py_UNUSED(field), const void *record) {
    return text_of(pcow_trace_place_name(((const pcow_trace *)record)->place));
}

#define STRUCT pcow_trace
static const record_type trace_type =
    CLASS(reports, Trace, VALUE(place, place), VALUE(text, path), VALUE(count, row_group),
          VALUE(text, column), VALUE(text, detail), ARRAY(int64s, subjects, subject_count));
#undef STRUCT

#define STRUCT pcow_audit_report
const record_type audit_report_type =
    CLASS(reports, AuditReport, RECORDS(traces, trace_count, trace_type), VALUE(int64, subjects),
          VALUE(int64, files_checked), VALUE(int64, pages_checked));
#undef STRUCT

static PyObject *read_masked_paths(const record_field *Py_UNUSED(field), const void *record) {
    const pcow_forget_report *report = record;
    return texts_of(report->masked_paths, report->change->file_count);
}

#define STRUCT pcow_forget_report
const record_type forget_report_type = CLASS(
    reports, ForgetReport, RECORD(change, change_report_type), VALUE(masked_paths, masked_paths),
    RECORD(audit, audit_report_type), RECORDS(cleaned, cleaned_count, trace_type),
    VALUE(text, receipt), VALUE(text, receipt_path), ARRAY(bytes, row_values, row_values_size),
    ARRAY(int64s, snapshots_given_up, snapshot_count), VALUE(int64, files_purged));
#undef STRUCT

#define STRUCT pcow_index_state
const record_type index_state_type =
    CLASS(reports, IndexState, VALUE(text, directory), ARRAY(texts, key, key_count),
          VALUE(text, damage), VALUE(int64, rows), VALUE(int64, files),
          VALUE(int64, files_by_bounds), VALUE(int64, runs), VALUE(int64, bytes),
          VALUE(int64, files_added), VALUE(int64, files_replaced), VALUE(int64, files_removed));
#undef STRUCT

#define STRUCT pcow_location
const record_type location_type =
    CLASS(reports, Location, VALUE(int64, batch_row), VALUE(text, path), VALUE(int64, row),
          VALUE(int64, row_group), VALUE(int64, row_in_group), ARRAY(texts, columns, column_count),
          ARRAY(int64s, pages, column_count));
#undef STRUCT

#define STRUCT pcow_indexed_file
static const record_type indexed_file_type =
    CLASS(reports, IndexedFile, VALUE(text, name), VALUE(text, version), VALUE(int64, rows),
          VALUE(flag, by_bounds));
#undef STRUCT

#define STRUCT pcow_index_info
const record_type index_info_type = CLASS(
    reports, IndexInfo, ARRAY(texts, key, key_count), RECORDS(files, file_count, indexed_file_type),
    VALUE(int64, rows), VALUE(int64, runs), VALUE(int64, bytes));
#undef STRUCT

#define STRUCT pcow_route
static const record_type route_type =
    CLASS(reports, Route, VALUE(text, path), ARRAY(int64s, batch_rows, count));
#undef STRUCT

#define STRUCT pcow_routes
const record_type routes_type = CLASS(reports, Routes, RECORDS(files, file_count, route_type),
                                      ARRAY(bytes, fingerprints, fingerprints_size));
#undef STRUCT

#define STRUCT pcow_snapshot_file
static const record_type snapshot_file_type =
    CLASS(reports, _SnapshotFile, VALUE(text, name), VALUE(text, version));
#undef STRUCT

#define STRUCT pcow_snapshot
const record_type snapshot_type =
    CLASS(reports, _Snapshot, VALUE(text, root), VALUE(text, version),
          RECORDS(files, file_count, snapshot_file_type), VALUE(text, deletes_version),
          VALUE(text, stage_directory), VALUE(text, shard_directory));
#undef STRUCT
