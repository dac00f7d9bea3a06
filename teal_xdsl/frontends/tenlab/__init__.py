"""TENLab: whole programs on dynamically typed tensors, compiled through the same pipeline as TEAL."""

__all__ = ["run"]


def run(source: str, filename: str = "<source>") -> None:
    """Compile and run a program. It prints to `sys.stdout`, and any error in it is a `TealError`."""
    from teal_xdsl.frontends.tenlab.running import compile_program, execute

    execute(compile_program(source, filename), source, filename)
