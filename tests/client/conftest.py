from support.scene import virtual_time  # noqa: F401
