"""Make the LLVM IR of kernels run on this processor: a check before each access, and NVVM's intrinsics."""

import re
from dataclasses import dataclass

from teal_xdsl.backend.binding import using_llvm
from teal_xdsl.backend.gpu.emulator.threads import WAITING, register, runtime_text
from teal_xdsl.backend.llvm.machine import data_layout, target_machine
from teal_xdsl.backend.targets import host_target
from teal_xdsl.errors import TealError

_TYPE = r"(?:<[^>]*>|\{[^}]*\}|ptr|\w+)"
_POINTER = r"ptr (%[\w.]+|@[\w.]+|\w+(?: \w+)* \(.*\)|null|poison)"
_ACCESSES = [
    re.compile(rf"= load ({_TYPE}), {_POINTER}, align (\d+)"),
    re.compile(rf"^  store ({_TYPE}) .*?, {_POINTER}, align (\d+)"),
]
_ATOMIC = re.compile(rf"= atomicrmw \w+ {_POINTER}, ({_TYPE}) .*, align (\d+)")
_TOUCHES_MEMORY = re.compile(r"= (load|atomicrmw|cmpxchg) |^  store |call .*@llvm\.(mem|masked)")
_INTRINSIC = re.compile(rf"({_TYPE}) @llvm\.nvvm\.([\w.]+)\((.*)\)")


@dataclass(frozen=True)
class Translation:
    code: bytes
    """An object with `registers`, `run_threads`, and `enter.NAME` for each kernel."""
    sites: tuple[str, ...]
    """By its number, each access or each intrinsic at which threads wait for one another."""
    shared: dict[str, int]
    """The size of each array in shared memory."""
    waiting: frozenset[str]
    """The kernels that have such intrinsics."""


def _split(text: str) -> list[str]:
    """At the commas outside brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "({<[") - (character in ")}>]")
        if character == "," and not depth:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts if part.strip()]


def _type_of(argument: str) -> str:
    found = re.match(_TYPE, argument)
    assert found is not None
    return found[0]


def _entry(name: str, parameters: str) -> str:
    """It takes the address of each parameter, as the driver does."""
    types = list(map(_type_of, _split(parameters)))
    loads = (
        f"  %a{n} = getelementptr ptr, ptr %all, i64 {n}\n  %b{n} = load ptr, ptr %a{n}\n"
        f"  %c{n} = load {type}, ptr %b{n}\n"
        for n, type in enumerate(types)
    )
    arguments = ", ".join(f"{type} %c{n}" for n, type in enumerate(types))
    body = f"{''.join(loads)}  call void @{name}({arguments})\n  ret void\n"
    return f"define void @enter.{name}(ptr %all) {{\n{body}}}"


def _intrinsic(site: int, result: str, name: str, types: list[str]) -> str:
    """A function for one call of it."""
    if found := re.fullmatch(r"read\.ptx\.sreg\.(tid|ctaid|ntid|nctaid)\.x", name):
        lines = [f"%wide = load i64, {register(found[1])}", "%result = trunc i64 %wide to i32"]
    elif name == "f2tf32.rna":
        lines = [
            "%bits = bitcast float %p0 to i32",
            "%rounded = add i32 %bits, 4096",
            "%cut = and i32 %rounded, -8192",
            "%is_nan = fcmp uno float %p0, %p0",
            "%result = select i1 %is_nan, i32 2147475456, i32 %cut",
        ]
    elif name in ("shfl.sync.bfly.i32", "bar.warp.sync"):
        lines = ["%record = call ptr @record()"]
        for n in range(len(types)):
            lines += [f"%s{n} = getelementptr i64, ptr %record, i64 {2 + n}", f"store i32 %p{n}, ptr %s{n}"]
        lines += [
            f"call void @meet(i64 {site})",
            *(["%result = load i32, ptr %s2"] if result != "void" else []),
        ]
    else:
        fields = _split(result.strip("{}")) if result != "void" else []
        lines = ["%record = call ptr @record()"]
        lines += [
            f"%s{n} = getelementptr i64, ptr %record, i64 {2 + n}"
            for n in range(max(len(types), len(fields)))
        ]
        lines += [f"store {type} %p{n}, ptr %s{n}" for n, type in enumerate(types)]
        lines.append(f"call void @pause(i64 {WAITING}, i64 {site})")
        whole = "poison"
        for n, field in enumerate(fields):
            own = "%result" if n == len(fields) - 1 else f"%t{n}"
            if len(fields) == 1:
                lines.append(f"{own} = load {field}, ptr %s0")
            else:
                lines += [
                    f"%f{n} = load {field}, ptr %s{n}",
                    f"{own} = insertvalue {result} {whole}, {field} %f{n}, {n}",
                ]
            whole = own
    parameters = ", ".join(f"{type} %p{n}" for n, type in enumerate(types))
    lines.append("ret void" if result == "void" else f"ret {result} %result")
    return "\n".join([f"define internal {result} @site{site}({parameters}) {{", *lines, "}"])


def _check(line: str, site: int) -> str:
    if found := _ATOMIC.search(line):
        pointer, type, alignment = found.groups()
    elif found := next(filter(None, (each.search(line) for each in _ACCESSES)), None):
        type, pointer, alignment = found.groups()
    else:
        raise TealError(f"the emulator cannot check the access {line.strip()}")
    size = f"ptrtoint (ptr getelementptr ({type}, ptr null, i32 1) to i64)"
    return f"  call void @check(ptr {pointer}, i64 {size}, i64 {alignment}, i64 {site})"


def translate(llvm_ir: str) -> Translation:
    # All memory is one here, and what the attributes say of it no longer holds.
    text = re.sub(r"addrspacecast \(ptr addrspace\(\d\) (@[\w.]+) to ptr\)", r"\1", llvm_ir)
    text = re.sub(r"(?m)^(target |attributes |declare .*@llvm\.nvvm).*$| addrspace\(\d\)| #\d+", "", text)
    lines, added, sites, shared = list[str](), [runtime_text()], [""], dict[str, int]()
    waiting, kernel = set[str](), ""
    for line in text.splitlines():
        if found := re.match(r"@([\w.]+) = internal .*global \[(\d+) x i8\]", line):
            shared[found[1]] = int(found[2])
            line = f"@{found[1]} = global [{int(found[2]) + 256} x i8] zeroinitializer, align 256"
        elif found := re.match(r"define .*ptx_kernel void @(\w+)\((.*)\)[^)]*\{$", line):
            kernel, line = found[1], line.replace("ptx_kernel ", "")
            added.append(_entry(kernel, found[2]))
        elif found := _INTRINSIC.search(line):
            added.append(_intrinsic(len(sites), found[1], found[2], list(map(_type_of, _split(found[3])))))
            waiting |= {kernel} if "@record" in added[-1] else set()
            line = line.replace(f"@llvm.nvvm.{found[2]}", f"@site{len(sites)}").replace("tail call", "call")
            sites.append(found[2])
        elif _TOUCHES_MEMORY.search(line):
            lines.append(_check(line, len(sites)))
            sites.append(f"{kernel}: {line.strip()}")
        lines.append(line)
    target = host_target()
    header = f'target datalayout = "{data_layout(target)}"\ntarget triple = "{target.triple}"'
    with (
        using_llvm() as llvm,
        llvm.create_context() as context,
        llvm.parse_assembly("\n".join([header, *lines, *added]), context) as module,
    ):
        module.verify()
        return Translation(
            target_machine(target).emit_object(module), tuple(sites), shared, frozenset(waiting)
        )
