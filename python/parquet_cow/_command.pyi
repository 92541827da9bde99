from collections.abc import Callable

run: Callable[..., int]
storage_new: Callable[..., object]
