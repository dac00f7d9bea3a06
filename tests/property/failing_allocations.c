/* Calls a kernel C = f(A, B) on CSR matrices with its first allocation failing, then its second, and so on,
 * until it succeeds. Prints the number of failures, then the entries of C. */
#include <stdio.h>

#include "kernel.h"

enum { SIZE = 70 };
static long allocations_left = -1;

#define WRAP(name, parameters, arguments) \
  void *__real_##name parameters;         \
  void *__wrap_##name parameters { return allocations_left-- == 0 ? NULL : __real_##name arguments; }
WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *old, size_t size), (old, size))
WRAP(aligned_alloc, (size_t alignment, size_t size), (alignment, size))

static int entry(int i, int j, int step) { return (i * i + j * step) % 7 == 0 && i % 5 ? 1 + (i + j) % 3 : 0; }

/* Each array has exactly its length, so that valgrind sees a read past the end. */
static teal_csr_f64_i32 matrix(int step) {
  int count = 0;
  for (int n = 0; n < SIZE * SIZE; n++) count += entry(n / SIZE, n % SIZE, step) != 0;
  teal_csr_f64_i32 m = {{SIZE, SIZE}, calloc(SIZE + 1, 4), SIZE + 1, calloc(count, 4), count, calloc(count, 8), count};
  for (int i = 0, p = 0; i < SIZE; m.positions1[++i] = p)
    for (int j = 0; j < SIZE; j++)
      if (entry(i, j, step)) m.coordinates1[p] = j, m.values[p++] = entry(i, j, step);
  return m;
}

int main(void) {
  teal_csr_f64_i32 A = matrix(3), B = matrix(5), C;
  long failures = 0;
  for (;; failures++) {
    allocations_left = failures;
    int status = teal_call_kernel(&C, &A, &B);
    if (status != (allocations_left < 0 ? TEAL_OUT_OF_MEMORY : TEAL_OK)) {
      fprintf(stderr, "status %d with allocation %ld failing\n", status, failures);
      return 1;
    }
    if (status == TEAL_OK) break;
  }
  allocations_left = -1;
  printf("%ld\n", failures);
  for (int i = 0; i < SIZE; i++)
    for (int p = C.positions1[i]; p < C.positions1[i + 1]; p++) printf("%d %d %g\n", i, C.coordinates1[p], C.values[p]);
  teal_csr_f64_i32_free(&A), teal_csr_f64_i32_free(&B), teal_csr_f64_i32_free(&C);
  return 0;
}
