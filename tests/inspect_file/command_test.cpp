// `gemmtune inspect FILE` on a machine that has NVRTC alone.
#include "runtime/compile/nvrtc.hpp"
#include "tests/inspect_file/inspecting.hpp"
#include "tuner/inspect/file/compilers.hpp"

namespace gemmtune::test {
namespace {

class InspectFile : public Inspecting {
 protected:
  void SetUp() override { write("clean.cu", kClean); }

  [[nodiscard]] Ran run(const std::string& arguments) const {
    return inspect(arguments, "PATH=/nowhere CUDA_HOME=/nowhere");
  }

  [[nodiscard]] Json kernels(const std::string& arguments) const {
    const Ran ran = run("--arch sm_86 --json " + arguments);
    if (ran.exit_code > 1) throw std::runtime_error(ran.err);
    return Json::parse(ran.out);
  }
};

TEST_F(InspectFile, PassesACleanFileAndNamesTheCompiler) {
  const Ran ran = run("clean.cu --arch sm_86");
  EXPECT_EQ(ran.exit_code, 0) << ran.err;
  for (const std::string& words : {Nvrtc().name(), to_text("clean(float*)"), to_text("256 threads, assumed"),
                                   to_text("6 blocks per SM, 48 of 48 warps"), to_text("No local memory in 1 kernel")})
    EXPECT_THAT(ran.out, HasSubstr(words));
}

TEST_F(InspectFile, ExitsWithOneAndShowsTheLineAndTheCure) {
  const Ran ran = run("- --arch 8.6 <'" KERNELS "/rolled.cu'");
  EXPECT_EQ(ran.exit_code, 1) << ran.err;
  EXPECT_THAT(ran.out, HasSubstr("256 bytes of stack frame, 0 of spill stores"));
  EXPECT_THAT(ran.out, HasSubstr("<stdin>:17: sums[i][j] += "));
  EXPECT_THAT(ran.out, HasSubstr("#pragma unroll"));
}

TEST_F(InspectFile, BlamesNoKernelForItsNeighbour) {
  write("two.cu",
        concat(kIndexed, kClean, "namespace { __global__ void dirty(float* p, int i) { bump<128>(p, i); } }\n",
               "auto* used = &dirty;"));
  EXPECT_THAT(run("two.cu --arch sm_86").out, HasSubstr("Local memory in 1 of 2 kernels"));
  EXPECT_EQ(run("two.cu --arch sm_86 --kernel clean").exit_code, 0);
  EXPECT_EQ(kernels("two.cu --kernel dirty").at(0)["causes"].at(0)["lines"].at(0)["line"], 3);
  expect_refusal(run("two.cu --arch sm_86 --kernel dirt"), "clean(float*)");
}

TEST_F(InspectFile, InstantiatesTheTemplateThatIsNamed) {
  write("t.cu", concat(kIndexed, "template <int kSize> __global__ void k(float* p, int i) { bump<kSize>(p, i); }"));
  expect_refusal(run("t.cu --arch sm_86"), "name an instance");
  const Json kernel = kernels("t.cu --kernel 'k<2 * 64>'").at(0);
  EXPECT_EQ(kernel["kernel"], "k<128>");
  EXPECT_EQ(kernel["stack_bytes"], 512);
}

TEST_F(InspectFile, WarnsOfATemplateThatItNeverSawAndOfAFlagThatTheFileOverrides) {
  write("t.cu", concat("#define SIZE 1\n#ifndef SLOT\n#define SLOT 1\n#endif\n", kClean,
                       "template <int> __global__ void seen() {}\ntemplate __global__ void seen<1>();\n",
                       "template <int> __global__ void unseen() {}"));
  EXPECT_THAT(run("t.cu --arch sm_86 -D SIZE=2 -D SLOT=2").err,
              AllOf(HasSubstr("nothing instantiates unseen"), HasSubstr("#define SIZE, which beats -D"),
                    Not(HasSubstr("instantiates seen")), Not(HasSubstr("SLOT"))));
}

TEST_F(InspectFile, TakesTheBlockFromTheFlagOrElseFromLaunchBounds) {
  write("b.cu", R"(__global__ void __launch_bounds__(128) k(float* out) {
    __shared__ float tile[1024];
    tile[threadIdx.x] = out[0]; __syncthreads(); out[threadIdx.x] = tile[blockIdx.x]; })");
  const Json bounded = kernels("b.cu").at(0);
  EXPECT_EQ(bounded["threads"], 128);
  EXPECT_EQ(bounded["threads_from"], "launch_bounds");

  const Json given = kernels("b.cu --block 8x8 --smem 40000").at(0);
  EXPECT_EQ(given["threads"], 64);
  EXPECT_EQ(given["static_shared_bytes"], 4096);
  EXPECT_EQ(given["shared_bytes"], 44096);
  EXPECT_EQ(given["occupancy"]["blocks_per_sm"], 2);
  EXPECT_EQ(given["occupancy"]["limited_by"], Json::array({"shared_memory"}));
  EXPECT_THAT(run("b.cu --arch sm_86 --block 16,16").out, HasSubstr("a launch would fail"));
}

TEST_F(InspectFile, FindsHeadersAndSeesChangesToThem) {
  write("src/k.cu", "#include \"../near.h\"\n#include <far.h>\n__global__ void k(float* p) { bump<SIZE>(p, SLOT); }");
  write("near.h", "#define SLOT blockIdx.x\n");
  write("lib/far.h", kIndexed);
  const Json line = kernels("src/k.cu -I lib -D SIZE=128").at(0)["causes"].at(0)["lines"].at(0);
  EXPECT_EQ(line["file"], "lib/far.h");
  EXPECT_EQ(line["source"], "values[slot] += 1;");
  EXPECT_EQ(line["called_from"].at(0)["file"], "src/k.cu");

  write("near.h", "#define SLOT 3\n");
  EXPECT_EQ(kernels("src/k.cu -Ilib -DSIZE=128").at(0)["causes"], Json::array());
}

TEST_F(InspectFile, HasTheToolkitsHeadersAndTakesAnEmptyMain) {
  write("k.cu",
        concat("#include <cuda_runtime.h>\n#include <cuda_fp16.h>\n#include <mma.h>\n", kClean, "int main() {}"));
  EXPECT_EQ(kernels("k.cu").size(), 1);
}

TEST_F(InspectFile, CountsLinesAlikeHoweverTheFileWasSaved) {
  const std::string source = concat(kIndexed, "__global__ void k(float* p, int i) { bump<128>(p, i); }\n");
  for (const char* ending : {"\n", "\r\n", "\r"}) {
    write("k.cu", "\xEF\xBB\xBF" + join(split(source, '\n'), ending));
    const Json culprit = kernels("k.cu").at(0)["causes"].at(0)["lines"].at(0);
    EXPECT_EQ(culprit["line"], 3);
    EXPECT_EQ(culprit["source"], "values[slot] += 1;");
    EXPECT_EQ(culprit["called_from"].at(0)["line"], 6);
    EXPECT_EQ(culprit["called_from"].at(0)["source"], "__global__ void k(float* p, int i) { bump<128>(p, i); }");
  }
}

// NVRTC compiles this kernel in several ways, by chance. One compilation's lines, read against another's PTX, would
// now and then put a load on the kernel's own line, or on the stores'.
TEST_F(InspectFile, ListsApartTheLinesThatOnlyFillAndReadAnArray) {
  write("k.cu", concat(kIndexed, "__global__ void k(float* p, int i) { bump<128>(p, i); }\n"));
  const Json lines = kernels("k.cu").at(0)["other_lines"];
  ASSERT_EQ(lines.size(), 2) << lines;
  EXPECT_EQ(lines[0]["line"], 2);
  EXPECT_EQ(lines[0]["loads"], 0);
  EXPECT_EQ(lines[1]["line"], 4);
  EXPECT_EQ(lines[1]["stores"], 0);
}

// NVRTC's output for one source varies only now and then, so a worker whose output always does stands in for it.
TEST_F(InspectFile, ReadsACubinAgainstThePtxOfTheSameCompilation) {
  const Command worker{SCRIPTED_WORKER, "compile", folder.path(), "", "never build alike"};
  const Compiled listing =
      nvrtc_compiler(Nvrtc(), worker, Seconds(60))->list(read_user_file(folder / "clean.cu", {}, {}), "sm_86");
  EXPECT_THAT(listing.image, HasSubstr("."));
  EXPECT_EQ(listing.ptx, listing.image);
}

TEST_F(InspectFile, KeepsEscapesInTheSourceFromTheTerminal) {
  write("k.cu", concat(kIndexed, "__global__ void k(float* p, int i) { bump<128>(p, i); } // \033[2J\n"));
  EXPECT_THAT(run("k.cu --arch sm_86").out, AllOf(HasSubstr("[2J"), Not(HasSubstr("\033"))));
  write("k.cu", "int broken = ; // \033[2J\n");
  EXPECT_THAT(run("k.cu --arch sm_86").err, AllOf(HasSubstr("[2J"), Not(HasSubstr("\033"))));
}

TEST_F(InspectFile, NeedsNoNvccForHostCodeNorForATemplateThatOnlyItLaunches) {
  write("k.cu", concat(kIndexed, R"(#include <iostream>
#include <torch/extension.h>
template <int kSize> __global__ void k(float* p, int i) { bump<kSize>(p, i); }
void apply(torch::Tensor x) { constexpr int kHalf = 64; k<2 * kHalf><<<1, 32>>>(x.data_ptr<float>(), 1); }
void dispatch(torch::Tensor x) { k<size_of<scalar_t>><<<1, 32>>>(nullptr, 1); }
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("apply", &apply); })"));
  const Ran ran = run("k.cu --arch sm_86");
  EXPECT_EQ(ran.exit_code, 1) << ran.err;
  EXPECT_THAT(ran.out, ::testing::AllOf(HasSubstr("k<128>(float*, int)"), HasSubstr("k.cu:3: values[slot] += 1;")));
  EXPECT_THAT(ran.err, HasSubstr("torch/extension.h not found"));
}

TEST_F(InspectFile, NamesAnAbsentHeaderThatDeviceCodeTurnsOutToNeed) {
  write("k.cu", "#include <tiles/layout.h>\n__global__ void k(int* p) { *p = tiles::kSide; }");
  expect_refusal(run("k.cu --arch sm_86"), "tiles/layout.h not found");
}

TEST_F(InspectFile, ChargesEachKernelOfASeparatelyCompiledFileWithItsOwnCallees) {
  write("k.cu", concat(kIndexed, R"(extern __device__ float elsewhere(float);
__device__ __noinline__ void heavy(float* p, int i) { bump<128>(p, i); }
__global__ void a(float* p) { *p = elsewhere(*p); }
__global__ void b(float* p, int i) { heavy(p, i); }
__global__ void c(float* p) { *p = 1; })"));
  const Json kernels = Json::parse(run("k.cu --arch sm_86 --json").out);
  ASSERT_EQ(kernels.size(), 3);
  EXPECT_EQ(kernels[0]["local_bytes"], 0);
  EXPECT_GE(kernels[1]["local_bytes"], 512);
  EXPECT_THAT(kernels[1]["causes"].dump(), HasSubstr("values[slot] += 1;"));
  EXPECT_EQ(kernels[2]["local_bytes"], 0);
}

TEST_F(InspectFile, ChargesNoKernelForAFunctionThatItsPointersCannotName) {
  write("k.cu", concat(kIndexed, R"(__device__ void nothing(float*, int) {}
__device__ int up(int x) { return x + 1; }
__device__ int down(int x) { return x - 1; }
__device__ void (*bumps[])(float*, int) = {bump<128>, nothing};
__device__ int (*steps[])(int) = {up, down};
__global__ void a(int* p) { *p = steps[*p & 1](*p); }
__global__ void b(float* p, int i) { bumps[i & 1](p, i); })"));
  for (const char* flags : {"--arch sm_86", "--arch sm_90", "--arch sm_86 --flags=-rdc=true"}) {
    const Json kernels = Json::parse(run(concat("k.cu --json ", flags)).out);
    EXPECT_EQ(kernels.at(0)["causes"], Json::array()) << flags;
    EXPECT_GE(kernels.at(1)["local_bytes"], 512) << flags;
  }
}

TEST_F(InspectFile, TellsPointersApartByTheirStructsAndTrustsNoneThatWasCast) {
  write("k.cu", concat(kIndexed, R"(template <int kSize> struct Slots { float* out; int at[kSize]; };
template <int kSize> __device__ void first(Slots<kSize> s) { *s.out = s.at[0]; }
__device__ void bumping(Slots<6> s) { bump<128>(s.out, s.at[5]); }
__device__ void (*of_two[])(Slots<2>) = {first<2>, nullptr};
__device__ void (*of_six[])(Slots<6>) = {first<6>, bumping};
__global__ void a(Slots<2> s, int i) { of_two[i](s); }
__global__ void b(int i) { reinterpret_cast<void (*)(int)>(of_six[i])(i); })"));
  const Json found = Json::parse(run("k.cu --arch sm_86 --json").out);
  EXPECT_LT(found.at(0)["local_bytes"], 512);  // its own callee may spill a register
  EXPECT_GE(found.at(1)["local_bytes"], 512);
}

TEST_F(InspectFile, TellsEveryOtherFailureFromLocalMemory) {
  write("broken.cu", "\n__global__ void k() { missing(); }\n");
  write("wide.cu", std::string("\xFF\xFEi\0n\0t\0", 8));
  write("empty.cu", "");
  const std::pair<const char*, const char*> refusals[] = {{"broken.cu", "broken.cu(2): error"},
                                                          {"absent.cu", "No such file"},
                                                          {".", "Is a directory"},
                                                          {"wide.cu", "UTF-8"},
                                                          {"empty.cu", "no kernel"},
                                                          {"/dev/zero", "16 MiB"},
                                                          {"clean.cu -I absent", "not a folder"},
                                                          {"clean.cu -D 1=2", "NAME=VALUE"},
                                                          {"clean.cu --block 32,33", "bad --block"},
                                                          {"clean.cu --smem lots", "bad --smem"},
                                                          {"clean.cu --nvcc absent", "can't run"},
                                                          {"clean.cu --nvcc /bin/true", "as nvcc does"},
                                                          {"clean.cu --set BM=64", "-D NAME=VALUE"},
                                                          {"clean.cu --time", "inspect --template"},
                                                          {"clean.cu --emit ptx", "inspect --template"}};
  for (const auto& [arguments, cause] : refusals) expect_refusal(run(concat(arguments, " --arch sm_86")), cause);
}

TEST_F(InspectFile, NeedsTheArchitecturesLetterForItsOwnInstructions) {
  write("k.cu", R"(__global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); })");
  expect_refusal(run("k.cu --arch sm_90"), "--arch sm_90a");
  EXPECT_THAT(run("k.cu --arch sm_90a").out, HasSubstr("for sm_90a"));
}

}  // namespace
}  // namespace gemmtune::test
