"""Each function takes a handle, if it works on one, and keywords whose types it checks itself."""

from collections.abc import Callable
from typing import Literal

from parquet_cow import errors, info, reports

version: str

_Objects = Callable[..., list[tuple[str, int, str, str | None]]]
_Handle = Callable[..., object]
_Action = Callable[..., None]
_Change = Callable[..., reports.ChangeReport]
_States = Callable[..., tuple[reports.IndexState, ...]]

storage_new: _Handle
storage_create: _Action
storage_make_directory: _Action
storage_take_after: _Action
storage_remove: _Action
storage_remove_directory: Callable[..., bool]
storage_move: _Action
storage_read: Callable[..., bytes]
storage_list: _Objects
storage_stat: _Objects
storage_old_versions: _Objects
storage_purge: _Action

stream_save: Callable[..., int]
stream_schema: _Handle
stream_take: _Handle

file_open: _Handle
file_from_bytes: _Handle
file_create: _Handle
file_schema: _Handle
file_describe: Callable[..., info.FileInfo]
file_read: _Handle
file_check_calendar: _Action
file_verify: Callable[..., list[errors.Error]]

edit_new: _Handle
edit_update: _Action
edit_take_after: _Action
edit_delete: _Action
edit_append: _Action
edit_put_columns: _Action
edit_drop_columns: _Action
edit_rename_columns: _Action
edit_drop_metadata: _Action
edit_set_field_ids: _Action
edit_conform: _Action
edit_save: Callable[..., reports.EditReport]
edit_to_bytes: Callable[..., bytes]

index_open: _Handle
index_add: _Action
index_remove: _Action
index_commit: _Action
index_lookup: Callable[..., dict[str, tuple[list[int], list[int | None]]]]
index_describe: Callable[..., reports.IndexInfo]
index_verify: _Action

dataset_open: _Handle
dataset_list: Callable[..., list[str]]
dataset_update: _Change
dataset_upsert: _Change
dataset_delete: _Change
dataset_apply: _Change
dataset_compact: _Change
dataset_add_columns: _Change
dataset_drop_columns: _Change
dataset_rename_columns: _Change
dataset_get: _Handle
dataset_locate: Callable[..., list[reports.Positions]]
dataset_recover: Callable[..., Literal["none", "undone", "finished"]]
dataset_index_build: _States
dataset_index_status: _States
dataset_index_lookup: Callable[..., list[reports.Location]]
dataset_snapshot: Callable[..., reports._Snapshot]
dataset_shard: _States
dataset_route: Callable[..., reports.Routes]
dataset_commit: _Action
commit_holds_keys: Callable[..., bool]

dataset_audit: Callable[..., reports.AuditReport]
dataset_forget: Callable[..., reports.ForgetReport]
dataset_forget_finish: Callable[..., reports.ForgetReport]
dataset_ask: Callable[..., list[int]]
taint_ask: Callable[..., list[int]]
mask_subjects: Callable[..., str]
