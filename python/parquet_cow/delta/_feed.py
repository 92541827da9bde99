"""Names a commit's change files in the log."""

from __future__ import annotations

from parquet_cow.delta._draft import Draft


def name_change_files(draft: Draft) -> None:
    """With none, the feed takes all rows of the added and removed files for changed."""
    if not draft.layout.change_column:
        return
    files = [(outcome.feed, outcome.old) for outcome in draft.outcomes if outcome.feed]
    for file, old in files:
        texts = draft.partition_texts(file.partition, old)
        cdc = {"path": file.name, "partitionValues": texts, "size": file.size, "dataChange": False}
        draft.others.append({"cdc": cdc})
    if draft.removes and not files:
        for action in (*draft.removes, *(add for _, add in draft.adds)):
            action["dataChange"] = False
