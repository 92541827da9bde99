/* parquet_cow changes rows in Parquet files without rewriting them. This header includes the rest;
 * common.h states what holds for every call. */
#ifndef PCOW_PARQUET_COW_H
#define PCOW_PARQUET_COW_H

#include "parquet_cow/arrow.h"
#include "parquet_cow/columns.h"
#include "parquet_cow/common.h"
#include "parquet_cow/compact.h"
#include "parquet_cow/condition.h"
#include "parquet_cow/dataset.h"
#include "parquet_cow/dataset_commit.h"
#include "parquet_cow/dataset_index.h"
#include "parquet_cow/describe.h"
#include "parquet_cow/edit.h"
#include "parquet_cow/file.h"
#include "parquet_cow/forget.h"
#include "parquet_cow/history.h"
#include "parquet_cow/index.h"
#include "parquet_cow/io.h"
#include "parquet_cow/spill.h"
#include "parquet_cow/storage.h"
#include "parquet_cow/table.h"

#endif
