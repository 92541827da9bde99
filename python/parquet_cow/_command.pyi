from collections.abc import Callable

def run(
    arguments: tuple[bytes, ...],
    open_table: Callable[..., tuple[bytes, object, object]],
    migrate: Callable[..., bytes],
    /,
) -> int: ...
def storage_new(*settings: object) -> object: ...
