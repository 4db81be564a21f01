// Runs `gemmtune inspect` on small configs, and nvcc on what it writes.
#pragma once

#include <nlohmann/json.hpp>

#include "support/text.hpp"
#include "tests/matchers.hpp"
#include "tests/program.hpp"

namespace gemmtune::test {

using Json = nlohmann::json;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::Not;

/// `--family mma --set BM=64 --set BN=64` from `mma BM=64 BN=64`.
inline std::string flags_for(std::string_view config) { return " --family " + join(split(config, ' '), " --set "); }

inline const std::string kSimt = flags_for("simt BM=32 BN=32 BK=16 TM=4 TN=4 STAGES=2 SPLIT_K=1");
inline const std::string kMma = flags_for("mma BM=64 BN=64 BK=64 TM=32 TN=32 STAGES=2 SLICES=1 SPLIT_K=1");
inline const std::string kWgmma = flags_for("wgmma BM=64 BN=64 BK=64 TM=64 TN=64 STAGES=3 CLUSTER_K=1");

class Inspecting : public ::testing::Test {
 protected:
  explicit Inspecting(bool with_gpu = false)
      : program_(concat(with_gpu ? "" : "CUDA_VISIBLE_DEVICES= ", "'" GEMMTUNE_PROGRAM "' ")) {}

  Ran gemmtune(const std::string& arguments) { return run_in(folder_, program_ + arguments); }
  Ran inspect(const std::string& arguments) { return gemmtune("inspect " + arguments); }

  Json inspect_json(const std::string& arguments, int exit_code = 0) {
    const Ran ran = inspect(arguments + " --json");
    EXPECT_EQ(ran.exit_code, exit_code) << ran.err;
    return Json::parse(ran.out);
  }

  Ran with_toolkit(const std::string& command) {
    return run_in(folder_, "PATH=\"" GEMMTUNE_CUDA_ROOT "/bin:$PATH:/usr/local/cuda/bin\"; " + command);
  }

  bool has_nvcc() { return with_toolkit("command -v nvcc").exit_code == 0; }

  /// Builds `source` as the indented lines of its opening comment say, and with the launch in them a program, `kernel`.
  /// That multiplies 200x200x1001:nt, and exits with 0 if C is right.
  Ran build_as_told(const std::string& source) {
    std::string told;
    for (const std::string_view line : split(std::string_view(source).substr(0, source.find("\n\n")), '\n')) {
      if (line.starts_with("//   ")) told += concat(line.substr(5), '\n');
    }
    write_file(folder_ / "kernel.cu", source);
    write_file(folder_ / "main.cu", concat(R"(
      #include <cuda_fp16.h>
      #include <fstream>
      #include "runtime/launch/launcher.hpp"
      int main() {
        half *a, *b, *c;
        for (half** matrix : {&a, &b, &c}) cudaMallocManaged(matrix, 200 * 1001 * sizeof(half));
        for (int i = 0; i < 200 * 1001; ++i) a[i] = i / 1001 % 3, b[i] = i / 1001 % 2, c[i] = -1;
        const std::string bytes(std::istreambuf_iterator<char>(std::ifstream("kernel.cubin").rdbuf()), {});
        const char* cubin = bytes.c_str();)",
                                           told.substr(told.find('\n')), R"(
        int wrong = cudaDeviceSynchronize();
        for (int i = 0; i < 200 * 200; ++i) wrong += float(c[i]) != i / 200 % 3 * (i % 2) * 1001;
        return wrong != 0;
      })"));
    return with_toolkit(told.substr(0, told.find('\n')) + " && nvcc -std=c++17 -I'" GEMMTUNE_SOURCE_ROOT
                                                          "' main.cu -o kernel");
  }

  ScratchFolder folder_;

 private:
  std::string program_;
};

}  // namespace gemmtune::test
