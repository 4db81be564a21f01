/* An application that is built with release 0.1.0's header, and passes each of its structs. For the mock driver. */
#include <gemmtune/gemmtune.h>
#include <stdio.h>
#include <string.h>

int main(void) {
  /* What follows a struct is not the library's to read. */
  struct {
    gemmtune_problem problem;
    unsigned char after[64];
  } memory;
  memset(&memory, 0xff, sizeof memory); /* NOLINT(clang-analyzer-security.insecureAPI.*) */
  memory.problem = (gemmtune_problem){.size = sizeof(gemmtune_problem),
                                      .m = 64,
                                      .n = 128,
                                      .k = 4096,
                                      .order = GEMMTUNE_ROW_MAJOR,
                                      .trans_a = GEMMTUNE_NO_TRANS,
                                      .trans_b = GEMMTUNE_NO_TRANS};

  void* const nowhere = (void*)4096;         /* NOLINT(performance-no-int-to-ptr) */
  void* const far_away = (void*)(1UL << 42); /* NOLINT(performance-no-int-to-ptr) */
  const gemmtune_options options = {.size = sizeof options, .never_compile = 1};
  const gemmtune_arguments arguments = {
      .size = sizeof arguments, .alpha = 1, .a = nowhere, .b = nowhere, .c = far_away};
  gemmtune_choice choice = {.size = sizeof choice};
  gemmtune_handle handle = NULL;
  if (gemmtune_open_with(&options, &handle) || gemmtune_prepare(handle, NULL, &memory.problem, 1) ||
      gemmtune_gemm(handle, &memory.problem, &arguments) || gemmtune_lookup(handle, 0, &memory.problem, &choice)) {
    puts(gemmtune_last_error());
  } else {
    printf("%zu bytes: match %d, %s BM=%s\n", sizeof memory.problem, choice.match, choice.family,
           gemmtune_parameter(&choice, "BM"));
  }
  gemmtune_close(handle);
  return 0;
}
