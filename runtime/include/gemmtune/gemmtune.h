/* libgemmtune: runs fp16 and bf16 GEMMs with the kernels that `gemmtune search` found. C99; needs no CUDA header.
 *
 * Every function may be called from any thread, with one handle or many, and never prints, exits or throws.
 * Structs start with their own size, so that they can grow: zero them, set `size`, then fill in what you need. */
#ifndef GEMMTUNE_GEMMTUNE_H
#define GEMMTUNE_GEMMTUNE_H

/* NOLINTBEGIN: this is C */
#include <stddef.h>
#include <stdint.h>

#define GEMMTUNE_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* The numbers in this header never change. */
typedef int gemmtune_status;
enum {
  GEMMTUNE_SUCCESS = 0,
  GEMMTUNE_INVALID_ARGUMENT = 1,
  GEMMTUNE_BAD_FILE = 2,      /* the database, or a recording */
  GEMMTUNE_NO_DRIVER = 3,     /* or no GPU */
  GEMMTUNE_NO_KERNEL = 4,     /* none is stored that can run here, and none can be compiled */
  GEMMTUNE_OUT_OF_MEMORY = 5, /* on the host or the GPU */
  GEMMTUNE_CUDA_ERROR = 6,
  GEMMTUNE_INTERNAL_ERROR = 7,
  GEMMTUNE_NOT_FASTER = 8 /* from gemmtune_compare alone, and no error */
};

/* CBLAS's values. */
typedef int gemmtune_order;
enum { GEMMTUNE_ROW_MAJOR = 101, GEMMTUNE_COL_MAJOR = 102 };
typedef int gemmtune_trans;
enum { GEMMTUNE_NO_TRANS = 111, GEMMTUNE_TRANS = 112 };

typedef int gemmtune_accumulate;
enum { GEMMTUNE_ACCUMULATE_F32 = 0, GEMMTUNE_ACCUMULATE_F16 = 1 };

typedef int gemmtune_dtype;
enum { GEMMTUNE_F16 = 1, GEMMTUNE_BF16 = 2, GEMMTUNE_F32 = 3 };

/* Steps, joined by |, with at most one activation. In fp32, up to the one rounding of C:
 *
 *   C = act(alpha * op(A) * op(B) + bias) + beta * residual
 *   C = act(alpha * op(A) * op(B) + bias) * (alpha * op(A) * op(up) + bias_up) + beta * residual    if gated
 *
 * In a column-major call `up` is a second A instead, so the second product is op(up) * op(B). */
typedef int64_t gemmtune_epilogue;
enum {
  GEMMTUNE_BIAS = 1,
  GEMMTUNE_RELU = 2,
  GEMMTUNE_GELU = 4,      /* by erf */
  GEMMTUNE_GELU_TANH = 8, /* the approximation, which cuBLASLt calls GELU */
  GEMMTUNE_SILU = 16,
  GEMMTUNE_GATED = 32,   /* needs an activation */
  GEMMTUNE_RESIDUAL = 64 /* beta isn't 0. gemmtune_gemm sees for itself. */
};

typedef int gemmtune_match;
enum {
  GEMMTUNE_MATCH_EXACT = 0,     /* measured on this GPU for this problem */
  GEMMTUNE_MATCH_SAME_ARCH = 1, /* measured for this problem on another GPU of the architecture */
  GEMMTUNE_MATCH_ESTIMATED = 2, /* chosen for this problem by a search without a GPU */
  GEMMTUNE_MATCH_NEAREST = 3,   /* the stored kernel that the cost model expects to be fastest */
  GEMMTUNE_MATCH_DEFAULT = 4    /* the cost model's own choice, compiled on first use */
};

typedef struct gemmtune_handle_s* gemmtune_handle;

/* Why this thread's last failed call failed. Valid until its next call that fails. */
GEMMTUNE_API const char* gemmtune_last_error(void);

/* ---- Opening ---- */

typedef struct gemmtune_options {
  size_t size;
  const char* db_path;    /* NULL: the default database, which need not exist */
  int64_t never_compile;  /* nonzero: use stored kernels alone, and never load NVRTC */
  const char* nvrtc_path; /* the libnvrtc to compile with; NULL: that of $GEMMTUNE_NVRTC, or the system's */
} gemmtune_options;

/* Reads the winners that the database has now; it is never written. Needs no GPU. On failure *handle is NULL.
 * Their kernels are read on first use, so while a handle is open, replace the file only by renaming another onto it. */
GEMMTUNE_API gemmtune_status gemmtune_open(const char* db_path, gemmtune_handle* handle);
GEMMTUNE_API gemmtune_status gemmtune_open_with(const gemmtune_options* options, gemmtune_handle* handle);

/* The handle's calls must have finished on the GPU, and graphs that captured any are no longer valid. NULL is fine. */
GEMMTUNE_API void gemmtune_close(gemmtune_handle handle);

/* ---- Running ---- */

/* Queues C = alpha * op(A) * op(B) + beta * C on `stream` (a cudaStream_t or CUstream), in the stream's context.
 * The matrices are fp16 in device memory, the sums fp32, and every argument means what it does in BLAS. C must not
 * overlap A or B. */
GEMMTUNE_API gemmtune_status gemmtune_hgemm(gemmtune_handle handle, void* stream, gemmtune_order order,
                                            gemmtune_trans trans_a, gemmtune_trans trans_b, int64_t m, int64_t n,
                                            int64_t k, float alpha, const void* a, int64_t lda, const void* b,
                                            int64_t ldb, float beta, void* c, int64_t ldc);

/* What decides the choice of kernel. */
typedef struct gemmtune_problem {
  size_t size;
  int64_t m, n, k;
  int64_t lda, ldb, ldc; /* 0: no padding */
  gemmtune_order order;
  gemmtune_trans trans_a, trans_b;
  gemmtune_accumulate accumulate;
  /* In bytes, of the least aligned of a, b, up and c, in all items; 0: 16 or more. gemmtune_gemm sees for itself. */
  int64_t alignment;
  gemmtune_dtype dtype;     /* of A and B, fp16 or bf16; 0: fp16 */
  gemmtune_dtype out_dtype; /* of C, that type or fp32; 0: that type */
  gemmtune_epilogue epilogue;
  /* Nonzero: a row-major C's row has the same bits whatever M is and wherever it lies, tuned or not. */
  int64_t invariant;
  /* So many products of these sizes. 0 is one product; but in a call that gives a stride, it is an empty batch. */
  int64_t batch;
  /* Above 0, so many groups share out the lines of the row-major A: its m rows, and then each has a B of its own; or if
   * A is transposed and B isn't, the k steps of the sum, and then each has a C of its own. */
  int64_t groups;
} gemmtune_problem;

/* From `first_item` on, a batch's weights and biases go on from here, at their strides. The weights are B in a
 * row-major call, and A in a column-major one. */
typedef struct gemmtune_part {
  int64_t first_item;
  const void* weights;
  const void* bias;
} gemmtune_part;

typedef struct gemmtune_arguments {
  size_t size;
  void* stream;
  float alpha, beta;
  const void* a;
  const void* b;
  void* c;
  void* scratch; /* NULL: the library's. Else aligned to 256 bytes, with room for what gemmtune_lookup reports. */
  size_t scratch_bytes;
  const void* bias; /* of A's type: an element for each column of a row-major C, or each row of a column-major one */
  const void* up;   /* laid out as the matrix that it doubles */
  const void* bias_up;
  const void* residual; /* of C's type, size and order; NULL: C itself */
  int64_t residual_ld;  /* 0: no padding */
  /* If set, it is asked for scratch when the call needs more than `scratch_bytes`, at most once. It returns memory
   * that `stream` may use until the call has run, or NULL if it has none. */
  void* (*allocate_scratch)(size_t bytes, void* context);
  void* allocator_context;
  /* In elements, from one item's matrix to the next's. With 0 all share one, which C and groups' weights can't. `up`
   * has the stride of the matrix that it doubles, and `bias_up` that of the bias. */
  int64_t stride_a, stride_b, stride_c, stride_residual, stride_bias;
  /* In device memory, and never read by the host: where each group ends. Rows past the last end are left alone. */
  const int32_t* group_ends;
  /* The second and the third, for weights that lie apart; zeros if there is none. Not with a gate. */
  gemmtune_part parts[2];
} gemmtune_arguments;

/* gemmtune_hgemm with other types, an epilogue, and options. C may be the residual, but overlap no other input. */
GEMMTUNE_API gemmtune_status gemmtune_gemm(gemmtune_handle handle, const gemmtune_problem* problem,
                                           const gemmtune_arguments* arguments);

/* Compiles and loads kernels, and allocates scratch for `stream`, so that no such call has any of that left to do: for
 * the problem with every M from `first_m` to its own, at most 1,048,576 of them. M is the row-major one, which is a
 * model's token count: the problem's m if it is row-major, and its n if it is column-major. */
GEMMTUNE_API gemmtune_status gemmtune_prepare(gemmtune_handle handle, void* stream, const gemmtune_problem* problem,
                                              int64_t first_m);

/* Appends the problems of the handle's later calls to a file that `gemmtune search --shapes` reads. NULL ends that, and
 * goes back to the file of $GEMMTUNE_RECORD, if there is one. */
GEMMTUNE_API gemmtune_status gemmtune_record(gemmtune_handle handle, const char* path);

/* ---- Looking up ---- */

/* Its pointers are valid until gemmtune_close. For a column-major problem the kernel computes the transpose of C, so
 * its M and N are exchanged. */
typedef struct gemmtune_choice {
  size_t size;
  const char* family;
  const char* gpu;      /* where it was measured on this problem; else NULL */
  const void* config;   /* for gemmtune_parameter */
  double time_us;       /* measured there; else 0 */
  double cublas_ratio;  /* cuBLAS's time over that; 0 if not measured */
  size_t scratch_bytes; /* enough for any beta */
  int64_t blocks; /* of the multiply; if `persistent`, only as many of them as fit on the GPU at once are launched */
  int threads, cluster, shared_bytes, persistent;
  gemmtune_match match;
  int arch; /* 86 for sm_86 */
} gemmtune_choice;

/* What gemmtune_gemm would run, with `arch` 0 on the current GPU. Any other (86 for sm_86) needs no GPU or driver. */
GEMMTUNE_API gemmtune_status gemmtune_lookup(gemmtune_handle handle, int arch, const gemmtune_problem* problem,
                                             gemmtune_choice* choice);

typedef int gemmtune_rival;
enum { GEMMTUNE_CUBLAS = 0, GEMMTUNE_BEST_OF_CUBLASLT = 1 };

typedef struct gemmtune_comparison {
  size_t size;
  const char* why_not; /* a few words that stay valid; NULL on success */
  double saved_us;     /* in one call, by the stored ratio */
} gemmtune_comparison;

/* Succeeds if gemmtune_gemm was measured, on the current GPU, to beat the rival by more than the noise: on this
 * problem, or on both sides of it in a tuned range. Such a call never compiles. Otherwise it gives GEMMTUNE_NOT_FASTER,
 * and a recording notes the problem. Put GEMMTUNE_RESIDUAL in the epilogue if beta isn't 0.
 * A row-major M of 0 asks whether it does at any M, and isn't noted.
 * An invariant problem always succeeds, since no rival keeps that promise; its call may compile. */
GEMMTUNE_API gemmtune_status gemmtune_compare(gemmtune_handle handle, const gemmtune_problem* problem,
                                              gemmtune_rival rival, gemmtune_comparison* comparison);

/* The value of a parameter, such as "128" for "BM" or "swizzle" for "SMEM"; NULL if the family has none so named. */
GEMMTUNE_API const char* gemmtune_parameter(const gemmtune_choice* choice, const char* name);

#ifdef __cplusplus
}
#endif
/* NOLINTEND */

#endif
