/* Reads a file's metadata a second time, through Apache Thrift, so that the codec that wrote the
 * bytes is not their only judge. Nothing here is shared with the library. */
#ifndef PCOW_CLI_VERIFY_COMPARE_H
#define PCOW_CLI_VERIFY_COMPARE_H

#include <parquet_cow/describe.h>

/* Reports each place where footer, page headers, page indexes or Bloom filter headers cannot be
 * read, or differ from `info`, which describes the pages too. `on_fault` cannot stop it. */
void compare_with_thrift(const pcow_source *source, const pcow_file_info *info,
                         pcow_fault_fn on_fault, void *context);

#endif
