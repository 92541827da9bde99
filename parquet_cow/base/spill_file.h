/* Makes a temporary file that nobody else can open, and that no crash leaves behind. */
#ifndef PCOW_BASE_SPILL_FILE_H
#define PCOW_BASE_SPILL_FILE_H

#include "base/error.h"

pcow_status pcow_spill_file_open(int *descriptor, pcow_error *error);

#endif
