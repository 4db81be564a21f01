/* An application in C99: `client M N K CALLS [close|kill]` runs a row-major GEMM on the default database, and returns
 * the status. Its matrices are nowhere, so it is only for the mock driver. */
#include <gemmtune/gemmtune.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char** argv) {
  static gemmtune_handle handle;
  void* const nowhere = (void*)4096;         /* NOLINT(performance-no-int-to-ptr) */
  void* const far_away = (void*)(1UL << 42); /* NOLINT(performance-no-int-to-ptr) */
  const char* ending = argc > 5 ? argv[5] : "";
  if (argc < 5) return -1;
  const long m = strtol(argv[1], NULL, 10);
  const long n = strtol(argv[2], NULL, 10);
  const long k = strtol(argv[3], NULL, 10);

  gemmtune_status status = gemmtune_open(NULL, &handle);
  for (long calls = strtol(argv[4], NULL, 10); calls > 0 && status == GEMMTUNE_SUCCESS; --calls) {
    status = gemmtune_hgemm(handle, NULL, GEMMTUNE_ROW_MAJOR, GEMMTUNE_NO_TRANS, GEMMTUNE_NO_TRANS, m, n, k, 1, nowhere,
                            k, nowhere, n, 0, far_away, n);
  }
  if (status != GEMMTUNE_SUCCESS) puts(gemmtune_last_error());
  if (strcmp(ending, "kill") == 0) _Exit(status);
  if (strcmp(ending, "close") == 0) gemmtune_close(handle);
  return status;
}
