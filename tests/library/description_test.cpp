// A problem is the same problem in every part of gemmtune, and a kernel runs none but those of its kind.
#include <nlohmann/json.hpp>

#include "tests/library/mocked.hpp"
#include "tests/program.hpp"
#include "tuner/measure/remote.hpp"
#include "tuner/workload/reading.hpp"

namespace gemmtune::test {
namespace {

using testing::UnorderedElementsAreArray;

void change(std::int64_t& size) { ++size; }
void change(bool& flag) { flag = !flag; }
void change(Epilogue& epilogue) { epilogue = Epilogue::bias | Epilogue::silu | Epilogue::gated | Epilogue::residual; }
template <class Enum>
void change(Enum& value) {
  value = static_cast<Enum>((static_cast<std::size_t>(value) + 1) % names_of(value).size());
}

/// For each field, two problems that differ in it alone.
std::set<Problem> with_each_field_changed() {
  const Problem padded{24, 40, 56, {}, {}, 64, 72, 80};
  std::set<Problem> problems;
  Problem::fields([&](std::string_view wanted) {
    bool is_covered = false;
    for (const Problem& before : {padded, padded.of(Dtype::f16, Dtype::f32), padded.of(Dtype::bf16)}) {
      Problem after = before;
      Problem::fields([wanted](const char* name, auto& value) { name == wanted ? change(value) : void(); }, after);
      if (after.kind().flaw() != nullptr) continue;
      problems.insert({before, after});
      is_covered = true;
    }
    EXPECT_TRUE(is_covered) << wanted;
  });
  return problems;
}

/// Each member as a number, which owes nothing to the ways in which gemmtune writes a problem.
std::string members(const Problem& problem) {
  std::string text;
  Problem::fields([&](const char* /*name*/, auto value) { text += concat(static_cast<std::int64_t>(value), ' '); },
                  problem);
  return text;
}

class Description : public Mocked {
 protected:
  Description() { path = folder / "results.db"; }

  /// The lines of a command that must succeed.
  [[nodiscard]] std::vector<std::string> lines_of(const std::string& command) const {
    const Ran ran = run_in(folder, "gemmtune() { '" GEMMTUNE_PROGRAM "' \"$@\"; }; " + command);
    EXPECT_EQ(ran.exit_code, 0) << ran.err;
    std::vector<std::string> lines;
    for (const std::string_view line : split(ran.out, '\n')) lines.emplace_back(line);
    lines.pop_back();
    return lines;
  }

  /// The lines that `body` prints in a program with an export, in which `kTables` or `kConfigs` is in reach.
  [[nodiscard]] std::vector<std::string> with_export(const std::string& flags, const std::string& body) const {
    write_file(folder / "main.cpp",
               concat("#include <cstdio>\n#include \"tuned.hpp\"\nusing namespace gemmtune_export::detail;\n"
                      "using namespace exported;\nint main() {",
                      body, "}\n"));
    return lines_of(concat("gemmtune export -o tuned.hpp ", flags, " && c++ -std=c++17 main.cpp -ldl && ./a.out"));
  }

  const std::set<Problem> problems = with_each_field_changed();
};

TEST_F(Description, EveryFieldSurvivesTheDatabaseJsonCsvMessagesAndAnExport) {
  for (const Problem& problem : problems) store(problem, {members(problem)});
  std::ignore = lines_of("gemmtune merge results.db --db merged.db");
  std::vector<Problem> stored;
  for (const Winner& winner : Database::open_to_read(folder / "merged.db").winners())
    stored.push_back(winner.key.problem);
  EXPECT_THAT(stored, UnorderedElementsAreArray(problems));

  std::vector<Problem> shown;
  for (const nlohmann::json& row : nlohmann::json::parse(join(lines_of("gemmtune show --json"), "\n"))) {
    shown.push_back(read_fields<Problem>(
        [&row]<class Value>(const char* name, const Value& /*like*/) { return row.at(name).get<Value>(); }));
  }
  EXPECT_THAT(shown, UnorderedElementsAreArray(problems));

  {
    const Variable recording("GEMMTUNE_RECORD", folder / "shapes.csv");
    const Handle handle = open();
    for (const Problem& problem : problems) {
      run(handle, problem);
      EXPECT_EQ(driver.launches.back().kernel->image, members(problem));
    }
  }
  std::vector<Problem> recorded;
  for (const WorkloadEntry& entry : read_shapes(folder / "shapes.csv", {}).workload) recorded.push_back(entry.problem);
  EXPECT_THAT(recorded, UnorderedElementsAreArray(problems));

  RemoteGpu worker({SCRIPTED_WORKER, "gpu", folder.path()}, Seconds(60));
  std::set<std::string> checked;
  std::vector<std::string> as_numbers;
  for (const Problem& problem : problems) {
    EXPECT_TRUE(worker.check({}, {{problem}}).ok());
    EXPECT_TRUE(checked.insert("check " + to_string(problem)).second) << "two problems have one name";
    as_numbers.push_back(members(problem));
  }
  EXPECT_THAT(lines_of("cat journal"), UnorderedElementsAreArray(checked));

  EXPECT_THAT(with_export("", R"(for (const Config& config : kConfigs) {
    Problem::fields([](const char*, auto value) { std::printf("%ld ", long(value)); }, config.problem);
    std::puts("");
  })"),
              UnorderedElementsAreArray(as_numbers));
}

TEST_F(Description, TheLibraryAndAnExportedHeaderChooseAlikeOnTunedProblems) {
  const Target targets[] = {kThisGpu, {86, "Twin", 82}, {86, "Larger", 84}, {86, "Smaller", 80}, {86, "Far", 28}};
  for (unsigned some = 0; const Problem& problem : problems) {
    some = (some + 6) % 31;
    for (unsigned i = 0; i < std::size(targets); ++i) {
      if (((some + 1) >> i) % 2 != 0) store(problem, {members(problem) + targets[i].gpu}, targets[i]);
    }
  }
  store(tuned, {"an estimate"}, kEstimate);

  const Handle handle = open();
  std::set<std::string> by_library{kernel_for(handle, tuned)};
  for (const Problem& problem : problems) {
    run(handle, problem);
    by_library.insert(driver.launches.back().kernel->image);
  }
  const std::vector<std::string> by_header = with_export("--with-kernels", R"(
    const Router router(kTables, {86, "Mock GPU", 82}, 13000);
    for (const Route& route : kRoutes)
      std::puts(reinterpret_cast<const char*>(kCubins[router.choose(route.problem).cubin].image));)");
  EXPECT_EQ(std::set(by_header.begin(), by_header.end()), by_library);
  EXPECT_EQ(by_library.size(), problems.size() + 1);
}

TEST_F(Description, NoKernelOfAnotherKindStandsIn) {
  store(tuned, {"fp16"});
  store_general();
  const Handle handle = open();
  for (const Problem& other : {tuned.of(Dtype::bf16), tuned.of(Dtype::f16, Dtype::f32)}) {
    EXPECT_THAT([&] { run(handle, other); }, gives_status(GEMMTUNE_NO_KERNEL, {to_string(other)}));
  }
  EXPECT_TRUE(driver.launches.empty());
}

TEST_F(Description, AKernelThatIsFiledUnderAnotherKindIsNeverLaunched) {
  store(tuned, {"fp16"});
  edit("UPDATE keys SET input_type = 'bf16', output_type = 'bf16'");
  EXPECT_THROW(run(open(), tuned.of(Dtype::bf16)), Failure);
  EXPECT_TRUE(driver.launches.empty());
}

TEST_F(Description, TypesThatDoNotGoTogetherAreRefusedByName) {
  store(tuned.of(Dtype::f16, Dtype::f32), {"to fp32"});
  const Handle handle = open();
  const auto running = [&](const gemmtune_problem& problem, int shift = 0) {
    return [=, this, &handle] { handle.gemm(nullptr, problem, a, b, c + shift); };
  };
  const Shape shape(64, 128, 4096);
  Shape short_sums = shape.of(GEMMTUNE_BF16);
  short_sums.accumulate = GEMMTUNE_ACCUMULATE_F16;
  const auto refused = [](const std::string& cause) { return gives_status(GEMMTUNE_INVALID_ARGUMENT, {cause}); };
  EXPECT_THAT(running(shape.of(GEMMTUNE_F32)), refused("A and B must be f16 or bf16"));
  EXPECT_THAT(running(shape.of(GEMMTUNE_F16, GEMMTUNE_BF16)), refused("C must have the type of A and B"));
  EXPECT_THAT(running(short_sums), refused("f16 sums need"));
  EXPECT_THAT(running(shape.of(14)), refused("dtype is 14"));
  EXPECT_THAT(running(shape.of(GEMMTUNE_F16, GEMMTUNE_F32), 1), refused("c isn't aligned to 4 bytes"));
  EXPECT_TRUE(driver.launches.empty());
}

}  // namespace
}  // namespace gemmtune::test
