#include "surgery/rewrite/style.h"

#include "format/bloom.h"
#include "format/fields.h"

pcow_status pcow_stored_chunk_open(pcow_stored_chunk *chunk, const pcow_source *source,
                                   const pcow_footer *footer, size_t group, size_t leaf,
                                   pcow_error *error) {
    pcow_chunk *pages = &chunk->pages;
    PCOW_TRY(pcow_chunk_open(pages, source, footer, group, leaf, error));
    PCOW_TRY(pcow_offset_index_read(source, pages->meta, &pages->arena, &chunk->offsets, error));
    return pcow_column_index_read(source, pages->meta, pages->leaf, &pages->arena, &chunk->bounds,
                                  error);
}

/* Statistics that have no bounds, perhaps for want of values, get them with the first value. */
static void allow_bounds(pcow_statistics_form *form) {
    form->bounds |= !form->legacy_bounds;
}

static void follow_pages(const pcow_chunk *chunk, pcow_style *style) {
    style->has_dictionary = chunk->has_dictionary;
    if (chunk->has_dictionary)
        style->dictionary_encoding = chunk->dictionary_page.header.encoding;
    for (size_t i = 0; i < chunk->page_count; i++) {
        const pcow_page_header *header = &chunk->pages[i].header;
        *(pcow_uses_dictionary(header->encoding) ? &style->index_encoding
                                                 : &style->value_encoding) = header->encoding;
        style->pages.type = header->type;
        style->pages.has_crc |= header->has_crc;
        style->has_page_statistics |= header->statistics && header->statistics->count > 0;
        pcow_statistics_form_add(&style->page_statistics, header->statistics);
    }
    allow_bounds(&style->page_statistics);
}

static void follow_footer(const pcow_chunk *chunk, pcow_style *style) {
    const pcow_thrift *meta = chunk->meta->meta;
    const pcow_stated *stated = &chunk->footer->stated[chunk->leaf->node->first_leaf];
    style->has_statistics = stated->has_statistics;
    style->statistics = stated->statistics;
    allow_bounds(&style->statistics);
    style->has_encoding_statistics = pcow_thrift_structs(meta, META_ENCODING_STATS) != NULL;
    style->has_size_statistics = pcow_thrift_struct(meta, META_SIZE_STATISTICS) != NULL;
    style->has_geometry_statistics = pcow_thrift_struct(meta, META_GEOSPATIAL_STATISTICS) != NULL;
}

static void derive_needs(const pcow_leaf *leaf, pcow_quirks quirks, pcow_style *style) {
    const bool counts_nans =
        style->statistics.nans || style->page_statistics.nans || style->column_index.nans;
    const bool has_bounds =
        style->has_statistics || style->has_page_statistics || style->has_column_index;
    style->nan_voids_bounds =
        quirks.nan_voids_bounds && leaf->order && leaf->order->is_nan && !counts_nans;
    style->needs = (pcow_summary_needs){
        .bounds = has_bounds && leaf->order,
        .nans = counts_nans || (has_bounds && style->nan_voids_bounds),
        .unencoded_bytes = style->has_size_statistics || style->has_unencoded_bytes};
}

static pcow_style bare_style(pcow_codec codec, pcow_quirks quirks) {
    return (pcow_style){.pages = {.codec = codec,
                                  .type = PCOW_DATA_PAGE,
                                  .always_compresses = quirks.always_compresses_v2},
                        .dictionary_encoding = PCOW_PLAIN,
                        .index_encoding = PCOW_RLE_DICTIONARY,
                        .value_encoding = PCOW_PLAIN};
}

/* Only a page's bytes tell. */
static pcow_status find_lz4_framing(pcow_chunk *chunk, pcow_workspace *workspace, pcow_style *style,
                                    pcow_error *error) {
    PCOW_TRY(pcow_chunk_load_dictionary(chunk, workspace, error));
    pcow_records_reset(&workspace->page, chunk->leaf, false);
    PCOW_TRY(pcow_chunk_read_page(chunk, 0, workspace, error));
    style->pages.framing = (pcow_lz4_framing)chunk->lz4_framing;
    return PCOW_OK;
}

pcow_status pcow_style_of(pcow_stored_chunk *chunk, pcow_workspace *workspace, pcow_style *style,
                          pcow_error *error) {
    pcow_chunk *pages = &chunk->pages;
    *style = bare_style(pages->meta->codec, pages->footer->quirks);
    follow_pages(pages, style);
    follow_footer(pages, style);
    style->has_offset_index = chunk->offsets.page_count > 0;
    style->has_unencoded_bytes = chunk->offsets.has_unencoded_bytes;
    style->has_column_index = pages->meta->column_index.size > 0;
    style->column_index = chunk->bounds.form;
    derive_needs(pages->leaf, pages->footer->quirks, style);
    pcow_bloom_place bloom;
    PCOW_TRY(pcow_bloom_locate(pages->source, pages->footer, pages->meta, &bloom, error));
    style->bloom_size = bloom.is_known ? bloom.bits.size : 0;
    return style->pages.codec == PCOW_LZ4 ? find_lz4_framing(pages, workspace, style, error)
                                          : PCOW_OK;
}

pcow_style pcow_default_style(const pcow_leaf *leaf, pcow_codec codec, pcow_quirks quirks,
                              bool has_page_index) {
    pcow_style style = bare_style(codec, quirks);
    style.has_dictionary = leaf->type.physical != PCOW_BOOLEAN && !leaf->node->is_lineage;
    if (leaf->node->is_lineage)
        style.value_encoding = PCOW_DELTA_BINARY_PACKED;
    style.has_statistics = style.has_encoding_statistics = true;
    style.statistics = (pcow_statistics_form){.bounds = true, .exactness = true, .nulls = true};
    style.has_offset_index = style.has_column_index = style.column_index.nulls = has_page_index;
    derive_needs(leaf, quirks, &style);
    return style;
}

/* The last page is short by chance, and so is the one that fills a dictionary. */
int64_t pcow_usual_page_rows(const pcow_chunk *chunk) {
    size_t slots = 0, pages = 0;
    for (size_t i = 0; i + 1 < chunk->page_count; i++) {
        if (chunk->pages[i].header.encoding == chunk->pages[i + 1].header.encoding) {
            slots += chunk->pages[i].header.num_values;
            pages++;
        }
    }
    if (slots == 0)
        return 0;
    const double rows_in_slot = (double)chunk->rows / (double)chunk->meta->num_values;
    return PCOW_MAX((int64_t)((double)slots * rows_in_slot / (double)pages + 0.5), 1);
}
