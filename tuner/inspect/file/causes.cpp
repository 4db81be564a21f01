#include "tuner/inspect/file/causes.hpp"

namespace gemmtune {

CauseText text_of(Cause cause) {
  switch (cause) {
    case Cause::loop_index:
      return {"index", "loop", "a run-time index: it follows a loop that is not fully unrolled",
              "give every loop that indexes the array constant bounds and a bare #pragma unroll. If the index counts "
              "stages, step by the number of stages around an unrolled loop over them.",
              "pragmas on these loops were tried without success. Give the loops constant bounds. If a loop over K "
              "lies inside them, move it outermost. If the index counts stages, step by the number of stages around an "
              "unrolled loop over them."};
    case Cause::alternating_index:
      return {"index", "alternating", "a run-time index: it flips from one pass of a loop to the next",
              "step the loop by two, around a fully unrolled loop over both buffers. #pragma unroll 2 is not enough."};
    case Cause::guarded_flip:
      return {"index", "alternating",
              "a run-time index: it flips only under a condition, so no unrolling makes it a constant",
              "compute the index from the counter of a fully unrolled loop over both buffers (index = pass), and leave "
              "only the work under the condition."};
    case Cause::thread_index:
      return {"index", "thread", "a run-time index: it depends on threadIdx or blockIdx",
              "keep only this thread's part in the array, or pick the element in an unrolled loop "
              "(x = i == index ? a[i] : x), or move the array to shared memory."};
    case Cause::data_index:
      return {"index", "data", "a run-time index: it depends on a value read from memory",
              "move the array to shared memory, or pick the element in an unrolled loop (x = i == index ? a[i] : x)."};
    case Cause::argument_index:
      return {"index", "argument", "a run-time index: it depends on an argument of the function",
              "make that argument a template parameter or a constant, or pick the element in an unrolled loop "
              "(x = i == index ? a[i] : x)."};
    case Cause::branch_index:
      return {"index", "branch", "a run-time index: it depends on which branches the thread took",
              "do the work inside each branch, where the index is a constant, or go over all elements in an unrolled "
              "loop (a[i] = i == index ? x : a[i])."};
    case Cause::other_index:
      return {"index", "other", "a run-time index: the compiler's output doesn't show where it comes from",
              "make every index of the array a compile-time constant."};
    case Cause::pointer:
      return {"index", "pointer", "a run-time address: a pointer that may lead to a local variable, or elsewhere",
              "choose between the values, not between pointers to them."};
    case Cause::recursion:
      return {"call", "recursion", "a call: recursion, of which every level has a frame",
              "write it as a loop, or as a template that recurses at compile time."};
    case Cause::address_passed:
      return {"call", "address", "a call: a local variable's address goes to a function that is not inlined",
              "make the function __forceinline__ and its indexes constant, or pass and return values."};
    case Cause::other_call:
      return {"call", "convention", "a call: it is not inlined, and arguments or saved registers go on the stack",
              "call the function directly, not through a pointer or a virtual method, and make it __forceinline__."};
    case Cause::printf:
      return {"call", "printf", "a call: printf takes its arguments in local memory",
              "remove it, or leave it to debugging builds with an #if."};
    case Cause::math:
      return {"call", "math", "a call: sin, cos or tan reduces a huge angle in an array of its own",
              "only huge angles touch it, so it seldom costs time. To be rid of it, use sinpi and cospi, or the less "
              "exact __sinf and __cosf."};
    case Cause::alloca:
      return {"call", "alloca", "a call: alloca grows the stack at run time, beyond the frame that ptxas reports",
              "use an array of constant size, or dynamic shared memory."};
    case Cause::spill:
      return {"spill", "registers", "spills: more values are live at once than the thread has registers",
              "keep fewer values live, with a smaller tile for each thread or less unrolling of the outer loop; or "
              "allow more registers, up to 255, with fewer threads or blocks in __launch_bounds__.",
              "the changes that need no new design were tried, and the spills stay. Keep fewer values live, with a "
              "smaller tile for each thread or less unrolling of the outer loop; or use fewer threads in a block."};
    case Cause::unknown:
      break;
  }
  return {"unknown", "unknown", "a variable kept in memory: the compiler's output doesn't show why",
          "look for an array that is volatile, is read as another type, or has its address taken, or that is indexed "
          "in a loop with no #pragma unroll."};
}

}  // namespace gemmtune
