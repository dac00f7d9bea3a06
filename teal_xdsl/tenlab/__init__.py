"""TENLab: whole programs on dynamically typed tensors, compiled through the same pipeline as TEAL."""

__all__ = ["run"]


def run(source: str, filename: str = "<source>") -> None:
    """Compile and run a program. It prints to `sys.stdout`, and any error in it is a `TealError`."""
    from teal_xdsl.language.diagnostics import Source
    from teal_xdsl.model.request import Request
    from teal_xdsl.tenlab.compilation import object_code
    from teal_xdsl.tenlab.running import execute

    execute(object_code(Request(source, filename)), Source(source, filename))
