"""The native part of the emulator, as LLVM IR: it checks accesses, and runs a block's threads in turn.

A thread that comes to a barrier, a shuffle or a matrix instruction leaves its operands in its record, and
waits. The last lane to come to a shuffle carries it out, and Python does the others.
"""

import re

import numpy as np

FRESH, READY, WAITING, DONE = range(4)
STACK_BYTES = 2**16
SLOT_WORDS = 16
RECORD = np.dtype(
    {
        "names": ["state", "site", "slot"],
        "formats": [np.int64, np.int64, (np.uint64, SLOT_WORDS)],
        "offsets": [0, 8, 16],
        "itemsize": 8192 + STACK_BYTES + 320,  # Not a multiple of a page, so that records share no cache set.
    }
)
"""A thread's `jmp_buf` lies at byte 256, its `ucontext_t` at 1024, and its stack at 8192."""
REGISTERS = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("tid", "ctaid", "nctaid", "ntid", "kernel", "parameters", "records", "buffers", "buffer_count"),
            *("fault_site", "fault_address", "log", "log_length", "log_capacity", "have_met"),
        )
    ]
)
"""`buffers` holds the start and the end of each, in order. `log` gets a site, a thread and an address."""

_RUNTIME = """
@registers = global [REGISTER_COUNT x i64] zeroinitializer
@scheduler = internal global [512 x i8] zeroinitializer, align 16
declare i32 @_setjmp(ptr) returns_twice
declare void @_longjmp(ptr, i32) noreturn
declare i32 @getcontext(ptr)
declare i32 @setcontext(ptr)
declare void @makecontext(ptr, ptr, i32, ...)

define internal void @check(ptr %pointer, i64 %size, i64 %alignment, i64 %site) noinline {
entry:
  %here = alloca i8
  %top = ptrtoint ptr %here to i64
  %address = ptrtoint ptr %pointer to i64
  %height = sub i64 %address, %top
  %is_local = icmp ult i64 %height, 16384
  %buffers = load ptr, $buffers
  %count = load i64, $buffer_count
  br i1 %is_local, label %done, label %search
search:
  %low = phi i64 [ 0, %entry ], [ %next_low, %halve ]
  %high = phi i64 [ %count, %entry ], [ %next_high, %halve ]
  %sum = add i64 %low, %high
  %middle = lshr i64 %sum, 1
  %buffer = getelementptr [2 x i64], ptr %buffers, i64 %middle
  %start = load i64, ptr %buffer
  %is_found = icmp eq i64 %middle, %low
  br i1 %is_found, label %test, label %halve
halve:
  %is_before = icmp ult i64 %address, %start
  %next_low = select i1 %is_before, i64 %low, i64 %middle
  %next_high = select i1 %is_before, i64 %middle, i64 %high
  br label %search
test:
  %end_field = getelementptr i64, ptr %buffer, i64 1
  %end = load i64, ptr %end_field
  %last = sub i64 %end, %size
  %is_low = icmp ult i64 %address, %start
  %is_high = icmp ugt i64 %address, %last
  %spare_bits = sub i64 %alignment, 1
  %spare = and i64 %address, %spare_bits
  %is_odd = icmp ne i64 %spare, 0
  %is_outside = or i1 %is_low, %is_high
  %is_bad = or i1 %is_outside, %is_odd
  br i1 %is_bad, label %fault, label %good
fault:
  store i64 %site, $fault_site
  store i64 %address, $fault_address
  call void @_longjmp(ptr @scheduler, i32 1)
  unreachable
good:
  %length = load i64, $log_length
  %longer = add i64 %length, 1
  store i64 %longer, $log_length
  %capacity = load i64, $log_capacity
  %has_room = icmp slt i64 %length, %capacity
  br i1 %has_room, label %record, label %done
record:
  %log = load ptr, $log
  %thread = load i64, $tid
  %line = getelementptr [3 x i64], ptr %log, i64 %length
  %first = insertvalue [3 x i64] poison, i64 %site, 0
  %second = insertvalue [3 x i64] %first, i64 %thread, 1
  %third = insertvalue [3 x i64] %second, i64 %address, 2
  store [3 x i64] %third, ptr %line
  br label %done
done:
  ret void
}

define internal ptr @record() {
  %records = load ptr, $records
  %thread = load volatile i64, $tid
  %record = getelementptr [RECORD_BYTES x i8], ptr %records, i64 %thread
  ret ptr %record
}

define internal void @pause(i64 %state, i64 %site) noinline {
  %record = call ptr @record()
  store i64 %state, ptr %record
  %site_field = getelementptr i64, ptr %record, i64 1
  store i64 %site, ptr %site_field
  %buffer = getelementptr i8, ptr %record, i64 256
  %jumped = call i32 @_setjmp(ptr %buffer) returns_twice
  %is_back = icmp ne i32 %jumped, 0
  br i1 %is_back, label %back, label %leave
leave:
  call void @_longjmp(ptr @scheduler, i32 1)
  unreachable
back:
  ret void
}

; The slot holds a mask of lanes, a value and a distance, and then gets the value of the lane that far.
define internal void @meet(i64 %site) noinline {
entry:
  %record = call ptr @record()
  store <2 x i64> <i64 WAITING, i64 0>, ptr %record, align 8
  %own_site = getelementptr i64, ptr %record, i64 1
  store i64 %site, ptr %own_site
  %mask_field = getelementptr i64, ptr %record, i64 2
  %mask = load i32, ptr %mask_field
  %thread = load i64, $tid
  %first = and i64 %thread, -32
  %records = load ptr, $records
  %warp = getelementptr [RECORD_BYTES x i8], ptr %records, i64 %first
  br label %look
look:
  %left = phi i32 [ %mask, %entry ], [ %fewer, %looked ]
  %above = call i32 @llvm.ctlz.i32(i32 %left, i1 false)
  %lane = xor i32 %above, 31
  %is_last = icmp eq i32 %left, 0
  br i1 %is_last, label %give, label %test
test:
  %other = getelementptr [RECORD_BYTES x i8], ptr %warp, i32 %lane
  %theirs = load <2 x i64>, ptr %other, align 8
  %ours = load <2 x i64>, ptr %record, align 8
  %same = icmp eq <2 x i64> %theirs, %ours
  %is_here = call i1 @llvm.vector.reduce.and.v2i1(<2 x i1> %same)
  br i1 %is_here, label %looked, label %wait
looked:
  %bit = shl i32 1, %lane
  %fewer = xor i32 %left, %bit
  br label %look
give:
  %rest = phi i32 [ %mask, %look ], [ %later, %given ]
  %is_done = icmp eq i32 %rest, 0
  br i1 %is_done, label %wait, label %given
given:
  %taker = call i32 @llvm.cttz.i32(i32 %rest, i1 true)
  %taking = getelementptr [RECORD_BYTES x i8], ptr %warp, i32 %taker
  %distance_field = getelementptr i64, ptr %taking, i64 4
  %distance = load i32, ptr %distance_field
  %far = xor i32 %taker, %distance
  %giver = and i32 %far, 31
  %value_field = getelementptr [RECORD_BYTES x i8], ptr %warp, i32 %giver, i32 24
  %value = load i32, ptr %value_field
  %shifted = lshr i32 %mask, %giver
  %is_member = trunc i32 %shifted to i1
  %taken = select i1 %is_member, i32 %value, i32 -134744073
  store i32 %taken, ptr %distance_field
  store i64 READY, ptr %taking
  store i64 1, $have_met
  %below = sub i32 %rest, 1
  %later = and i32 %rest, %below
  br label %give
wait:
  %state = load i64, ptr %record
  call void @pause(i64 %state, i64 %site)
  ret void
}

define internal void @run_kernel() noinline {
  %kernel = load ptr, $kernel
  %parameters = load ptr, $parameters
  call void %kernel(ptr %parameters)
  ret void
}

define internal void @fiber() {
entry:
  br label %again
again:
  call void @run_kernel()
  call void @pause(i64 DONE, i64 0)
  br label %again
}

define internal void @take_turn(i1 %may_wait) noinline {
entry:
  %record = call ptr @record()
  %state = load i64, ptr %record
  %can_run = icmp ule i64 %state, READY
  br i1 %can_run, label %leave, label %done
leave:
  %jumped = call i32 @_setjmp(ptr @scheduler) returns_twice
  %is_back = icmp ne i32 %jumped, 0
  br i1 %is_back, label %done, label %choose
choose:
  br i1 %may_wait, label %look, label %straight
straight:
  call void @run_kernel()
  br label %done
look:
  %is_fresh = icmp eq i64 %state, FRESH
  br i1 %is_fresh, label %start, label %resume
resume:
  %buffer = getelementptr i8, ptr %record, i64 256
  call void @_longjmp(ptr %buffer, i32 1)
  unreachable
start:
  %context = getelementptr i8, ptr %record, i64 1024
  call i32 @getcontext(ptr %context)
  %stack = getelementptr i8, ptr %record, i64 8192
  %stack_field = getelementptr i8, ptr %context, i64 16
  store ptr %stack, ptr %stack_field
  %size_field = getelementptr i8, ptr %context, i64 32
  store i64 STACK_BYTES, ptr %size_field
  call void (ptr, ptr, i32, ...) @makecontext(ptr %context, ptr @fiber, i32 0)
  call i32 @setcontext(ptr %context)
  unreachable
done:
  ret void
}

define void @run_threads(i32 %may_wait) {
entry:
  %flag = icmp ne i32 %may_wait, 0
  %threads = load i64, $ntid
  br label %round
round:
  store volatile i64 0, $have_met
  br label %turn
turn:
  %thread = phi i64 [ 0, %round ], [ %next, %turn ]
  store volatile i64 %thread, $tid
  call void @take_turn(i1 %flag)
  %next = add i64 %thread, 1
  %fault = load volatile i64, $fault_site
  %is_sound = icmp eq i64 %fault, 0
  %has_more = icmp slt i64 %next, %threads
  %goes_on = and i1 %is_sound, %has_more
  br i1 %goes_on, label %turn, label %ended
ended:
  %met = load volatile i64, $have_met
  %any_met = icmp ne i64 %met, 0
  %has_ready = and i1 %is_sound, %any_met
  br i1 %has_ready, label %round, label %done
done:
  ret void
}
"""


def register(name: str) -> str:
    """Its address, as an operand."""
    return f"ptr getelementptr (i64, ptr @registers, i64 {(REGISTERS.names or ()).index(name)})"


def runtime_text() -> str:
    numbers = {"FRESH": FRESH, "READY": READY, "WAITING": WAITING, "DONE": DONE, "STACK_BYTES": STACK_BYTES}
    numbers |= {"RECORD_BYTES": RECORD.itemsize, "REGISTER_COUNT": REGISTERS.itemsize // 8}
    text = re.sub("|".join(numbers), lambda found: str(numbers[found[0]]), _RUNTIME)
    return re.sub(r"\$(\w+)", lambda found: register(found[1]), text)
